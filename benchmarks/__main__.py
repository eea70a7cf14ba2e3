"""Time Sessionary beside its peers, and print the results as Markdown tables."""

import argparse
import shutil
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from benchmarks.commands import Row, on_a_home, on_a_session
from benchmarks.homes import Claude, Codex, write_home, write_session
from benchmarks.interfaces import through_interfaces
from benchmarks.measure import Bench, install_peers, size_of
from benchmarks.redaction import redaction_rates
from benchmarks.stages import by_stage
from benchmarks.texts import Texts

HOMES = {"360mb": (367, 390e6), "3gb": (3060, 3.25e9), "25000": (25_000, 250e6)}
SESSIONS = {
    "small": (Claude, 0.5e6),
    "3mb": (Claude, 3e6),
    "200mb": (Claude, 200e6),
    "2gb-claude": (Claude, 2e9),
    "2gb-codex": (Codex, 2e9),
}


def generated(name: str, work: Path, seed: int) -> Path:
    """A home is made once, and kept for later runs."""
    home, draft = work / f"{name}-{seed}", work / "draft"
    if not home.exists():
        shutil.rmtree(draft, ignore_errors=True)
        if name in HOMES:
            write_home(draft, HOMES[name][0], int(HOMES[name][1]), seed)
        else:
            write_session(draft, SESSIONS[name][0], int(SESSIONS[name][1]), Texts(seed))
        draft.rename(home)
    return home


def report(name: str, home: Path, rows: Iterable[Row]) -> None:
    print(f"\n### {name} ({size_of(home) / 1e6:,.1f} MB)\n")
    print("| Work | Sessionary | Peer | Ratio | Note |\n|---|---|---|---|---|")
    for row in rows:
        print(row, flush=True)


def main() -> None:
    sizes = [*SESSIONS, *HOMES]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--size", action="append", choices=sizes, help="default: all of them")
    parser.add_argument("--home", type=Path, help="a copy of a home, instead of generated ones")
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir(), "sessionary-bench")
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--patience", type=int, default=300, help="seconds for any one run")
    given = parser.parse_args()
    work = given.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    install_peers(work)
    for name in given.size or (["given home"] if given.home else sizes):
        home = generated(name, work, given.seed) if name in sizes else given.home.resolve()
        bench = Bench(home, work, given.repeats, given.patience)
        if name in SESSIONS:
            report(name, home, on_a_session(bench, next(home.rglob("*.jsonl"))))
        else:
            parts = on_a_home, redaction_rates, by_stage, through_interfaces
            report(name, home, chain.from_iterable(part(bench) for part in parts))


if __name__ == "__main__":
    main()
