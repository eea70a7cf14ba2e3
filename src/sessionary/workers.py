"""Worker processes that can be stopped in mid-task, and never outlive their parent."""

import _thread
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, NoReturn, TypeVar

R = TypeVar("R")

_MOST_WORKERS = 61  # Windows cannot wait for more.
_GRACE_SECONDS = 10  # For the pool to end a stopped worker, which otherwise ends itself.
_in_a_task = threading.Lock()
_is_stopping = threading.Event()
_unwinding = threading.Lock()  # Not a flag: one handler can interrupt another.
_received: list[int] = []


class Workers(ProcessPoolExecutor):
    def __init__(self, cores: int) -> None:
        # Nobody reads the pipe, so one message wakes every worker.
        alarm, self._alarm = multiprocessing.Pipe(duplex=False)
        super().__init__(min(cores, _MOST_WORKERS), initializer=_start, initargs=(alarm,))

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        return super().submit(_interruptibly, fn, *args, **kwargs)

    def interrupt(self) -> None:
        self._alarm.send_bytes(b"stop")


def _start(alarm: multiprocessing.connection.Connection) -> None:
    for name in "SIGINT", "SIGHUP":  # A terminal sends these to the parent too.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_watch, args=[alarm], daemon=True).start()


def _watch(alarm: multiprocessing.connection.Connection) -> NoReturn:
    parent = multiprocessing.parent_process()
    assert parent
    multiprocessing.connection.wait([alarm, parent.sentinel])
    _is_stopping.set()
    # Between tasks this does nothing: the parent would wait for ever for half of a result.
    _thread.interrupt_main(signal.SIGINT)
    parent.join(_GRACE_SECONDS)
    with _in_a_task:
        os._exit(1)


def _interruptibly(fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> R:
    """Within a task a signal is an exception, so that the task removes its unfinished files."""
    with _in_a_task:
        try:
            _handle_signals(_unwind, _unwind)
            if _is_stopping.is_set():
                raise KeyboardInterrupt
            return fn(*args, **kwargs)
        finally:
            try:
                _handle_signals(signal.SIG_IGN, signal.SIG_DFL)
            finally:
                if signal.SIGTERM in _received:  # A broken pool sends it, and waits for the end.
                    os._exit(1)


def _handle_signals(on_interrupt: Any, on_terminate: Any) -> None:
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)


def _unwind(number: int, _: object) -> None:
    if number == signal.SIGTERM or _is_stopping.is_set():
        _received.append(number)
        if _unwinding.acquire(blocking=False):  # A second exception would cut the tidying short.
            raise KeyboardInterrupt
