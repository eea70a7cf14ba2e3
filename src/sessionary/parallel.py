"""Batches on any `concurrent.futures.Executor`."""

import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import islice
from operator import call
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from sessionary.errors import SessionaryError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from sessionary.workers import Workers

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
"""Those that this process may use: in a container, often far fewer than the machine has."""

_TASK_BYTES = 4 << 20  # Enough work to outweigh the trip to another process.
_COST_OF_A_FILE = 32 << 10
_TASKS_IN_FLIGHT = max(64, 4 * CORES)  # Bounds the results held in memory.
_call_once: ContextVar[Callable[..., Any]] = ContextVar("call_once")


class Executor(Protocol):
    """What we use of `concurrent.futures.Executor`, whose import a small job has no time for."""

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> "Future[R]": ...


class AllCores:
    """A process for each core, started only if there is work for them.

    If its `with` block fails or this process is killed, they drop their work and tidy up.
    """

    _workers: "Workers | None" = None

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> "Future[R]":
        if self._workers is None:
            from sessionary.workers import Workers

            self._workers = Workers(CORES)
        return self._workers.submit(fn, *args, **kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._workers:
            if failure:
                self._workers.interrupt()
            self._workers.shutdown()


def run_batch(
    work: Callable[[T], R], items: Sequence[T], size: Callable[[T], int], executor: Executor | None
) -> Iterator[tuple[T, R]]:
    """Each item with its result, in the order of finishing. `work` and the items must pickle."""
    tasks = _tasks(items, size)
    if executor is None or len(tasks) < 2:
        yield from run_in_turn(work, items)
        return
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait

    waiting = iter(tasks)
    running: dict[Future[list[R]], list[T]] = {}
    try:
        while True:
            for task in islice(waiting, _TASKS_IN_FLIGHT - len(running)):
                running[executor.submit(_run_task, work, task)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield from zip(running.pop(future), future.result(), strict=True)
    except BrokenExecutor as error:
        running.clear()  # The executor is failing these, and would trip over a cancelled one.
        hint = "The system may have run out of memory. Free some, and run the command again."
        raise SessionaryError("E_IO", "A worker process was killed.", hint) from error
    finally:
        for future in running:
            future.cancel()


def run_in_turn(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """A batch on this thread."""
    context = copy_context()
    context.run(_call_once.set, cache(call))
    return ((item, context.run(work, item)) for item in items)


def shared_in_batch(read: Callable[..., R], *arguments: Hashable) -> R:
    """`read(*arguments)`. In a batch, items that are worked on together get one answer."""
    result: R = _call_once.get(call)(read, *arguments)
    return result


def _tasks(items: Sequence[T], size: Callable[[T], int]) -> list[list[T]]:
    """Largest first, so that no core is left alone with a large item at the end."""
    tasks: list[list[T]] = []
    room = 0
    for item in sorted(items, key=size, reverse=True):
        if room <= 0:
            tasks.append([])
            room = _TASK_BYTES
        tasks[-1].append(item)
        room -= size(item) + _COST_OF_A_FILE
    return tasks


def _run_task(work: Callable[[T], R], items: list[T]) -> list[R]:
    return [result for _, result in run_in_turn(work, items)]
