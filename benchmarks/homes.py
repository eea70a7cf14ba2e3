"""Seeded homes. Record kinds and sizes follow a survey of 367 published sessions.

Two thirds of the bytes are Claude Code's, and under 3% are conversation.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.texts import Texts
from sessionary.events import ToolCall, ToolResult

Record = dict[str, Any]
Tooling = ToolCall | ToolResult

_PROJECTS = 40
_START = datetime(2026, 6, 1, tzinfo=UTC)


class _Writer:
    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.cwd = f"/home/dev/work/project-{texts.randrange(_PROJECTS)}"
        self.now = _START + timedelta(minutes=texts.randrange(200_000))
        self.id = texts.uuid()

    def tick(self) -> str:
        self.now += timedelta(seconds=2)
        return f"{self.now:%Y-%m-%dT%H:%M:%S}.000Z"

    def path(self, home: Path) -> Path:
        raise NotImplementedError

    def opening(self, is_large: bool) -> Iterator[Record]:
        yield from ()

    def turn(self, calls: int) -> Iterator[Record]:
        raise NotImplementedError


class Claude(_Writer):
    parent: str | None = None

    def path(self, home: Path) -> Path:
        return home / ".claude/projects" / self.cwd.replace("/", "-") / f"{self.id}.jsonl"

    def turn(self, calls: int) -> Iterator[Record]:
        texts = self.texts
        yield self._record("user", message={"role": "user", "content": texts.prompt()})
        for _ in range(calls):
            yield from self._step()
        yield self._reply(texts.opaque(24), {"type": "text", "text": texts.prose(600)}, "end_turn")
        yield self._record("system", subtype="turn_duration", durationMs=9000)
        yield {"type": "ai-title", "aiTitle": texts.prose(30)[:60], "sessionId": self.id}

    def record_of(self, event: Tooling) -> Record:
        if isinstance(event, ToolCall):
            call = {"type": "tool_use", "id": event.id, "name": event.name, "input": event.input}
            return self._reply(self.texts.opaque(24), call)
        result = {"tool_use_id": event.call_id, "type": "tool_result", "content": event.text}
        return self._record("user", message={"role": "user", "content": [result]})

    def _step(self) -> Iterator[Record]:
        texts = self.texts
        reply_id, call_id = texts.opaque(24), f"toolu_{texts.getrandbits(96):x}"
        if texts.chance(0.5):
            thought = {"thinking": texts.prose(300), "signature": texts.opaque(1600)}
            yield self._reply(reply_id, {"type": "thinking", **thought})
        if texts.chance(0.35):
            yield self._reply(reply_id, {"type": "text", "text": texts.prose(250)})
        if texts.chance(0.2):
            name, output = "Edit", "The file has been updated."
            given = {
                "file_path": "app.py",
                "old_string": texts.code(800),
                "new_string": texts.code(1100),
            }
            details = given | {"originalFile": texts.code(16_000)}
        else:
            name, given, output = "Bash", {"command": texts.code(200)}, texts.output(2300)
            details = {"stdout": output, "stderr": "", "interrupted": False}
        yield self._reply(
            reply_id, {"type": "tool_use", "id": call_id, "name": name, "input": given}
        )
        if name == "Bash" and texts.chance(0.8):
            yield self._record("progress", data={"type": "bash_progress", "fullOutput": output})
        if texts.chance(0.55):
            yield {"type": "last-prompt", "lastPrompt": texts.prose(1000), "sessionId": self.id}
        result = {"tool_use_id": call_id, "type": "tool_result", "content": output}
        yield self._record(
            "user", message={"role": "user", "content": [result]}, toolUseResult=details
        )

    def _reply(self, reply_id: str, block: Record, stop: str = "tool_use") -> Record:
        usage = {"input_tokens": 3, "cache_creation_input_tokens": 900, "output_tokens": 200}
        usage |= {"cache_read_input_tokens": self.texts.randrange(150_000)}
        message = {"model": "claude-opus-4-6", "id": f"msg_{reply_id}", "type": "message"}
        message |= {"role": "assistant"}
        body = {**message, "content": [block], "stop_reason": stop, "usage": usage}
        return self._record("assistant", message=body, requestId=f"req_{reply_id}")

    def _record(self, kind: str, **fields: Any) -> Record:
        parent, self.parent = self.parent, self.texts.uuid()
        place = {"userType": "external", "cwd": self.cwd, "sessionId": self.id}
        client = {"version": "2.1.140", "gitBranch": "main", "entrypoint": "cli"}
        tree = {"parentUuid": parent, "isSidechain": False, "type": kind}
        return {**tree, **fields, "uuid": self.parent, "timestamp": self.tick(), **place, **client}


class Codex(_Writer):
    total_tokens = 0

    def __init__(self, texts: Texts) -> None:
        super().__init__(texts)
        digits = f"{int(self.now.timestamp() * 1000):012x}"
        self.id = f"{digits[:8]}-{digits[8:]}-7{self.id[15:]}"
        self._name = f"{self.now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"

    def path(self, home: Path) -> Path:
        return home / ".codex/sessions" / self._name

    def opening(self, is_large: bool) -> Iterator[Record]:
        scale = 20_000 if is_large else 500
        meta = {"id": self.id, "timestamp": self.tick(), "cwd": self.cwd, "source": "cli"}
        meta |= {"originator": "codex-tui", "cli_version": "0.130.0", "model_provider": "openai"}
        yield self._record(
            "session_meta", **meta, base_instructions={"text": self.texts.prose(scale)}
        )
        yield self._message("developer", self.texts.prose(2 * scale))

    def turn(self, calls: int) -> Iterator[Record]:
        texts = self.texts
        turn_id, prompt, answer = texts.uuid(), texts.prompt(), texts.prose(600)
        yield self._record("event_msg", type="task_started", turn_id=turn_id)
        rules = texts.prose(550 * calls)
        yield self._record("turn_context", cwd=self.cwd, model="gpt-5.4", user_instructions=rules)
        yield self._message("user", prompt)
        yield self._record("event_msg", type="user_message", message=prompt, images=[])
        for _ in range(calls):
            yield from self._step()
        yield from self._reply(answer, "final_answer")
        yield self._record(
            "event_msg", type="task_complete", turn_id=turn_id, last_agent_message=answer
        )

    def _step(self) -> Iterator[Record]:
        texts = self.texts
        call = {"call_id": f"call_{texts.getrandbits(96):x}"}
        if texts.chance(0.5):
            yield self._record(
                "response_item", type="reasoning", summary=[], encrypted_content=texts.opaque(730)
            )
        if texts.chance(0.37):
            yield from self._reply(texts.prose(250), "commentary")
        arguments, output = (
            msgspec.json.encode({"cmd": texts.code(380)}).decode(),
            texts.output(3100),
        )
        yield self._record(
            "response_item", type="function_call", name="exec_command", arguments=arguments, **call
        )
        if texts.chance(0.22):
            yield self._record(
                "event_msg", type="exec_command_end", aggregated_output=output, exit_code=0, **call
            )
        output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}"
        yield self._record("response_item", type="function_call_output", output=output, **call)
        if texts.chance(0.7):
            self.total_tokens += 9200
            last = {"input_tokens": 9000, "cached_input_tokens": 8000, "output_tokens": 200}
            totals = last | {"total_tokens": self.total_tokens}
            counters = {
                "total_token_usage": totals,
                "last_token_usage": last | {"total_tokens": 9200},
            }
            window = {"used_percent": 4.0, "window_minutes": 300, "resets_at": 1_780_000_000}
            limits = {
                "limit_id": "codex",
                "primary": window,
                "secondary": window,
                "plan_type": "pro",
            }
            yield self._record("event_msg", type="token_count", info=counters, rate_limits=limits)

    def _reply(self, text: str, phase: str) -> Iterator[Record]:
        yield self._record("event_msg", type="agent_message", message=text, phase=phase)
        yield self._message("assistant", text, phase=phase)

    def _message(self, role: str, text: str, **fields: Any) -> Record:
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        return self._record("response_item", type="message", role=role, content=content, **fields)

    def _record(self, kind: str, **payload: Any) -> Record:
        return {"timestamp": self.tick(), "type": kind, "payload": payload}


def write_session(home: Path, agent: type[_Writer], size: int, texts: Texts) -> Path:
    writer = agent(texts)
    path, is_large = writer.path(home), size > 100_000
    path.parent.mkdir(parents=True, exist_ok=True)
    encode = msgspec.json.Encoder().encode_lines
    with path.open("wb") as file:
        file.write(encode(writer.opening(is_large)))
        while True:
            file.write(encode(writer.turn(texts.randint(1, 24 if is_large else 2))))
            if file.tell() >= size:
                return path


def write_tooling(home: Path, events: list[Tooling], texts: Texts) -> None:
    """A session that holds these calls and results, and nothing else."""
    writer = Claude(texts)
    (path := writer.path(home)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(map(writer.record_of, events)))


def write_home(home: Path, sessions: int, total: int, seed: int) -> None:
    """About `total` bytes in `sessions` sessions."""
    texts = Texts(seed)
    for _ in range(sessions):
        agent, weight = (Claude, 1.17) if texts.chance(0.57) else (Codex, 0.78)
        write_session(
            home, agent, int(total / sessions * weight * texts.gammavariate(1.5, 0.6)), texts
        )
