"""Where things are: the agents' home, the working directory and our own folders."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

StrPath = str | os.PathLike[str]


class Places:
    """All that the library takes from its surroundings. What is left out is this process's.

    `home` names a copied home folder: the agents' stores are looked for there, and their
    variables, which describe the real home, no longer move them. `stores` adds folders that
    no agent keeps under a home, such as SLICC's.
    """

    def __init__(
        self,
        *,
        home: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
        stores: tuple[StrPath, ...] = (),
    ) -> None:
        self.env = dict(os.environ if env is None else env)
        self.user_home = Path(self.env.get("USERPROFILE") or self.env.get("HOME") or Path.home())
        self.cwd = Path(os.path.abspath(self._expand(cwd or ".")))
        self.home = self.user_home if home is None else self.resolve(home)
        self.stores = tuple(map(self.resolve, stores))
        self._is_copied_home = home is not None
        self._folders: dict[str, Path] = {}

    def within(self, directory: StrPath) -> "Places":
        """The same places, seen from another working directory."""
        home = self.home if self._is_copied_home else None
        return Places(home=home, env=self.env, cwd=self.resolve(directory), stores=self.stores)

    def resolve(self, path: StrPath) -> Path:
        """An absolute path, with `~` expanded and symbolic links left as they are."""
        return Path(os.path.abspath(self.cwd / self._expand(path)))

    def moved_to(self, variable: str) -> Path | None:
        """The folder to which an agent's own variable has moved its store, if any."""
        value = self.env.get(variable)
        return self.resolve(value) if value and not self._is_copied_home else None

    def folder(self, kind: Literal["config", "cache", "data"]) -> Path:
        """One of our own folders. It may not exist yet: see `files.private_folder`."""
        if kind not in self._folders:  # A batch asks several times for each session.
            self._folders[kind] = self._find_folder(kind)
        return self._folders[kind]

    def _find_folder(self, kind: str) -> Path:
        if root := self.env.get("SESSIONARY_DIR"):
            return self.resolve(root) if kind == "data" else self.resolve(root) / kind
        import platformdirs

        return Path(getattr(platformdirs, f"user_{kind}_dir")("sessionary", appauthor=False))

    def _expand(self, path: StrPath) -> Path:
        parts = Path(path).parts
        return self.user_home.joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)
