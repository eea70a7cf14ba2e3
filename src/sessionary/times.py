"""Times as agents record them, and as people type them."""

import re
from datetime import UTC, date, datetime, time, timedelta

from sessionary.errors import usage_error

Timestamp = str | float | None
"""A time as its agent wrote it: ISO text, or seconds or milliseconds since 1970."""

_MILLISECONDS_FROM = 1e11  # As seconds this is the year 5138; as milliseconds, 1973.
_SPANS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def instant(recorded: Timestamp) -> datetime | None:
    """A recorded time in UTC, or None if it is not a time."""
    try:
        if isinstance(recorded, str):
            parsed = datetime.fromisoformat(recorded.strip().upper())
            return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        if recorded is not None:
            scale = 1000 if recorded > _MILLISECONDS_FROM else 1
            return datetime.fromtimestamp(recorded / scale, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def seconds(recorded: Timestamp) -> float | None:
    """A recorded time in seconds since 1970, or None if it is not a time."""
    moment = instant(recorded)
    return moment.timestamp() if moment else None


def iso(moment: datetime) -> str:
    """A UTC time in the form `2026-07-22T12:00:00.000Z`."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_bound(text: str, *, upper: bool, now: datetime | None = None) -> datetime:
    """The moment that `--since` or, if `upper`, `--until` means. A day is a whole local day."""
    now = now or datetime.now(UTC)
    word = text.strip().lower()
    try:
        if relative := re.fullmatch(r"(0*[1-9][0-9]*)([hdw])", word):
            return now - int(relative[1]) * _SPANS[relative[2]]
        if word in _DAYS_AGO:
            day = now.astimezone().date() - timedelta(days=_DAYS_AGO[word])
        elif len(word) <= len("YYYY-MM-DD"):
            day = date.fromisoformat(word)
        else:
            return datetime.fromisoformat(word.upper()).astimezone(UTC)
        # Adding the day before applying the zone keeps 23- and 25-hour days right.
        return datetime.combine(day + timedelta(days=upper), time.min).astimezone(UTC)
    except (ValueError, OverflowError, OSError) as error:
        if moment := instant(text):  # Such as 9999-12-31, which no zone can be applied to.
            return moment
        hint = "Use 24h, 7d, 2w, today, yesterday, 2026-07-22 or 2026-07-22T12:00:00Z."
        raise usage_error(f"{text!r} is not a time.", hint) from error
