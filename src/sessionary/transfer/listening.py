"""Serving an application from a thread, as the leader and the web view both do."""

import asyncio
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ssl import SSLContext

import uvicorn
from starlette.types import ASGIApp

from sessionary.errors import SessionaryError

SHUTDOWN_TIMEOUT = 2


def listen(host: str, port: int) -> socket.socket:
    """Bound at once, so that an address can be given out before its server has started."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "No such address"
        hint = "Choose an address of this machine and a free port."
        raise SessionaryError("E_IO", f"Cannot listen on {host}:{port}: {cause}.", hint) from error
    # Connections inherit this. asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


class BackgroundServer(uvicorn.Server):
    def __init__(
        self, app: ASGIApp, *, largest_message: int, ssl: SSLContext | None = None
    ) -> None:
        config = uvicorn.Config(
            app,
            ws="websockets-sansio",
            ws_max_size=largest_message,
            ws_per_message_deflate=False,  # A ZIP does not shrink.
            ws_ping_interval=20,  # Followers take a longer silence for a dead link.
            lifespan="off",
            log_config=None,
            log_level="critical",
            proxy_headers=False,  # Or a client could choose the address by which we know it.
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
        )
        config.load()
        config.ssl = ssl
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn fails on a WebSocket that its peer has closed and that is not yet gone.
        with suppress(TimeoutError):
            async with asyncio.timeout(SHUTDOWN_TIMEOUT):
                while any(each.transport.is_closing() for each in self.server_state.connections):
                    await asyncio.sleep(0.01)
        await super().shutdown(sockets)

    @contextmanager
    def running(self, listener: socket.socket) -> Iterator[None]:
        thread = threading.Thread(target=self.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.should_exit = True
            thread.join()
