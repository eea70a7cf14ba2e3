import base64
import json
import shutil
import subprocess
import zipfile
from functools import reduce

import jsonschema
import pytest

from builders import Claude, fake_token
from sessionary import ExportOptions, SessionaryError, export, verify

needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
PNG = b"\x89PNG\r\n\x1a\n\0\0"


def attached(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, archive.comment


def document_of(path):
    return json.loads(members(path)[0]["transcript.json"])


def rewrite(path, files, comment=b""):
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = comment
        for name, content in files.items():
            archive.writestr(name, content)


def refusal(*arguments, **options):
    with pytest.raises(SessionaryError) as caught:
        verify(*arguments, **options)
    return caught.value


@pytest.fixture
def source(home):
    note = base64.b64encode(f"key: {fake_token(1)}".encode()).decode()
    files = (
        attached("image", "image/png", base64.b64encode(PNG).decode()),
        attached("document", "text/plain", note),
    )
    chat = Claude().user([{"type": "text", "text": "q"}, *files])
    chat.assistant([{"type": "thinking", "thinking": "musing"}], "msg_1")
    chat.call("c", "Agent", {"a/b": [fake_token()]}, reply_id="msg_1").result("c", "r").assistant(
        "a"
    )
    path = chat.save(home)
    Claude(chat.id).user("task").assistant("report").save_under(path, "1", toolUseId="c")
    return path


@pytest.fixture
def bundle(source, project):
    export(source, "b.zip")
    return project / "b.zip"


def test_the_document_passes_the_published_schema(bundle, shared):
    schema = json.loads((shared / "samples/slicc/slicc-transcript-v1.schema.json").read_bytes())
    checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
    assert not list(
        jsonschema.Draft202012Validator(schema, format_checker=checker).iter_errors(
            document_of(bundle)
        )
    )


def test_it_holds_scoops_delegations_usage_and_no_reasoning(bundle):
    document = document_of(bundle)
    cone, scoop = document["conversations"]
    assert (scoop["kind"], scoop["parentConversationId"]) == ("scoop", cone["id"])
    assert [link["toolCallId"] for link in document["delegations"]] == ["c"]
    assert [m["usage"]["totalTokens"] for m in cone["messages"] if "usage" in m] == [15, 15]
    assert document["privacy"]["excludedReasoningBlocks"] == 1
    assert document["session"]["completeness"]["status"] == "complete"
    assert "musing" not in json.dumps(document)


def test_each_redaction_points_at_its_marker(bundle):
    def step(value, token):
        return value[int(token) if isinstance(value, list) else token.replace("~1", "/")]

    files, document = members(bundle)[0], document_of(bundle)
    in_json, in_file = document["privacy"]["redactions"]
    target = reduce(step, in_json["target"]["pointer"].split("/")[1:], document)
    assert target == f"⟦REDACTED:credential-pattern:{in_json['id']}⟧"
    image, note = document["attachments"]
    assert in_file["target"] == {"kind": "attachment", "attachmentId": note["id"]}
    assert files[note["path"]].decode() == f"key: ⟦REDACTED:credential-pattern:{in_file['id']}⟧"
    assert (files[image["path"]], image["handling"]) == (PNG, "binary-unchanged")
    assert sum(document["privacy"]["redactionCounts"].values()) == 2


def test_a_result_without_a_call_does_not_fail_the_export(home):
    export(Claude().assistant("first").result("lost", "kept").assistant("a").save(home), "b.zip")
    messages = document_of("b.zip")["conversations"][0]["messages"]
    assert verify("b.zip").messages == 4
    assert ["usage" in message for message in messages] == [True, False, False, True]


def test_two_threads_with_one_id_are_both_kept(home):
    session = Claude().user("Go").assistant("Done.")
    path = session.user("Inline", isSidechain=True, agentId="a1", parentUuid=None).save(home)
    Claude().user("Apart").save_under(path, "a1")
    (written,) = export(path).written
    _, *scoops = document_of(written.path)["conversations"]
    assert {scoop["id"] for scoop in scoops} == {"agent-a1", "agent-a1-2"}
    assert {scoop["messages"][0]["content"][0]["text"] for scoop in scoops} == {"Inline", "Apart"}


def test_a_missing_sub_agent_makes_it_partial(home):
    chat = (
        Claude()
        .user("q")
        .call("c", "Agent", {})
        .result("c", "r", toolUseResult={"agentId": "gone"})
    )
    export(chat.assistant("a").save(home), "b.zip")
    completeness = document_of("b.zip")["session"]["completeness"]
    assert (completeness["missing"], completeness["reasons"]) == (
        ["scoop-history-unavailable"],
        ["subagent-missing"],
    )


def test_an_undecodable_text_attachment_stops_the_export(home, project):
    with pytest.raises(SessionaryError) as caught:
        export(Claude().user([attached("document", "text/plain", "%%%")]).save(home), "b.zip")
    assert (caught.value.reason, list(project.iterdir())) == ("attachment-unreadable", [])


def test_it_is_deflated_and_uses_zip64_when_needed(source, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    export(source, "b.zip")
    with zipfile.ZipFile("b.zip") as archive:
        first = archive.infolist()[0]
    assert (first.filename, first.compress_type, first.extract_version) == (
        "transcript.json",
        8,
        45,
    )
    assert verify("b.zip").complete


@needs_ssh
@pytest.mark.parametrize("kind", [None, "ed25519", "ecdsa", "rsa"])
def test_openssh_verifies_our_signature(source, project, kind):
    if kind:
        subprocess.run(
            ["ssh-keygen", "-q", "-t", kind, "-N", "open sesame", "-a", "1", "-f", "key"],
            check=True,
        )
    export(
        source,
        "b.zip",
        ExportOptions(sign_key=kind and "key", sign_passphrase=kind and "open sesame"),
    )
    files, signature = members("b.zip")
    (project / "signature").write_bytes(signature)
    (project / "signers").write_text(f"dev@example.com {verify('b.zip').signer.public_key}\n")
    command = [
        "ssh-keygen",
        "-Y",
        "verify",
        "-f",
        "signers",
        "-I",
        "dev@example.com",
        "-n",
        "file",
        "-s",
        "signature",
    ]
    done = subprocess.run(command, input=files["transcript.json"], capture_output=True, check=True)
    signer = verify("b.zip", allowed_signers="signers").signer
    assert signer.fingerprint.encode() in done.stdout
    assert signer.principals == "dev@example.com"


def test_the_default_key_is_private_and_kept(source, bundle, home):
    assert (home.parent / "state/config/signing_key").stat().st_mode & 0o777 == 0o600
    assert export(source, "again.zip").written[0].signer == verify(bundle).signer.fingerprint


@pytest.mark.parametrize(
    "options", ['namespaces="git"', 'valid-before="20200101"', "cert-authority", "#"]
)
def test_a_signer_that_is_not_allowed_for_this_is_refused(bundle, project, options):
    prefix = "# dev" if options == "#" else f"dev {options}"
    (project / "signers").write_text(f"{prefix} {verify(bundle).signer.public_key}\n")
    assert "is not allowed" in refusal(bundle, allowed_signers="signers").message


def test_an_unknown_key_is_said_to_prove_no_identity(bundle, cli):
    assert "proves no identity" in cli("verify", bundle).stdout


@pytest.mark.parametrize("change", ["document", "attachment", "missing", "stray", "signature"])
def test_any_change_is_corrupt(bundle, change):
    files, signature = members(bundle)
    name = (
        "transcript.json"
        if change == "document"
        else "stray.txt"
        if change == "stray"
        else [*files][1]
    )
    if change == "signature":
        signature = signature[:-60]
    elif change == "missing":
        del files[name]
    else:
        files[name] = files.get(name, b"") + b" "
    rewrite(bundle, files, signature)
    assert refusal(bundle).reason == "transfer-corrupt"


def test_an_unsigned_bundle_passes_only_when_allowed(shared):
    theirs = next((shared / "samples/slicc").glob("*.zip"))
    assert "not signed" in refusal(theirs).message
    assert verify(theirs, allow_unsigned=True).signer is None


def first_message(document):
    return document["conversations"][0]["messages"][0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda d: d["export"]["producer"].update(application="other"),
        lambda d: d["session"].update(createdAt=None),
        lambda d: d["conversations"][1].update(id=d["conversations"][0]["id"]),
        lambda d: d["conversations"][1]["messages"][0].update(id=first_message(d)["id"]),
        lambda d: first_message(d).update(sequence=9),
        lambda d: first_message(d).update(timestamp="2026-13-01T00:00:00Z"),
        lambda d: first_message(d).update(role="tool-result", toolCallId="none"),
        lambda d: d["attachments"].pop(),
        lambda d: d["attachments"][0].update(sourceMessageId="none"),
        lambda d: d["attachments"][0].update(present=False),
        lambda d: d["delegations"][0].update(toolCallId="none"),
        lambda d: d["delegations"][0].update(targetConversationId="none"),
        lambda d: d["privacy"]["redactions"][0]["target"].update(pointer="x"),
    ],
)
def test_each_rule_of_the_validator_is_enforced(bundle, spoil):
    spoil(document := document_of(bundle))
    rewrite(bundle, members(bundle)[0] | {"transcript.json": json.dumps(document)})
    assert refusal(bundle, allow_unsigned=True).reason == "schema-invalid"


def test_a_bundle_exported_again_still_names_its_agent(bundle, source):
    assert export(bundle, "again.md").written[0].session == f"claude-code:{source.stem}"
