import time
from datetime import UTC, datetime

import pytest

from sessionary import SessionaryError
from sessionary.times import instant, iso, parse_bound

NOW = datetime(2026, 11, 1, 17, tzinfo=UTC)  # Noon in New York, on a day of 25 hours.


@pytest.fixture
def new_york(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("needs a settable time zone")
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    yield
    monkeypatch.delenv("TZ")
    time.tzset()


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("24H", "10-31T17", "10-31T17"),
        ("2w", "10-18T17", "10-18T17"),
        ("Today", "11-01T04", "11-02T05"),
        ("yesterday", "10-31T04", "11-01T04"),
        ("2026-03-08", "03-08T05", "03-09T04"),
        ("2026-07-01t09:00", "07-01T13", "07-01T13"),
        ("2026-07-01T09:00:00z", "07-01T09", "07-01T09"),
    ],
)
def test_bounds_follow_the_local_day(new_york, text, since, until):
    assert [iso(parse_bound(text, upper=upper, now=NOW))[5:13] for upper in (False, True)] == [
        since,
        until,
    ]


@pytest.mark.parametrize("text", ["", "0d", "soon", "01/02/2026", "2026-02-30", "9" * 30 + "w"])
def test_other_text_is_refused(text):
    with pytest.raises(SessionaryError, match="not a time"):
        parse_bound(text, upper=False)


@pytest.mark.parametrize(
    "recorded", ["2026-11-01T17:00:00Z", "2026-11-01 18:00+01:00", 1793552400, 1793552400e3]
)
def test_every_spelling_of_a_recorded_time_is_the_same_instant(recorded):
    assert instant(recorded) == NOW


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31"])
def test_the_ends_of_the_calendar_are_bounds(day, upper):
    assert parse_bound(day, upper=upper).year == int(day[:4])
