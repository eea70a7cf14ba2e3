"""The record reader, the bundle reader, the parsers of tokens and the redactor."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import msgspec

import sessionary
from builders import fake_token
from fuzz.mutation import mutated, steps
from fuzz.sessions import refusals_allowed, scratch_places, use_session
from sessionary import EvidenceOptions, Invitation, ReadOptions
from sessionary.bundle.sshsig import Signature
from sessionary.exporting.options import parse_turns
from sessionary.mcp.cursors import parse_cursor
from sessionary.privacy.redactor import Redactor
from sessionary.providers.claude_code.decoder import ClaudeDecoder
from sessionary.reading.tokens import packed
from sessionary.sources.capture import Capture
from sessionary.sources.records import Record, read_records
from sessionary.times import instant, parse_bound
from sessionary.transfer import wire

TOKENS = [b"3..7", b"7d", b"2026-07-22T12:00:00+02:00", b"0a1b2c3d/12+500", b"@40:words"]
TOKENS += [b"https://[::1]:8443/#" + b"t" * 22 + b"." + b"0" * 64]
TOKENS += [b'{"type":"transcript.export.chunk","requestId":"r","index":0,"data":"UEs="}']
TEXTS = [
    text.replace("$", fake_token()[4:24]).encode()
    for text in (
        f"export GITHUB_TOKEN={fake_token()}\n",
        '{"password": "$", "url": "postgres://sam:$@db/shop"}',
        "curl -u sam:$ -H 'Authorization: Bearer $' \x1b[1m%41\\u0041",
        "the password is `$`\n| user | secret |\n|---|---|\n| sam | $ |\n",
    )
]


def fuzz_records(data: bytes) -> None:
    """Whatever a file holds, each record lies where it says, and a whole last line is read."""
    last = b'{"type":"last"}\n'
    with scratch_places() as places:
        (path := places.cwd / "a.jsonl").write_bytes(content := data + b"\n" + last)
        with Capture(path) as capture:
            items = read_records(capture, ClaudeDecoder.shape)
            records = [item for item in items if isinstance(item, Record)]
    assert records[-1].source == last
    for index, record in enumerate(records):
        assert record.position.record_index == index
        assert record.source == content[record.position.byte_start : record.position.byte_end]


def fuzz_zip(data: bytes) -> None:
    with scratch_places() as places:
        (places.cwd / "in.zip").write_bytes(data)
        with refusals_allowed():
            sessionary.verify("in.zip", allow_unsigned=True, places=places)
        with refusals_allowed():
            sessionary.export("in.zip", io.BytesIO(), places=places)


def fuzz_document(bundle: bytes, data: bytes) -> None:
    """A sound ZIP around a document with odd values."""
    with scratch_places() as places:
        path = places.cwd / "in.zip"
        with zipfile.ZipFile(io.BytesIO(bundle)) as source, zipfile.ZipFile(path, "w") as copy:
            for name in source.namelist():
                content = source.read(name)
                if name == "transcript.json":
                    content = json.dumps(*mutated([json.loads(content)], steps(data[1:]))).encode()
                copy.writestr(name, content)
        with refusals_allowed():
            sessionary.verify(path, allow_unsigned=True, places=places)
        with refusals_allowed():
            use_session(str(path), places, sum(data[:1]))


def fuzz_tokens(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")  # As an argument arrives.
    instant(text)
    for parse in parse_turns, parse_cursor, lambda text: parse_bound(text, upper=True):
        with refusals_allowed():
            parse(text)
    with refusals_allowed():
        invitation = Invitation.parse(text)
        assert Invitation.parse(str(invitation)) == invitation
    with suppress(ValueError):
        Signature.parse(data)
    for reader in wire.FROM_FOLLOWER, wire.FROM_LEADER:
        with suppress(wire.Malformed):
            reader.read(data)


def fuzz_cursors(rollout: Path, data: bytes) -> None:
    """A cursor's checksum is no secret, so its content may be anything."""
    token = packed(msgspec.Raw(data))
    with scratch_places() as places:
        for options in ReadOptions(cursor=token), ReadOptions(before_cursor=token):
            with refusals_allowed():
                sessionary.read(rollout, options, places=places)
        with refusals_allowed():
            sessionary.read_evidence(rollout, EvidenceOptions(cutoff=token), places=places)


def fuzz_redactor(data: bytes) -> None:
    """Nothing before a token hides it, and a second redaction changes nothing."""
    token = fake_token(1)
    text = f"{data.decode(errors='replace')} {token} "
    redactor = Redactor()
    redactor.learn(text)
    once = redactor.redact(text)
    assert token not in once
    assert Redactor().redact(once) == once
