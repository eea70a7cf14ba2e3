"""Exports made for the browser: built while it watches, reviewed, and only then fetched."""

import asyncio
import secrets
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from sessionary.discovery.stores import sole_name
from sessionary.errors import SessionaryError, not_found
from sessionary.exporting.api import Written, export
from sessionary.exporting.options import ExportOptions, default_name
from sessionary.exporting.rendering import Binary, redaction_words
from sessionary.places import Places
from sessionary.privacy.errors import shareable
from sessionary.progress import OnProgress, Progress
from sessionary.text import file_size, one_line
from sessionary.web.keys import find
from sessionary.web.layout import Site
from sessionary.web.query import Query

_KEPT = 8


class Review(Struct, frozen=True, tag=True):
    """What a person sees of a finished export before taking it."""

    address: str
    file: str
    coverage: str
    redacted: str
    binaries: list[str]


class Failure(Struct, frozen=True, tag=True):
    message: str


class Downloads:
    """The newest few exports wait in a private folder, which goes when the server stops."""

    def __init__(self, site: Site, places: Places, folder: Path) -> None:
        self._site = site
        self._places = places
        self._folder = folder
        self._ready: dict[str, tuple[Path, str]] = {}
        self._lock = threading.Lock()

    def routes(self) -> list[BaseRoute]:
        return [WebSocketRoute("/export", self._export), Route("/download", self._download)]

    async def _export(self, socket: WebSocket) -> None:
        """Sends `Progress`, then a `Review` or a `Failure`. Closing the socket cancels."""
        await socket.accept()
        loop, leaving = asyncio.get_running_loop(), asyncio.create_task(socket.receive())

        async def tell(news: Struct) -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.send_text(msgspec.json.encode(news).decode())

        def on_progress(progress: Progress) -> None:
            if leaving.done():
                raise SessionaryError("E_UNAVAILABLE", "Cancelled.", "", "transfer-aborted")
            asyncio.run_coroutine_threadsafe(tell(progress), loop)

        try:
            await tell(await run_in_threadpool(self._build, Query.of(socket), on_progress))
        except Exception as problem:
            await tell(Failure(str(shareable(problem, self._places))))
        await leaving

    def _build(self, query: Query, on_progress: OnProgress) -> Review:
        store, entry = find(query.key, self._places)
        selector = sole_name(entry, [store])
        path = self._folder / secrets.token_hex(16)
        options = ExportOptions(format=query.format)
        result = export(selector, path, options, places=self._places, on_progress=on_progress)
        (written,) = result.written
        filename = default_name(written.session.partition(":")[2], query.format)
        with self._lock:
            self._ready[path.name] = path, filename
            for ticket in list(self._ready)[:-_KEPT]:
                self._ready.pop(ticket)[0].unlink()
        return self._review(written, path, filename)

    def _review(self, written: Written, path: Path, filename: str) -> Review:
        gaps = ", ".join(written.coverage.reasons)
        return Review(
            self._site.address("/download", ticket=path.name),
            f"{filename} · {file_size(path.stat().st_size)}",
            f"partial ({gaps})" if gaps else "complete",
            redaction_words(written.redactions),
            [*map(_in_words, written.binaries)],
        )

    def _download(self, request: Request) -> Response:
        if not (ready := self._ready.get(Query.of(request).ticket)):
            raise not_found("That export is gone.", "Export the session again.")
        path, filename = ready
        return FileResponse(path, filename=filename)


def _in_words(binary: Binary) -> str:
    label = one_line(f"{binary.name} ({binary.media_type})", 160)
    return f"{label}, {file_size(binary.byte_length)}"
