"""The names of an archive's members, which their writer chose."""

from pathlib import PurePath


def is_plain_path(name: str) -> bool:
    """Whether a POSIX path stays below the folder that it is joined to, on this system."""
    path = PurePath(name)
    steps_out = "\0" in name or path.anchor or ".." in path.parts
    return not (steps_out or set(name.split("/")) & {"", "."})
