"""The text of tool results, which Claude Code may keep in a side file or report as it comes."""

import re
from collections.abc import Iterator

from sessionary.events import Attachment, Facts
from sessionary.providers.claude_code.layout import session_folder
from sessionary.providers.claude_code.prompts import attachment
from sessionary.providers.claude_code.records import Block, Progress
from sessionary.providers.content import base_name
from sessionary.sources.capture import MAX_LINE_BYTES
from sessionary.tools import input_text

PERSISTED = "<persisted-output>"
_SAVED_TO = re.compile(r"<persisted-output>\n.*?: *((?:[A-Za-z]:)?[/\\].+)")
_HAND_BACK = re.compile(r"^\[Subagent hand-back\] .*\n", re.MULTILINE)


def result_content(content: str | list[Block] | Block | None) -> tuple[str, tuple[Attachment, ...]]:
    if isinstance(content, str):
        return content, ()
    blocks = content if isinstance(content, list) else [content] if content else []
    text = "\n".join(filter(None, (block.text or block.tool_name for block in blocks)))
    files = (attachment(block) for block in blocks if block.type in ("image", "document"))
    # A sub-agent's report comes behind a line of instructions to the model.
    return _HAND_BACK.sub("", text, 1) if "[Subagent" in text[:1024] else text, tuple(files)


def progress_texts(progress: object) -> Iterator[str]:
    """No other record has these, if the command was cut short or the sub-agent's file is gone."""
    match progress:
        case Progress(message={"message": {"content": list(blocks)}}):
            for block in blocks:
                match block:
                    case {"content": text} | {"input": text} | {"text": text}:
                        yield input_text(text)
        case Progress() if output := progress.full_output or progress.output:
            yield input_text(output)


def side_file_text(preview: str, transcript: str, facts: Facts) -> str | None:
    """The output that a preview stands for. The recorded path gives only the file's name."""
    if not (saved_to := _SAVED_TO.match(preview)):
        return None
    folder = session_folder(transcript)
    path = folder / "tool-results" / base_name(saved_to[1].strip())
    try:
        is_inside = path.resolve().is_relative_to(folder.resolve())
        facts.side_files.add(str(path))
        if is_inside and path.is_file() and path.stat().st_size <= MAX_LINE_BYTES:
            return path.read_bytes().decode(errors="replace")
    except (OSError, ValueError, RuntimeError):
        pass
    return None
