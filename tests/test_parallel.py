"""What the items of a batch share, and how many processes work on them."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from sessionary import parallel
from sessionary.parallel import run_batch, shared_in_batch


def answers(executor=None):
    clock = count()
    results = run_batch(lambda _: shared_in_batch(next, clock), range(4), lambda _: 0, executor)
    # The caller's own reads, between the results, are no part of the batch.
    return [(result, shared_in_batch(next, clock)) for _, result in results]


def test_the_items_of_a_batch_share_one_answer():
    assert answers() == [(0, 1), (0, 2), (0, 3), (0, 4)]


def test_each_task_on_an_executor_asks_for_itself(monkeypatch):
    monkeypatch.setattr(parallel, "_TASK_BYTES", 2 * parallel._COST_OF_A_FILE)
    with ThreadPoolExecutor(1) as pool:
        results = [result for result, _ in answers(pool)]
    assert results[0] == results[1] != results[2] == results[3]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's cores")
def test_only_the_cores_that_a_process_may_use_count():
    program = (
        f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]);"
        "from sessionary.parallel import CORES; print(CORES)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"
