"""Reading one page of a session or of a file."""

import os
import stat

from sessionary.discovery.selection import Found, select
from sessionary.errors import explaining_os_errors, usage_error
from sessionary.places import Places, StrPath
from sessionary.providers import store_type
from sessionary.reading.extent import extent_of
from sessionary.reading.messages import Conversation
from sessionary.reading.opening import open_source
from sessionary.reading.options import ReadOptions
from sessionary.reading.page import Page, limited, page_of


@explaining_os_errors()
def read(
    session: StrPath,
    options: ReadOptions | None = None,
    *,
    runtime: str | None = None,
    places: Places | None = None,
) -> Page:
    """One page of a session, named by `provider:id`, a frozen id, an id prefix or a path."""
    places = places or Places()
    return _page(select(session, places, runtime), options or ReadOptions(), places)


@explaining_os_errors()
def parse(
    path: StrPath, options: ReadOptions | None = None, *, runtime: str, places: Places | None = None
) -> Page:
    """One page of a file, which is taken to be in the format of `runtime` whatever it holds."""
    places = places or Places()
    store, file = store_type(runtime), places.resolve(path)
    if not stat.S_ISREG(os.stat(file).st_mode):
        raise usage_error(f"{file} is not a regular file.", "Name a transcript file.")
    return _page(store.around(str(file)), options or ReadOptions(), places)


def _page(found: Found, options: ReadOptions, places: Places) -> Page:
    with open_source(*found) as source:
        extent = extent_of(source, options)
        conversation = Conversation(source, extent, options, places)
        extent = limited(conversation, extent, options.max_messages)
        said = conversation.said(extent)
        return page_of(source, extent, conversation, said, options)
