"""What a reply may show of a session: text redacted with all that the session teaches."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from sessionary.catalog.cache import Unavailable
from sessionary.catalog.current import Catalog
from sessionary.catalog.inventory import Family
from sessionary.catalog.records import Card, Details
from sessionary.parallel import run_in_turn
from sessionary.places import Places
from sessionary.privacy.redactor import Redactor
from sessionary.text import one_line
from sessionary.times import iso

_TITLE_LENGTH = 200
_PROMPT_LENGTH = 160


@contextmanager
def showing(
    catalog: Catalog, families: list[Family]
) -> Iterator[dict[Family, tuple[Card, Redactor]]]:
    """Each session's card and redactor. Within the block, the cached text is what those know."""
    threads = [thread for family in families for thread in family.threads]
    catalog.learn(threads)
    numbers = [thread.number for thread in threads if thread.summary]
    with catalog.cache.reading(numbers):
        details = catalog.cache.details(numbers)
        yield dict(run_in_turn(partial(_prepared, catalog.places, details), families))


def bare_card(places: Places, cwd: str | None) -> tuple[Card, Redactor]:
    """For a session whose transcript has not been read."""
    redactor = Redactor.for_project(places, cwd)
    return Card(cwd=cwd and redactor.redact(cwd)), redactor


def _prepared(places: Places, details: dict[int, Details], family: Family) -> tuple[Card, Redactor]:
    redactor = Redactor.for_project(places, family.header.cwd)
    for thread in family.threads:
        if thread.summary:
            if (learned := details[thread.number].learned) is None:
                raise Unavailable  # Another process has read it again, without learning.
            redactor.recall(learned)
    own = details[family.main.number] if family.main.summary else Details(None, None)
    title, cwd = family.title if family.main.summary else None, family.header.cwd
    for name in (title, cwd):
        if name and name not in own.learned_names:
            redactor.learn(name)  # It has changed since, as when a session is renamed.
    redactor.learn_cut_value(title or "")
    lines = _line(title, _TITLE_LENGTH, redactor), _line(own.first_prompt, _PROMPT_LENGTH, redactor)
    return Card(*lines, cwd and redactor.redact_learned(cwd), own.meta), redactor


def _line(text: str | None, limit: int, redactor: Redactor) -> str | None:
    return one_line(redactor.redact_learned(text), limit - len("…")) if text else None


def time_text(seconds: float | None) -> str | None:
    try:
        return None if seconds is None else iso(datetime.fromtimestamp(seconds, UTC))
    except (ValueError, OverflowError, OSError):
        return None
