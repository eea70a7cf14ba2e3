import sys
from collections import Counter
from typing import Any

import click
from msgspec.structs import replace

from sessionary.cli import batches, flags
from sessionary.cli.output import Console, Reply
from sessionary.errors import usage_error
from sessionary.exporting.api import ExportResult, Preview, Written, export, export_all
from sessionary.exporting.options import Criteria, ExportOptions, parse_turns
from sessionary.exporting.rendering import redaction_words
from sessionary.places import Places
from sessionary.privacy.sharing import Policy
from sessionary.text import counted, file_size

_FORMATS = {
    "markdown": "markdown",
    "md": "markdown",
    "html": "html",
    "bundle": "bundle",
    "zip": "bundle",
}


@click.command("export")
@flags.selector
@click.option(
    "--out", "--output", "-o", metavar="PATH", help="A new file, a folder with --all, or -."
)
@click.option(
    "--format",
    type=click.Choice(list(_FORMATS), case_sensitive=False),
    callback=lambda _, __, name: _FORMATS.get(name),
    help="Overrides the ending of --out.",
)
@click.option("--match", metavar="TEXT", help="The session whose conversation holds this text.")
@click.option("--all", "is_batch", is_flag=True, help="Every session in scope, a file each.")
@flags.scope
@click.option("--limit", type=flags.POSITIVE, help="Consider only the newest N sessions.")
@flags.includes
@click.option("--full-tools", is_flag=True, help="Whole tool calls and results, not previews.")
@click.option("--include-subagents", is_flag=True, help="Nest sub-agents under their calls.")
@click.option("--include-attachments", is_flag=True, help="Show attachments, not placeholders.")
@click.option(
    "--turns",
    metavar="A..B",
    callback=lambda _, __, text: None if text is None else parse_turns(text),
    help="Only these turns, counting prompts from 1.",
)
@click.option(
    "--brief", is_flag=True, help="Prompts, final answers, tools in a line, files changed."
)
@click.option("--max-chars", type=flags.POSITIVE, help="The length of --brief.  [default: 65000]")
@click.option(
    "--max-bytes", type=flags.POSITIVE, help="Write no more than this much of each transcript."
)
@click.option("--strict", is_flag=True, help="Fail rather than write a partial export.")
@click.option("--no-attachments", is_flag=True, help="Leave attachments out of a bundle.")
@click.option("--anonymize", is_flag=True, help="Also replace home paths, user names and e-mail.")
@click.option("--dry-run", is_flag=True, help="List what would be removed, and write nothing.")
@click.option("--sign-key", metavar="FILE", help="Sign the bundle with your own SSH key.")
@flags.places
@click.pass_obj
def command(
    console: Console,
    /,
    session: str | None,
    out: str | None,
    is_batch: bool,
    places: Places,
    **given: Any,
) -> Reply | None:
    """Write a session, redacted, as Markdown, HTML or a signed bundle.

    With no session named, this is the calling agent's own session, or else the only one of the
    current directory. With no --out, it is a bundle in the current directory.

    \b
    Examples:
      session export 9a85c993 --out fix.md
      session export --brief --out - | gh pr comment --body-file -
      session export --all --since 7d --out last-week/
    """
    if is_batch and (session is not None or out == "-"):
        hint = "Leave out --all, or name a folder only."
        raise usage_error("--all writes many sessions to a folder.", hint)
    criteria, options = flags.options_from(Criteria, given), _options(given, places)
    is_piped = out == "-" and not options.dry_run
    if is_piped and (console.as_json or (options.format == "bundle" and sys.stdout.isatty())):
        raise usage_error("Standard output is taken by --json or a terminal.", "Give --out a file.")
    with console.batch() as batch:
        if is_batch:
            result = export_all(out, options, criteria=criteria, places=places, **batch)
        else:
            target = sys.stdout.buffer if out == "-" else out
            result = export(session, target, options, criteria=criteria, places=places, **batch)
            sys.stdout.flush()
    _warn(console, result)
    if console.is_for_people:
        _account(console, result)
    if result.failed:
        total = counted(len(result.failed) + len(result.written), "session")
        summary = f"{len(result.failed)} of {total} could not be exported."
        raise batches.failure(console, result.failed, summary, result)
    return None if is_piped else Reply(result, lambda: "")


def _options(given: dict[str, Any], places: Places) -> ExportOptions:
    if given["max_chars"] and not given["brief"]:
        raise usage_error("--max-chars applies only to --brief.", "Add --brief, or use --turns.")
    privacy = flags.options_from(Policy, given)
    return _unlocked(flags.options_from(ExportOptions, given | {"privacy": privacy}), places)


def _unlocked(options: ExportOptions, places: Places) -> ExportOptions:
    if options.sign_key:
        from sessionary.bundle.keys import PassphraseNeeded, signing_key

        try:
            signing_key(places, options.sign_key)
        except PassphraseNeeded:
            if not sys.stdin.isatty():
                raise
            prompt = f"Passphrase for {options.sign_key}"
            return replace(options, sign_passphrase=click.prompt(prompt, hide_input=True, err=True))
    return options


def _warn(console: Console, result: ExportResult) -> None:
    for written in result.written:
        if not written.coverage.complete:
            console.note(f"{written.session} is partial ({', '.join(written.coverage.reasons)}).")
        notes = [f"{d.path}:{d.physical_line}: {d.detail}" for d in written.diagnostics]
        console.note_some(notes, "problem")
    if unknown := sum(sum(written.unknown_records.values()) for written in result.written):
        left_out = f"Left out {counted(unknown, 'record')} of unknown type"
        console.note(f"{left_out}. `session doctor` and --json name the types.")
    batches.note_discovery(console, result.discovery)


def _account(console: Console, result: ExportResult) -> None:
    for path in (*(written.path for written in result.written), result.index):
        if path not in ("-", None):
            console.print(f"exported {path}")
    for preview in result.previews:
        console.print(_describe(preview))
    outcomes: list[Written | Preview] = [*result.written, *result.previews]
    counts = sum((Counter(outcome.redactions) for outcome in outcomes), Counter[str]())
    removed, copied = ("Would redact", "Would copy") if result.previews else ("Redacted", "Copied")
    lines = [f"{removed}: {redaction_words(dict(counts.most_common()))}."]
    if any("attachment-withheld" in written.coverage.reasons for written in result.written):
        lines.append("Left out: each binary attachment that holds a credential.")
    if binaries := [binary for outcome in outcomes for binary in outcome.binaries]:
        lines.append(f"{copied} unchanged; look at these before you share:")
        lines += (f"  {b.name} ({file_size(b.byte_length)}) {b.path}".rstrip() for b in binaries)
    if result.previews:
        lines.append("Nothing was written.")
    console.note("\n".join(lines), prefixed=False)


def _describe(preview: Preview) -> str:
    lines = [f"{preview.session}: {counted(len(preview.findings), 'finding')}"]
    for found in preview.findings:
        kind = f"{found.category} ({found.issuer})" if found.issuer else found.category
        place = f"{found.where}, line {found.line}" if found.line else found.where
        lines.append(f"  {found.id} {kind}, {counted(found.occurrences, 'time')}; first in {place}")
        lines.append(f"      {found.context}")
    return "\n".join(lines)
