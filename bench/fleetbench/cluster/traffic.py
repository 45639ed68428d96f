"""A live fleet: the simulator fills the source topic, and some nodes consume it."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fleetbench.cluster.namespace import Namespace
from fleetbench.cluster.nodes import POLL_SECONDS, wait_until_balanced
from fleetbench.cluster.plan import Plan
from fleetbench.cluster.probes import PRODUCER_FLAGS, Probes
from fleetbench.cluster.usage import Meter, Usage, server_groups
from fleetbench.processes import Server, run
from fleetbench.systems.groundtrack import Node
from fleetbench.waiting import wait_for
from fleetbench.workspace import progress

PARTITIONS = 16
# Ten minutes of a large fleet's JSON is about 40 GB, so the topic keeps only the last three.
TOPIC_SETTINGS = {"retention.ms": 180_000, "segment.bytes": 64 << 20, "file.delete.delay.ms": 0}
# Usage is not measured while vehicles are new to the nodes.
LEAD_SHARE = 0.1
# The simulator's last step is a second early, and ends every outage at once. That burst is no part
# of a steady load, so probes and meters stop before it.
TAIL_SECONDS = 2
WARM_UP_SECONDS = 20


class Load(NamedTuple):
    """Each vehicle sends a message a second."""

    vehicles: int
    seconds: int
    brokers: int
    nodes: int


@dataclass(frozen=True)
class Outcome:
    """A run, once the nodes have taken its every message."""

    nodes: list[Node]
    readings: int
    """Different ones that were sent, probes included. The simulator sends a few twice."""
    sent_per_second: float
    taken_per_second: float
    """By the nodes, while `usage` was measured."""
    delays: dict[str, list[float]]
    usage: dict[str, Usage]


def node_name(index: int) -> str:
    """Name a node's group in `Outcome.usage`."""
    return f"node {index + 1}"


def warm_up(plan: Plan, load: Load) -> None:
    """Let the servers compile their hot paths."""
    if not plan.is_smoke_run:
        with drive(plan, load._replace(seconds=WARM_UP_SECONDS)):
            pass


@contextmanager
def drive(plan: Plan, load: Load) -> Iterator[Outcome]:
    """Run a load on a new store, whose nodes stay up until the block ends."""
    progress(f"running {load}")
    with ExitStack() as cleanup:
        yield _Run(plan, load, cleanup).measure()


class _Run:
    def __init__(self, plan: Plan, load: Load, cleanup: ExitStack) -> None:
        self._plan, self._load, self._cleanup = plan, load, cleanup
        namespace = cleanup.enter_context(Namespace(plan, load.brokers))
        self._flags = namespace.flags
        topic = f"--topic={namespace.name}_vehicle_data_topic"
        tool = [*plan.services.command, "kafka"]
        settings = [f"--config={name}={value}" for name, value in TOPIC_SETTINGS.items()]
        run(*tool, "topics", "--create", topic, f"--partitions={PARTITIONS}", *settings)
        self._producer = self._spawn(*tool, "console-producer", topic, *PRODUCER_FLAGS)
        self._nodes = [self._start_node() for _ in range(load.nodes)]
        wait_until_balanced(self._nodes)

    def measure(self) -> Outcome:
        vehicles, seconds = self._load.vehicles, self._load.seconds
        groups = {node_name(index): [node.pid] for index, node in enumerate(self._nodes)}
        groups |= server_groups(self._plan.services)
        lead_seconds = round(LEAD_SHARE * seconds) or 1

        with Probes(self._producer, self._nodes) as probes:
            start = time.perf_counter()
            simulate = ["simulate", "--live", f"--vehicles={vehicles}", f"--duration={seconds}s"]
            simulator = self._spawn(self._plan.workspace.binary, *simulate, "--topic", *self._flags)
            groups |= {"simulator": [simulator.pid], "probes": [os.getpid(), self._producer.pid]}
            probes.send_for(lead_seconds)
            taken_before, meter = self._taken(), Meter(groups)
            probes.send_for(seconds - lead_seconds - TAIL_SECONDS)
            usage, taken_per_second = meter.read(), (self._taken() - taken_before) / meter.seconds

        messages = int(re.findall(r"readings: (\d+) sent", simulator.finish())[0]) + probes.sent
        sent_per_second = vehicles * seconds / max(seconds, time.perf_counter() - start)
        delays = probes.delays()
        wait_for("the nodes to take every message", lambda: self._taken() >= messages, POLL_SECONDS)
        readings = vehicles * seconds + probes.sent
        return Outcome(self._nodes, readings, sent_per_second, taken_per_second, delays, usage)

    def _taken(self) -> int:
        return sum(node.metric("source_messages_total") for node in self._nodes)

    def _start_node(self) -> Node:
        node = Node(self._plan.workspace.binary, self._folder(), self._flags)
        self._cleanup.callback(node.stop)
        return node

    def _spawn(self, *command: object) -> Server:
        process = Server(*command, folder=self._folder(), takes_input=True)
        self._cleanup.callback(process.stop)
        return process

    def _folder(self) -> Path:
        scratch = tempfile.TemporaryDirectory(dir=self._plan.workspace.folder("scratch"))
        return Path(self._cleanup.enter_context(scratch))
