"""The tool that exports a session, and the limits on where it may write."""

import os
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from sessionary.errors import usage_error
from sessionary.exporting.api import export
from sessionary.exporting.options import ENDINGS, ExportOptions
from sessionary.mcp.replies import Reply
from sessionary.mcp.tool import Context, Tool, text_of
from sessionary.places import Places
from sessionary.privacy.sharing import Policy
from sessionary.text import one_line

_INSTRUCTIONS = re.compile(r"(?:agents?|claude|gemini|skill)(?:\.local|\.override)?\.md", re.I)
_BINARIES_NAMED = 10
_NAME_LENGTH = 100


class Exported(Reply, frozen=True):
    path: str
    messages: int
    complete: bool
    redactions: dict[str, int]
    missing: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    hint: str | None = None


class ExportSession(Tool, frozen=True):
    """Write a session, redacted, to a new file under the working directory. Tell the user if
    it is not complete, and of any binaries: those are copied unchanged."""

    name = "export_session"
    is_read_only = False

    session: Annotated[str, text_of("From the other tools; or a unique id prefix.")]
    out: Annotated[str, text_of("A new .md, .html or .zip (signed bundle, the default).")] = ""
    include_tools: Annotated[bool, Meta(description="Add tool previews to Markdown.")] = False
    include_subagents: bool = False
    brief: Annotated[bool, Meta(description="Only prompts, answers and files changed.")] = False
    anonymize: Annotated[bool, Meta(description="Replace user names and e-mail too.")] = False
    no_attachments: bool = False

    def run(self, context: Context) -> Exported:
        places = context.places
        options = ExportOptions(
            include_tool_calls=self.include_tools,
            include_tool_results=self.include_tools,
            include_subagents=self.include_subagents,
            brief=self.brief,
            privacy=Policy(no_attachments=self.no_attachments, anonymize=self.anonymize),
        )
        out = _destination(self.out, places) if self.out else None
        result = export(self.session, out, options, places=places, on_progress=context.brake.check)
        (written,) = result.written
        binaries = written.binaries
        hint = f"Have the user look at the binaries ({len(binaries)}) before sharing."
        return Exported(
            written.path,
            written.messages,
            written.coverage.complete,
            written.redactions,
            tuple(written.coverage.reasons),
            tuple(one_line(binary.name, _NAME_LENGTH) for binary in binaries[:_BINARIES_NAMED]),
            hint if binaries else None,
        )


def _destination(out: str, places: Places) -> Path:
    """The real path of `out`, if it is ours to write."""
    hint = f"Give a path like notes/session.md, ending in {', '.join(ENDINGS.values())}."
    if "\0" in out or Path(out).suffix.lower() not in ENDINGS.values():
        raise usage_error("out does not name a Markdown, HTML or ZIP file.", hint)
    named, top = places.resolve(out), Path(os.path.realpath(places.cwd))
    path = Path(os.path.realpath(named.parent)) / named.name
    if not path.is_relative_to(top):
        raise usage_error(f"out leads outside the working directory, {places.cwd}.", hint)
    # Agents take what is in such folders as .claude and .agents for instructions.
    if any(part.startswith(".") for part in path.relative_to(top).parts):
        raise usage_error("out is hidden, or in a hidden folder.", hint)
    if _INSTRUCTIONS.fullmatch(path.name):
        raise usage_error(f"Agents would take {path.name} for their instructions.", hint)
    return path
