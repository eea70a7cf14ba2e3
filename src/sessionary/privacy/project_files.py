"""Finding the `.env` files of a session's project."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sessionary.privacy.secret_files import Pairs, dotenv_pairs, read_plain_file

_ENV_FILE = r"(?i)(?!.*(?:example|sample|template|dist))(?:\.env(?:[.-].*|rc)?|.*\.env|\.dev\.vars)"
_NO_PACKAGE = r"\..*|node_modules|vendor|venv|target|tests?|fixtures|examples?"
_WORKSPACES = ("apps", "packages", "services")
_MOST_ENTRIES = 10_000
_MOST_ENV_FILES = 32
_MOST_PARENTS = 8
_MOST_PACKAGES = 64


def project_variables(project: str | None) -> Iterator[Pairs]:
    """A transcript names its project, so the name may be anything, and the folder may be gone."""
    is_local = project and os.path.isabs(project) and not project.startswith(("//", "\\\\"))
    for folder in _folders(Path(project)) if project and is_local else ():
        names = [entry.name for entry in _entries(folder)]
        if len(names) == _MOST_ENTRIES:
            names.append(".env")
        for name in sorted(filter(re.compile(_ENV_FILE).fullmatch, names))[:_MOST_ENV_FILES]:
            with suppress(OSError):
                yield dotenv_pairs(read_plain_file(folder / name))


def _folders(project: Path) -> list[Path]:
    """Outside a repository, what lies above and below may be anybody's."""
    upwards = [project, *islice(project.parents, _MOST_PARENTS)]
    for depth, folder in enumerate(upwards, 1):
        if os.path.lexists(f"{folder}/.git"):
            return [*upwards[:depth], *islice(_packages(project), _MOST_PACKAGES)]
    return [project]


def _packages(folder: Path) -> Iterator[Path]:
    """Such as `backend` and `apps/web`."""
    inner = _subfolders(folder)
    yield from inner
    for workspace in (each for each in inner if each.name in _WORKSPACES):
        yield from _subfolders(workspace)


def _subfolders(folder: Path) -> list[Path]:
    names = sorted(e.name for e in _entries(folder) if e.is_dir(follow_symlinks=False))
    return [folder / name for name in names if not re.fullmatch(_NO_PACKAGE, name)]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, _MOST_ENTRIES))
    except (OSError, ValueError):
        return []
