"""Exporting a history that an agent holds in memory, so that it can embed the exporter."""

import json
from collections.abc import Mapping, Sequence
from typing import IO, Any, NotRequired, TypedDict

from sessionary.errors import explaining_os_errors, usage_error
from sessionary.exporting.api import ExportResult, export
from sessionary.exporting.options import Criteria, ExportOptions
from sessionary.frozen.scratch import scratch_folder
from sessionary.places import Places, StrPath
from sessionary.progress import OnProgress, unobserved


class RosterEntry(TypedDict):
    jid: str
    name: NotRequired[str]
    folder: NotRequired[str]
    parentJid: NotRequired[str | None]
    originToolCallId: NotRequired[str]


class MessageLog(TypedDict):
    id: str
    messages: Sequence[Mapping[str, Any]]


class LiveHistory(TypedDict):
    """SLICC's live history. An agent with no sub-agents needs only `agentSessions`."""

    agentSessions: Sequence[MessageLog]
    """Each agent's messages in the shapes of pi-ai, under its `jid`."""
    scoops: NotRequired[Sequence[RosterEntry]]
    chatSessions: NotRequired[Sequence[MessageLog]]
    """The chat as shown, with the user's uploads, under `session-<folder>`."""


@explaining_os_errors()
def export_history(
    history: LiveHistory,
    out: StrPath | IO[bytes] | None = None,
    options: ExportOptions | None = None,
    *,
    places: Places | None = None,
    on_progress: OnProgress = unobserved,
) -> ExportResult:
    """Export live history as `export` does a file of it, by way of a private temporary one."""
    try:
        encoded = json.dumps({"scoops": [], **history}, default=dict)
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Pass a dictionary that holds only dictionaries, lists, text and numbers."
        raise usage_error(f"The history is not JSON: {error}.", hint) from error
    with scratch_folder() as folder:
        path = folder / "live-history.json"
        path.write_text(encoded, "ascii")
        slicc = Criteria(runtime="slicc")
        return export(path, out, options, criteria=slicc, places=places, on_progress=on_progress)
