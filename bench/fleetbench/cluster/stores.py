"""A set in HBase, in either design. Each starts empty on entry, and leaves nothing on exit."""

from typing import ClassVar, Self

import pyarrow as pa
from typing_extensions import override

from fleetbench.answers import from_records
from fleetbench.cluster import nodes
from fleetbench.cluster.namespace import Namespace
from fleetbench.cluster.plan import Plan
from fleetbench.questions import Track
from fleetbench.sets.bodies import Format, cached
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.groundtrack import Groundtrack

# The helper holds all of a load in memory, at about 5 MB for each body.
LOAD_BODIES_MAX = 300


class Ours(Groundtrack):
    """One node on HBase, with its log there too unless it is given brokers."""

    design = "groundtrack"
    namespace: Namespace

    def __init__(self, plan: Plan, dataset: Dataset, brokers: int = 0) -> None:
        super().__init__(plan.workspace, dataset)
        self._plan, self._brokers = plan, brokers

    @override
    def start(self) -> None:
        self.namespace = self.cleanup.enter_context(Namespace(self._plan, self._brokers))
        self.flags = self.namespace.flags
        self.serve()
        nodes.wait_until_balanced([self.server])

    @override
    def compact(self) -> None:
        nodes.compact(self.server)

    @override
    def stored_bytes(self) -> int:
        self.load()
        nodes.check_count(self.server, self.dataset.shape.rows)
        return self.namespace.bytes_at_rest()


class Textbook:
    """A row for each reading, through `crates/baseline`."""

    name: ClassVar[str] = "Textbook"
    design = "textbook"
    table_flags: ClassVar[tuple[str, ...]] = ()

    def __init__(self, plan: Plan, dataset: Dataset) -> None:
        self.dataset = dataset
        self.namespace = Namespace(plan)

    def __enter__(self) -> Self:
        self.namespace.helper("create", *self.table_flags)
        return self

    def __exit__(self, *_: object) -> None:
        self.namespace.__exit__()

    def ingest(self) -> float:
        """Write the whole set, and return the seconds that the writes alone took."""
        bodies = cached(self.dataset, Format.CSV)
        signals = f"--signals={','.join(self.dataset.shape.decimals)}"
        loads = [bodies[at : at + LOAD_BODIES_MAX] for at in range(0, len(bodies), LOAD_BODIES_MAX)]
        return float(sum(self.namespace.helper("load", signals, *load) for load in loads))

    def load(self) -> None:
        """Take in the set, and compact the table."""
        self.ingest()
        self.namespace.helper("compact")

    def stored_bytes(self) -> int:
        """Take in the set, and return the space that it takes once compacted."""
        self.ingest()
        return self.namespace.bytes_at_rest()

    def answer(self, question: Track) -> pa.Table:
        """Read a track back."""
        return from_records(
            [
                {"vehicle_id": question.vehicle} | row
                for row in self.namespace.helper("track", question.vehicle)
                if question.start_ms <= row["timestamp"] < question.end_ms
            ]
        )


class PackedTextbook(Textbook):
    """The same rows, in blocks that HBase encodes and compresses."""

    name = "Textbook with FAST_DIFF and GZ"
    table_flags = ("--packed",)


TEXTBOOKS = [Textbook, PackedTextbook]
