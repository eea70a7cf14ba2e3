"""Running one scan over the cache's blocks, many at a time."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import takewhile

from sessionary.catalog.blocks import BULKY, Kind, unpacked
from sessionary.catalog.cache import Cache, Text
from sessionary.catalog.query import Found
from sessionary.parallel import CORES

Scan = Callable[[list[bytes]], dict[int, Found]]
_Findings = list[tuple[Text, Found]]

_PLAIN_BATCH = 128 << 10
_PACKED_BATCH = 16 << 10  # Joining blocks that unpack to more would cost more than it saves.
_BATCHES_IN_FLIGHT = 32


def scanned(
    cache: Cache,
    threads: Collection[int],
    kinds: Collection[Kind],
    scan: Scan,
    has_time: Callable[[], bool],
) -> Iterator[tuple[Text, Found]]:
    """The blocks in which `scan` finds something, conversation first, for as long as `has_time`."""

    def batches(wanted: list[Kind], size: int) -> Iterator[list[Text]]:
        return takewhile(lambda _: has_time(), _batches(cache.texts(threads, wanted), size))

    for batch in batches([kind for kind in kinds if kind not in BULKY], _PLAIN_BATCH):
        yield from _findings(scan, batch)
    if bulky := [kind for kind in kinds if kind in BULKY]:
        yield from _in_threads(scan, batches(bulky, _PACKED_BATCH))


def _batches(texts: Iterable[Text], least: int) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text[3])) >= least:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _findings(scan: Scan, batch: list[Text]) -> _Findings:
    found = scan([unpacked(kind, stored) for _, kind, _, stored in batch])
    return [(batch[index], found[index]) for index in sorted(found)]


def _in_threads(scan: Scan, batches: Iterable[list[Text]]) -> Iterator[tuple[Text, Found]]:
    """Unpacking and matching let go of the interpreter. Few batches are held at once."""
    from concurrent.futures import Future, ThreadPoolExecutor

    running: deque[Future[_Findings]] = deque()
    with ThreadPoolExecutor(CORES) as pool:
        for batch in batches:
            running.append(pool.submit(_findings, scan, batch))
            if len(running) > _BATCHES_IN_FLIGHT:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
