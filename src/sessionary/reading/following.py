"""The pages of a session as it grows."""

import threading
import time
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sessionary.discovery.selection import Found, select
from sessionary.errors import explaining_os_errors, usage_error
from sessionary.events import ToolCall
from sessionary.places import Places, StrPath
from sessionary.reading.extent import Extent, changed, extent_of, forward
from sessionary.reading.file_source import LEAST_CONTEXT
from sessionary.reading.messages import Conversation, Said
from sessionary.reading.opening import open_source
from sessionary.reading.options import ReadOptions
from sessionary.reading.page import Page, limited, page_of
from sessionary.reading.source import Line, Source
from sessionary.sources.records import START, Position

_OVERLAP = LEAST_CONTEXT // 2
_REST_PER_WORK = 10


def follow(
    session: StrPath,
    options: ReadOptions | None = None,
    *,
    runtime: str | None = None,
    places: Places | None = None,
    interval: float = 0.25,
    stop: threading.Event | None = None,
) -> Iterator[Page]:
    """The page that `read` gives, then each further one as it is written, until `stop` is set.

    The limits apply to each page. The session is looked at every `interval` seconds. A
    frozen session cannot grow, so its pages end.
    """
    places, options, stop = places or Places(), options or ReadOptions(), stop or threading.Event()
    if options.before_cursor is not None:
        raise usage_error("--follow goes forward, and --before-cursor back.", "Use --from-end.")
    with explaining_os_errors():
        store, entry = select(session, places, runtime)
        tail = _Tail((store, entry), options, places)
        while not stop.is_set():
            began = time.thread_time()
            if page := tail.next_page():
                yield page
            elif entry.frozen_id:
                return
            else:
                # Looking at a database or a compressed file means reading it.
                stop.wait(max(interval, _REST_PER_WORK * (time.thread_time() - began)))


class _Tail:
    def __init__(self, found: Found, options: ReadOptions, places: Places) -> None:
        self._found = found
        self._options = options
        self._places = places
        self._beginning: int | None = None
        self._read_through = ""
        """The generation of which nothing is left to read."""
        self._anchor: Position = START
        """The start of the last line read, which may yet be finished or, by Cursor, replaced."""
        self._last: Line | None = None
        self._seal = b""
        self._recent: list[tuple[int, int]] = []

    def next_page(self) -> Page | None:
        with open_source(*self._found) as source:
            if source.generation == self._read_through:
                return None
            is_first = self._beginning is None
            if is_first:
                extent = extent_of(source, self._options)
                self._beginning = extent.start.byte_start
            else:
                extent = forward(source, self._resume(source), self._options)
            conversation = Conversation(source, extent, self._options, self._places)
            extent = limited(conversation, extent, self._options.max_messages)
            page = None
            if is_first or any(not line.is_torn_tail for line in extent.lines):
                page = self._page(source, extent, conversation, is_first)
            self._remember(source, extent)
            return page

    def _page(
        self, source: Source, extent: Extent, conversation: Conversation, is_first: bool
    ) -> Page:
        options = self._options if is_first else replace(self._options, from_end=False)
        said = self._news(source, conversation, extent) if extent.records else []
        page = page_of(source, extent, conversation, said, options)
        if self._options.from_end and not is_first:
            page.index_scope, page.next_cursor = "page", None  # Ordinals go on from the first page.
        return page

    def _resume(self, source: Source) -> Position:
        if source.seal(self._anchor.byte_start) != self._seal:
            raise changed(source, "It was rewritten, not added to. Follow it again.")
        again = next(source.lines(self._anchor), None)
        if again and self._last and _content(again) == _content(self._last):
            return again.after
        return self._anchor

    def _remember(self, source: Source, extent: Extent) -> None:
        if whole := [line for line in extent.lines if not line.is_torn_tail]:
            self._last, self._anchor = whole[-1], whole[-1].position
        elif self._last is None:
            self._anchor = extent.start
        self._seal = source.seal(self._anchor.byte_start)
        if extent.end.byte_start >= source.end or "incomplete-tail" in extent.reasons:
            self._read_through = source.generation

    def _news(self, source: Source, conversation: Conversation, extent: Extent) -> list[Said]:
        """New records can repeat or release a message of earlier ones, so pages overlap."""
        start = max(self._beginning or 0, extent.start.byte_start - _OVERLAP)
        said = conversation.between(start, extent.end.byte_start)
        span = extent.start.byte_start, extent.end.byte_start
        delivered = Counter(
            k for at, k in self._recent if at >= start and source.is_near(at, *span)
        )
        self._recent = [(each.offset, _key(each)) for each in said]
        news = []
        for each, (_, key) in zip(said, self._recent, strict=True):
            delivered[key] -= 1
            if delivered[key] < 0:
                news.append(each)
        return conversation.sanitized(news)


def _content(line: Line) -> object:
    return [record.value for record in line.records] or line.size


def _key(said: Said) -> int:
    event = said.event
    words = event.id if isinstance(event, ToolCall) else event.text
    return hash((type(event), getattr(event, "role", None), words))
