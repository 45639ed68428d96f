"""How soon a reading is readable, from vehicles of the benchmark's own among the simulated ones.

The simulator cannot tell, since it delays some readings on purpose. Probes go to the same topic
through Kafka's console producer, each dated with the moment at which it is handed over.
"""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple, Self

import numpy as np

from fleetbench.cluster.nodes import POLL_SECONDS
from fleetbench.load import http
from fleetbench.processes import Server
from fleetbench.systems.groundtrack import Node
from fleetbench.waiting import wait_for

PRODUCER_FLAGS = ("--reader-property=parse.key=true", "--command-property=linger.ms=0")
# Enough to fall in nearly every partition.
VEHICLES = [f"PROBE-{number:02}" for number in range(64)]
# No simple part of a second, so probes meet every phase of the load and of sealing.
PERIOD_SECONDS = 0.37


class Probe(NamedTuple):
    """One reading."""

    vehicle: str
    serial: int
    sent_ms: int


def _is_in_state(node: Node, probe: Probe) -> bool:
    states = http.fetch_json(node.port, f"/v1/vehicles?ids={probe.vehicle}")["vehicles"]
    return any(state["serial"] >= probe.serial for state in states)


def _is_in_track(node: Node, probe: Probe) -> bool:
    path = f"/v1/vehicles/{probe.vehicle}/track?from={probe.sent_ms}&to={probe.sent_ms + 1}"
    return bool(http.fetch_json(node.port, path)["readings"])


VIEWS = {"live state": _is_in_state, "a track": _is_in_track}


class Probes:
    """Sends probes, while a thread for each view of each node waits for them.

    A thread takes the probes in turn, which bounds the load of asking. One that overtakes another
    is therefore noticed late, so a delay can be overstated but never understated.
    """

    def __init__(self, producer: Server, nodes: Sequence[Node]) -> None:
        self._producer, self._nodes = producer, nodes
        self._queues: list[SimpleQueue[Probe | None]] = []
        self._pool = ThreadPoolExecutor(len(VIEWS) * len(nodes))
        self.sent = 0

    def __enter__(self) -> Self:
        # A track of an unknown vehicle is an error. This also waits for producer and consumers.
        for probe in [self._send(vehicle) for vehicle in VEHICLES]:
            for node in self._nodes:
                wait_for("the first probes", partial(_is_in_state, node, probe), POLL_SECONDS)
        self._watchers = {
            view: [
                self._pool.submit(_watch, partial(shows, node), self._feed())
                for node in self._nodes
            ]
            for view, shows in VIEWS.items()
        }
        return self

    def __exit__(self, *_: object) -> None:
        for queue in self._queues:
            queue.put(None)
        self._pool.shutdown(wait=False)

    def send_for(self, seconds: float) -> None:
        """Send probes at a steady pace."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            probe = self._send(VEHICLES[self.sent % len(VEHICLES)])
            for queue in self._queues:
                queue.put(probe)
            time.sleep(min(left, PERIOD_SECONDS))

    def delays(self) -> dict[str, list[float]]:
        """After exit, return for each view the seconds until every node showed each probe."""
        return {
            view: np.max([watcher.result() for watcher in watchers], axis=0).tolist()
            for view, watchers in self._watchers.items()
        }

    def _feed(self) -> Iterable[Probe]:
        self._queues.append(SimpleQueue())
        return iter(self._queues[-1].get, None)

    def _send(self, vehicle: str) -> Probe:
        probe = Probe(vehicle, self.sent, int(time.time() * 1000))
        reading = {"vehicle_id": vehicle, "timestamp": probe.sent_ms, "serial": probe.serial}
        self._producer.send(f"{vehicle}\t{json.dumps(reading)}")
        self.sent += 1
        return probe


def _watch(shows: Callable[[Probe], bool], probes: Iterable[Probe]) -> list[float]:
    delays = []
    for probe in probes:
        wait_for(f"a reading of {probe.vehicle}", partial(shows, probe), POLL_SECONDS)
        delays.append(time.time() - probe.sent_ms / 1000)
    return delays
