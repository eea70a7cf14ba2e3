"""Starting and stopping the web view."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec import Struct
from starlette.applications import Starlette

from sessionary.errors import SessionaryError, explaining_os_errors
from sessionary.frozen.scratch import scratch_folder
from sessionary.places import Places
from sessionary.transfer.approvals import Approvals
from sessionary.transfer.listening import BackgroundServer, listen
from sessionary.web.approving import Approving
from sessionary.web.downloads import Downloads
from sessionary.web.guard import Guard
from sessionary.web.layout import Site
from sessionary.web.views import Views

_LOOPBACK = "127.0.0.1"
_LARGEST_MESSAGE = 1024


class WebView(Struct, frozen=True):
    url: str
    """Holds the token: whoever has it can read every session, redacted."""


@contextmanager
def serve(
    port: int = 0, *, approvals: Approvals | None = None, places: Places | None = None
) -> Iterator[WebView]:
    """Serve the web view on loopback, from a thread of its own, until the block ends.

    Port 0 takes any free one. Given a leader's `approvals`, each open page can answer them.
    """
    places = places or Places()
    site = Site(secrets.token_urlsafe(24), is_leading=approvals is not None)
    with ExitStack() as stack:
        with explaining_os_errors():
            listener = stack.enter_context(listen(_LOOPBACK, port))
            downloads = Downloads(site, places, stack.enter_context(scratch_folder()))
        port = listener.getsockname()[1]
        views = Views(site, places)
        routes = [*views.routes(), *downloads.routes()]
        routes += Approving(approvals).routes() if approvals else []
        handlers = dict.fromkeys([SessionaryError, Exception], views.failure)
        app = Starlette(routes=routes, exception_handlers=handlers)
        server = BackgroundServer(Guard(app, site.token, port), largest_message=_LARGEST_MESSAGE)
        stack.enter_context(server.running(listener))
        yield WebView(f"http://{_LOOPBACK}:{port}{site.address('/')}")
