from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from builders import Claude
from sessionary.bundle.verification import verify
from sessionary.transfer.follower import pull
from sessionary.transfer.leader import lead
from sessionary.web.server import serve

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


@pytest.fixture
def leader(page, home, stack):
    """A leader whose only approver is the page."""
    leader = stack.enter_context(lead([Claude("shared").user("Hi").assistant("Hello").save(home)]))
    view = stack.enter_context(serve(approvals=leader.approvals))
    frames = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda sent: frames.append(sent))
    )
    page.goto(view.url)
    while not frames:  # The first one says that the page counts as somebody to ask.
        page.wait_for_timeout(10)
    return leader


@pytest.fixture
def ask(leader, stack):
    """Starts a follower's request."""
    pool = ThreadPoolExecutor()
    stack.callback(pool.shutdown, wait=False)
    return lambda label="Robin": pool.submit(pull, leader.invitation, label=label)


def test_allowing_sends_the_bundle_once(page, ask, project):
    request, dialog = ask("<img src=x>"), page.get_by_role("dialog")
    for words in (
        "127.0.0.1",
        "<img src=x>",
        "not a browser",
        "claude-code:shared",
        "bytes",
        "binary",
    ):
        expect(dialog).to_contain_text(words)
    expect(dialog.get_by_role("button", name="Deny")).to_be_focused()
    assert not request.done()
    dialog.get_by_role("button", name="Allow").click()
    verify(request.result(timeout=30).path)
    again = ask("Again")
    expect(dialog).to_contain_text("Again")
    assert not again.done()


@pytest.mark.parametrize("key", ["Enter", "Escape"])
def test_denying_sends_nothing(page, ask, project, key):
    request = ask()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press(key)
    assert request.exception(timeout=30).reason == "permission-denied"
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert list(project.iterdir()) == []


def test_leaving_the_view_denies(page, ask):
    request = ask()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.close()
    assert request.exception(timeout=30).reason == "permission-denied"


def test_a_request_that_takes_anothers_place_cannot_be_allowed_at_once(page, ask, leader):
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    dialog, allow = page.get_by_role("dialog"), page.get_by_role("button", name="Allow")
    ask("First")
    expect(dialog).to_contain_text("First")
    page.clock.run_for(1000)
    expect(allow).to_be_enabled()
    ask("Second")
    leader.approvals.answer(leader.approvals.pending()[0].id, False)
    expect(dialog).to_contain_text("Second")
    expect(allow).to_be_disabled()


def test_a_browsers_request_shows_its_origin(page, leader):
    follower = page.context.new_page()
    follower.goto(str(leader.invitation))
    follower.get_by_role("button", name="Request transcript").click()
    expect(page.get_by_role("dialog")).to_contain_text(follower.evaluate("location.origin"))
    with follower.expect_download() as started:
        page.get_by_role("button", name="Allow").click()
    assert started.value.suggested_filename == "slicc-transcript-shared.zip"
