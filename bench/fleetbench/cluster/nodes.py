"""What the benchmark asks of the nodes of a cluster."""

import json
from collections.abc import Sequence

from fleetbench.errors import WrongAnswerError
from fleetbench.load import http
from fleetbench.systems.groundtrack import Node
from fleetbench.waiting import last_change, wait_for

# Slow enough to take little from the cores that are being measured.
POLL_SECONDS = 0.05
# A node seals, and measures its lag, once a second.
SEALING_QUIET_SECONDS = 2.5
UPKEEP_SECONDS_MAX = 3600


def wait_until_balanced(nodes: Sequence[Node]) -> None:
    """Wait until each node owns its share of the log's partitions."""
    partitions = nodes[0].metric("partitions")

    def is_balanced() -> bool:
        owned = [node.metric("partitions_owned") for node in nodes]
        return sum(owned) == partitions and max(owned) - min(owned) <= 1

    wait_for("the nodes to share the partitions", is_balanced, POLL_SECONDS)


def end_of_sealing(node: Node) -> float:
    """Wait until HBase has all of a Kafka log, and return the time of the last seal."""

    def last_seal_if_done() -> float | None:
        last = last_change(lambda: node.metric("seals_total"), SEALING_QUIET_SECONDS, POLL_SECONDS)
        is_behind = node.metric('lag_records{reader="seal"}') or node.metric("recent_bytes")
        return None if is_behind else last

    return wait_for("the log to be sealed", last_seal_if_done)


def compact(node: Node) -> None:
    """Seal and merge everything, and have HBase compact the tables."""
    http.fetch(node.port, "/v1/compact", "POST", UPKEEP_SECONDS_MAX)


def check_count(node: Node, readings: int) -> None:
    """Read all of a compacted store, and require that many readings and no damage."""
    found = json.loads(http.fetch(node.port, "/v1/check", "POST", UPKEEP_SECONDS_MAX))
    if found["problems"]:
        raise WrongAnswerError(f"the store is damaged: {found['problems'][0]}")
    if found["rows"] != readings:
        raise WrongAnswerError(f"it holds {found['rows']:,} readings, not {readings:,}")
