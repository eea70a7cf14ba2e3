"""The tools that find sessions."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from sessionary.catalog.listing import Candidate, list_sessions
from sessionary.catalog.results import SearchOptions, SearchResult, Snippet
from sessionary.catalog.searching import search
from sessionary.discovery.selection import select
from sessionary.errors import usage_error
from sessionary.mcp.cursors import Hit, cursor, thread_key
from sessionary.mcp.replies import Reply, fitting_rows
from sessionary.mcp.tool import Context, Tool, text_of
from sessionary.places import Places
from sessionary.privacy.markers import MARKER
from sessionary.privacy.redactor import Redactor
from sessionary.providers import runtimes, store_type
from sessionary.text import one_line

_TITLE_LENGTH = 100
_PATH_LENGTH = 200
_HIT_WORDS = 40
_MINUTE = len("2026-07-22T12:00")

_Runtime = Annotated[str, text_of("Only this agent, such as claude-code, codex or cursor.")]
_Since = Annotated[str, text_of("Last active since: 24h, 7d or a date.")]
_Skipped = Annotated[str, Meta(pattern="^[0-9]{0,6}$", description="The last nextCursor.")]


class Excerpt(Reply, frozen=True):
    role: str
    text: str
    cursor: str | None = None


class Row(Reply, frozen=True):
    session: str
    title: str | None = None
    updated: str | None = None
    cwd: str | None = None
    hits: tuple[Excerpt, ...] = ()
    note: str | None = None


class Rows(Reply, frozen=True):
    sessions: list[Row]
    total: int
    next_cursor: str | None = None
    not_covered: tuple[str, ...] = ()
    hint: str | None = None


class ListSessions(Tool, frozen=True):
    """List the coding-agent sessions of the working directory, newest first."""

    name = "list_sessions"

    everywhere: Annotated[bool, Meta(description="Those of every directory.")] = False
    frozen: Annotated[bool, Meta(description="List frozen snapshots instead.")] = False
    runtime: _Runtime = ""
    since: _Since = ""
    limit: Annotated[int, Meta(ge=1, le=100)] = 15
    cursor: _Skipped = ""

    def run(self, context: Context) -> Rows:
        places, skipped = context.places, int(self.cursor or 0)
        listing = list_sessions(
            None if self.everywhere else places.cwd,
            runtime=self.runtime.lower() or None,
            since=self.since or None,
            limit=skipped + self.limit,
            frozen=self.frozen,
            on_progress=context.brake.check,
            places=places,
        )
        redactor = Redactor.for_project(places)
        rows = [
            _row(_listed_name(found), found, found.recorded_cwd, redactor, places)
            for found in listing.candidates[skipped:]
        ]
        total = len(listing.candidates) + listing.coverage.omitted_candidates
        gaps = [reason for reason in listing.coverage.reasons if reason != "result-limit"]
        hint = None if total or self.everywhere else "Try everywhere=true."
        return _rows(rows, skipped, total, gaps, hint)


class SearchSessions(Tool, frozen=True):
    """Search the sessions of every agent and directory, best match first. To see a hit in
    context, give its session and cursor to read_session."""

    name = "search_sessions"

    query: Annotated[str, text_of("Words or parts of identifiers, all required; any letter case.")]
    include_tools: Annotated[bool, Meta(description="Search tool calls and output too.")] = False
    runtime: _Runtime = ""
    since: _Since = ""
    limit: Annotated[int, Meta(ge=1, le=20)] = 5
    cursor: _Skipped = ""

    def run(self, context: Context) -> Rows:
        places, skipped = context.places, int(self.cursor or 0)
        options = SearchOptions(
            runtimes=(self.runtime.lower(),) if self.runtime else (),
            since=self.since or None,
            include_tools=self.include_tools,
            limit=skipped + self.limit,
        )
        answer = search(self.query, options, places=places, on_progress=context.brake.check)
        redactor = Redactor.for_project(places)
        rows = [_matching_row(found, redactor, places) for found in answer.results[skipped:]]
        gaps = [gap for gap in answer.not_searched if gap not in ("reasoning", "prompt-history")]
        hint = None if answer.total_matches else "Try fewer or shorter words."
        return _rows(rows, skipped, answer.total_matches, gaps, hint)


class Current(Reply, frozen=True):
    session: str | None
    hint: str | None = None


class CurrentSession(Tool, frozen=True):
    """Confirm which session is yours. This server can outlive a session, so it needs the id
    from your own shell. Call it with no id to learn how to get that."""

    name = "current_session"

    id: Annotated[str, text_of("Your session's whole id.")] = ""

    def run(self, context: Context) -> Current:
        if not (claimed := self.id.strip()):
            return Current(None, _how_to_identify())
        _, entry = select(claimed, context.places)
        if claimed not in (entry.id, entry.selector):
            raise usage_error("That is not a session's whole id.", _how_to_identify())
        return Current(entry.selector)


def _how_to_identify() -> str:
    variables = [f"${v}" for name in runtimes() for v in store_type(name).id_variables[:1]]
    return (
        f"In your shell, echo your agent's variable ({', '.join(variables)}) and pass it as id."
        " With none, use search_sessions on words that only this conversation has."
        " The newest session may be another agent's."
    )


def _rows(rows: list[Row], skipped: int, total: int, gaps: Iterable[str], hint: str | None) -> Rows:
    rows = fitting_rows(rows)
    reached = skipped + len(rows)
    return Rows(rows, total, str(reached) if rows and reached < total else None, (*gaps,), hint)


def _listed_name(found: Candidate) -> str:
    is_id_shared = found.short_id == found.transcript_path
    return found.frozen_id or (found.transcript_path if is_id_shared else found.session)


def _row(
    name: str, found: Candidate | SearchResult, cwd: str | None, redactor: Redactor, places: Places
) -> Row:
    title = found.title or found.first_prompt
    return Row(
        name,
        title and one_line(title, _TITLE_LENGTH),
        found.last_activity and f"{found.last_activity[:_MINUTE]}Z",
        one_line(redactor.redact(cwd), _PATH_LENGTH) if cwd and cwd != str(places.cwd) else None,
    )


def _matching_row(found: SearchResult, redactor: Redactor, places: Places) -> Row:
    row = _row(found.selector, found, found.cwd, redactor, places)
    said = (snippet for snippet in found.snippets if snippet.role != "context")  # Not injected.
    hits = tuple(Excerpt(s.role, s.text, _hit_cursor(s, found)) for s in said)
    return replace(row, hits=hits, note=None if found.transcript_path else found.open.hint)


def _hit_cursor(snippet: Snippet, found: SearchResult) -> str | None:
    if snippet.tier == "history" or snippet.role == "title":
        return None
    start, end = max(snippet.highlights, key=lambda span: span[1] - span[0], default=(0, 0))
    words = MARKER.sub("", snippet.text[start:end])[:_HIT_WORDS]
    at = snippet.location
    if at and at.session == found.selector:
        return cursor(None, Hit(at.record_index, words))
    if at and at.session.partition(":")[0] in (found.runtime, found.frozen_id):
        return cursor(thread_key(at.thread_id), Hit(at.record_index, words))
    # It lies in a file that is named by its path, such as an earlier one of the session's history.
    return cursor(thread_key(at.thread_id) if at and snippet.via else None, Hit(None, words))
