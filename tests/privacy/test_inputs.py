import io

import pytest

from builders import Claude
from sessionary import ExportOptions, export
from sessionary.privacy.inputs import text_of_json


def test_an_input_is_read_as_json_too_only_if_its_keys_tell_something():
    given = {"path": "a", "limit": 5, "content": "x\ny"}
    assert text_of_json(given).split("\n\x1e\n") == ["path", "limit", "content", "a", "5", "x\ny"]
    as_json = '{"path":"a","limit":5,"content":null,"private_key":"p\\nq"}'
    assert text_of_json(given | {"private_key": "p\nq"}).split("\n\x1e\n")[-2:] == ["p\nq", as_json]


@pytest.mark.parametrize("is_shown", [False, True])
@pytest.mark.parametrize("key", ["password", "Admin Password (old)", "db.password"])
def test_a_value_that_its_key_names_goes_everywhere(home, key, is_shown):
    session = Claude().user("Try Walrus77igloo").tool("Form", {key: ["x", "Walrus77igloo"]}, "ok")
    export(session.save(home), out := io.BytesIO(), ExportOptions(full_tools=is_shown))
    assert b"Walrus77igloo" not in out.getvalue()
