"""Reading the files in which people keep secrets."""

import errno
import io
import os
import stat
from functools import lru_cache

from sessionary.places import StrPath

LARGEST = 1 << 20

Pairs = tuple[tuple[str, str], ...]


def read_plain_file(path: StrPath) -> bytes:
    """The first `LARGEST` bytes and one more. A pipe or a device is refused, not waited for."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    with open(path, "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, LARGEST + 1))


def dotenv_text(content: bytes) -> str:
    from sessionary.privacy.attachments import text_in

    return (text_in(content) or content.decode(errors="replace")).removeprefix("\ufeff")


@lru_cache(64)
def dotenv_pairs(content: bytes) -> Pairs:
    """Every name with its value, a repeated name's too. Nothing is expanded."""
    from dotenv.parser import parse_stream

    pairs: list[tuple[str, str]] = []
    for binding in parse_stream(io.StringIO(dotenv_text(content), newline=None)):
        if binding.error:  # A stray quote must not leave the value unprotected.
            pairs += literal_pairs(binding.original.string)
        elif binding.key and binding.value:
            pairs.append((binding.key, binding.value))
    return tuple(pairs)


def literal_pairs(text: str) -> Pairs:
    """`NAME=value` lines as SLICC reads them: one pair of quotes goes, and nothing else."""
    pairs = []
    for line in text.split("\n"):
        name, _, value = (part.strip() for part in line.partition("="))
        if value and not name.startswith("#"):
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            pairs.append((name, value[1:-1] if is_quoted else value))
    return tuple(pairs)
