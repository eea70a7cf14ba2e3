import shlex
from collections.abc import Iterator
from typing import Any

import click

from sessionary.catalog.results import Estimate, Search, SearchOptions, SearchResult
from sessionary.catalog.searching import estimate_search, search
from sessionary.cli import finding, flags
from sessionary.cli.output import Console, Reply
from sessionary.cli.tables import bold, highlighted, local_time, table
from sessionary.places import Places
from sessionary.text import counted, file_size, flattened

_SKIPPED = {
    "tool-output": "tool output (--include-tools)",
    "scattered-words": "anything but the exact phrase in tool output or other directories",
    "prompt-history": "prompt history (--tiers)",
    "other-directories": "other directories",
    "past-deadline": "what the deadline cut off",
    "unreadable-files": "unreadable files",
    "damaged-records": "damaged records",
}


def _names(_: object, __: object, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(text.lower().replace(",", " ").split())


def _agents(_: object, __: object, text: str | None) -> tuple[str, ...] | None:
    names = _names(_, __, text)
    return None if names == ("auto",) else names


@click.command("search")
@click.argument("words", nargs=-1, metavar="[WORDS]...")
@click.option(
    "-p", "--pattern", "patterns", multiple=True, help="A regular expression; any will do."
)
@click.option("--literal", is_flag=True, help="Patterns are plain text.")
@click.option("--runtime", "runtimes", metavar="AGENTS", callback=_agents, help="A comma list.")
@click.option("--cwd", "cwds", metavar="DIR", multiple=True, help="Look here and below first.")
@flags.everywhere_by_default
@flags.time_span
@click.option("--tiers", metavar="LIST", callback=_names, help="Any of history,meta,content,deep.")
@click.option("--include-tools", is_flag=True, help="Search tool calls and their output too.")
@click.option("--no-deep", is_flag=True, help="Leave tool output out even if nothing matches.")
@click.option("--limit", type=flags.POSITIVE, default=15, help="At most N.  [default: 15]")
@click.option("--deadline-ms", type=flags.POSITIVE, help="Answer with what is found by then.")
@click.option("--large-scan-bytes", type=flags.POSITIVE, help="Refuse to scan more than this.")
@click.option("--allow-large-scan", is_flag=True, help="Scan however much there is.")
@click.option(
    "--max-line-bytes", type=flags.POSITIVE, expose_value=False, help="Ignored: no line is skipped."
)
@finding.no_cache
@flags.places
@click.pass_obj
def command(
    console: Console,
    /,
    words: tuple[str, ...],
    patterns: tuple[str, ...],
    places: Places,
    **given: Any,
) -> Reply | None:
    """Find sessions by what was said in them, in every directory.

    Words match as fragments, in any letter case. The exact phrase ranks first, then all the words
    in any order. `search estimate -p PATTERN` says how much a search would cover.

    \b
    Examples:
      session search force push
      session search LedgerBatch --include-tools --since 2w
      session search -p 'timeout after \\d+s' --json
    """
    options = flags.options_from(SearchOptions, given)
    if words == ("estimate",):
        estimate = estimate_search(None, options, patterns=patterns, places=places)
        return Reply(estimate, lambda: _describe_estimate(estimate))
    with console.batch() as batch:
        found = search(" ".join(words), options, patterns=patterns, places=places, **batch)
    finding.note_unread(console, found.unread)
    if not console.is_for_people:
        return Reply(found)
    # `Console.print` would remove our own colours too, so each piece is made printable instead.
    blocks = ["\n".join(_lines(result, places)) for result in found.results]
    click.echo("\n\n".join([*blocks, _account(found)]).encode())
    return None


def _lines(result: SearchResult, places: Places) -> Iterator[str]:
    yield bold(f"{result.rank}. {result.title or result.first_prompt or 'Untitled session'}")
    facts = finding.project(result.cwd, places), local_time(result.last_activity), result.selector
    yield f"   {flattened(' · '.join(facts))}"
    for snippet in result.snippets:
        speaker = f"sub-agent {snippet.role}" if snippet.via else snippet.role
        yield f"   {speaker}: {highlighted(snippet.text, snippet.highlights)}"
    if showing := next(_showing(result), None):
        yield f"   $ {flattened(shlex.join(['session', *showing, *flags.naming(places)]))}"
    if result.open.command:
        yield f"   $ {flattened(result.open.command)}"
    elif not showing or result.frozen_id:
        yield f"   {flattened(result.open.hint)}"


def _showing(result: SearchResult) -> Iterator[list[str]]:
    """The arguments that show each hit. No page holds a sub-agent that shares its parent's file."""
    for snippet in result.snippets:
        tools = ["--include-tool-calls", "--include-tool-results"] * (snippet.role == "tool")
        if (at := snippet.location) and snippet.via and at.session == result.selector:
            yield ["export", at.session, "--include-subagents", *tools, "--out", "-"]
        elif at:
            yield ["read", at.session, "--from-offset", str(at.source_ordinal), *tools]


def _account(found: Search) -> str:
    total, more = found.total_matches, found.omitted_results
    sentences = [f"{counted(total, 'session')} matched." if total else "Nothing matched."]
    if more:
        sentences.append(f"{more:,} more not shown; raise --limit.")
    if found.widened:
        sentences.append("The directory had no exact match, so all were searched.")
    skipped = ", ".join(_SKIPPED.get(name, name) for name in found.not_searched)
    return f"{' '.join(sentences)}\nNot searched: {skipped}."


def _describe_estimate(estimate: Estimate) -> str:
    rows = [
        [each.runtime, f"{each.sessions:,}", f"{each.files:,}", file_size(each.bytes), each.status]
        for each in estimate.runtimes
    ]
    total = f"{file_size(estimate.total_bytes)} in {counted(estimate.total_files, 'file')}"
    verdict = " That needs --allow-large-scan." if estimate.exceeds_large_scan else ""
    stores = table(["AGENT", "SESSIONS", "FILES", "SIZE", "STORE"], rows, right=[1, 2, 3])
    return f"{stores}\n{total}; {file_size(estimate.unindexed_bytes)} not yet indexed.{verdict}"
