import pytest

from builders import Claude, Codex, fake_token


def test_a_list_is_of_the_working_directory_unless_asked(home, agent):
    assert agent("list_sessions") == {"sessions": [], "total": 0, "hint": "Try everywhere=true."}
    here = Claude().user("Fix the build")
    here.save(home)
    Codex(cwd=f"/srv/{fake_token()}").turn("Far away", "Yes").save(home)
    (row,) = agent("list_sessions")["sessions"]
    assert row.keys() == {"session", "title", "updated"}
    assert (row["session"], row["title"]) == (f"claude-code:{here.id}", "Fix the build")
    (far,) = agent("list_sessions", everywhere=True, runtime="Codex")["sessions"]
    assert far["cwd"].startswith("/srv/⟦REDACTED:")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("list_sessions", {"limit": 7, "everywhere": True}),
        ("list_sessions", {"limit": 100, "everywhere": True}),
        ("search_sessions", {"limit": 20, "query": "quokka"}),
    ],
)
def test_following_the_cursor_gives_each_session_once(home, agent, tool, arguments):
    wide = "🙂" * 300
    for _ in range(30):
        session = Codex(cwd=f"/{wide}").turn(f"{wide} quokka {wide}", f"{wide} a quokka {wide}")
        session.save(home)
    replies = [agent(tool, **arguments)]
    while cursor := replies[-1].get("nextCursor"):
        replies.append(agent(tool, cursor=cursor, **arguments))
    names = [row["session"] for reply in replies for row in reply["sessions"]]
    assert len(replies) > 1
    assert len(names) == len(set(names)) == replies[0]["total"] == 30


def test_a_search_says_what_it_did_not_cover(home, agent):
    Claude().user("Find the quokka").save(home)
    assert agent("search_sessions", query="quokka")["notCovered"] == ["tool-output"]
    assert "notCovered" not in agent("search_sessions", query="quokka", include_tools=True)


def test_injected_text_is_never_a_snippet(home, agent):
    Claude().user("Secret orders: quokka", isMeta=True).user("Hello").save(home)
    assert "orders" not in str(agent("search_sessions", query="quokka", include_tools=True))


def test_a_hit_opens_in_the_right_one_of_two_files_with_one_id(home, agent):
    for name in ("one", "two"):
        Claude("twin", cwd=f"/{name}").user("Hello").assistant(f"quokka {name}").save(home)
    for row in agent("search_sessions", query="quokka")["sessions"]:
        (hit,) = row["hits"]
        page = agent("read_session", session=row["session"], cursor=hit["cursor"])
        assert page["messages"][0]["text"] == hit["text"] == f"quokka {row['cwd'][1:]}"
