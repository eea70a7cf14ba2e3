"""Opening a thread as the kind of source that its agent keeps."""

from collections.abc import Iterator
from contextlib import contextmanager

from sessionary.discovery.stores import opened
from sessionary.providers import store_type
from sessionary.providers.store import Entry, Session, Store
from sessionary.reading.file_source import FileSource
from sessionary.reading.row_source import RowSource
from sessionary.reading.source import NEAR, Source
from sessionary.sources.capture import Capture


@contextmanager
def open_source(store: Store, entry: Entry) -> Iterator[Source]:
    # A page shows no sub-agent, and finding them can cost more than reading the page.
    alone = Session(entry, store.header(entry), history=store.history(entry))
    with opened(alone) as session:
        if decoder := store_type(session.entry.runtime).line_decoder(session.entry):
            with Capture(session.entry.path) as capture:
                yield FileSource((store, entry), session, capture, decoder)
        else:
            import tempfile

            # The size of a bundle says little of the size of its rows.
            with tempfile.SpooledTemporaryFile(NEAR) as rows:
                yield RowSource((store, entry), session, rows)
