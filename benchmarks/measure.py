"""Timing. Whole processes run in an environment that holds nothing of the user's."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SCRIPTS = Path(sys.executable).parent
PEERS = ("agent-dump==1.2.6", "agentsview==0.46.1", "claude-code-transcripts==0.6")
_QUIET_PEERS = {
    "AGENTSVIEW_NO_DAEMON": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
}
_ENOUGH_SECONDS = 6
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int | None = None
    """Of the largest process."""
    is_cut_short: bool = False

    def __str__(self) -> str:
        if self.is_cut_short:
            return f"stopped after {self.seconds:.0f} s"
        memory = f", {self.peak_bytes / 1e6:.0f} MB" if self.peak_bytes else ""
        return (
            f"{self.seconds:.3f} s{memory}" if self.seconds < 1 else f"{self.seconds:.2f} s{memory}"
        )


@dataclass(frozen=True)
class Run:
    """A shell command, in which `$OUT` is an empty folder and `$STATE` outlasts the run."""

    script: str
    is_cold: bool = False
    """Start each time with `$STATE` empty."""


@dataclass
class Bench:
    home: Path
    work: Path
    repeats: int
    patience: int
    env: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        state = self.work / "state"
        shutil.rmtree(state, ignore_errors=True)
        self.env = _QUIET_PEERS | {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(SCRIPTS), str(self.work / "peers/bin"), os.defpath]),
            "OUT": str(self.work / "out"),
            "STATE": str(state),
            "SESSIONARY_DIR": str(state / "sessionary"),
            "AGENTSVIEW_DATA_DIR": str(state / "agentsview"),
            "XDG_CACHE_HOME": str(state / "cache"),
        }

    def measure(self, run: Run) -> Cost:
        """The median of up to `repeats` runs, after one that only warms up."""
        first = self._once(run)
        if first.is_cut_short:
            return first
        is_long_export = first.seconds > _ENOUGH_SECONDS and " export " in run.script
        costs = [first] if run.is_cold or is_long_export else []
        while len(costs) < self.repeats and sum(c.seconds for c in costs) < _ENOUGH_SECONDS:
            costs.append(self._once(run))
        seconds = statistics.median(cost.seconds for cost in costs)
        return Cost(seconds, max(cost.peak_bytes or 0 for cost in costs))

    def _once(self, run: Run) -> Cost:
        for name in ("OUT", "STATE") if run.is_cold else ("OUT",):
            shutil.rmtree(self.env[name], ignore_errors=True)
            os.makedirs(self.env[name])
        done = subprocess.run(
            [
                *_without_network(),
                sys.executable,
                "-IS",
                _STOPWATCH,
                run.script,
                str(self.patience),
            ],
            env=self.env,
            cwd=self.env["OUT"],
            input=b"",
            capture_output=True,
            check=False,
        )
        seconds, peak_bytes = done.stdout.split()
        is_cut_short = float(seconds) >= self.patience
        if done.returncode and not is_cut_short:
            sys.exit(f"`{run.script}` failed: {done.stderr[-500:].decode(errors='replace')}")
        return Cost(float(seconds), int(peak_bytes), is_cut_short)


def install_peers(work: Path) -> None:
    if not (work / "peers/bin/agent-dump").exists():
        subprocess.run([sys.executable, "-m", "venv", work / "peers"], check=True)
        subprocess.run([work / "peers/bin/pip", "install", "--quiet", *PEERS], check=True)


def cpu_seconds(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@cache
def _without_network() -> list[str]:
    """Where the system allows it, nothing that is timed can reach the network."""
    for prefix in (["unshare", "-n"], ["unshare", "-rn"]):
        if shutil.which("unshare") and not subprocess.call(
            [*prefix, "true"], stderr=subprocess.DEVNULL
        ):
            return prefix
    return []
