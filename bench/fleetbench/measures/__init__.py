"""The measures. Each module holds its own method and its own targets."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from fleetbench.measures import ingest, latency, memory, queries, recovery, single, size
from fleetbench.plan import Plan
from fleetbench.results import Row
from fleetbench.sets.dataset import Dataset

Measure = Callable[[Plan, Dataset], list[Row]]

# Each measure, with the sets that it runs on.
_MEASURES: dict[str, tuple[Measure, Collection[str]]] = {
    "ingest": (ingest.measure, ingest.TARGETS),
    "single": (single.measure, ["fleet"]),
    "latency": (latency.measure, ["fleet"]),
    "size": (size.measure, size.TARGETS),
    "memory": (memory.measure, ["million"]),
    "recovery": (recovery.measure, ["fleet", "million"]),
}
MEASURE_NAMES = [*_MEASURES, *queries.QUESTIONS]


def schedule(names: Collection[str], sets: Collection[str]) -> Iterator[tuple[Measure, str]]:
    """Pair the chosen measures with the chosen sets that they run on."""
    for name, (measure, its_sets) in _MEASURES.items():
        if name in names:
            yield from ((measure, set_name) for set_name in its_sets if set_name in sets)
    # Questions about one set go together, so that each system loads it only once.
    for set_name in sets:
        asked = [q for q, how in queries.QUESTIONS.items() if q in names and set_name in how.sets]
        if asked:
            yield partial(queries.measure, asked), set_name
