"""One run's tables and topics."""

import json
import secrets
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Self

from fleetbench.cluster.plan import Plan
from fleetbench.processes import run
from fleetbench.waiting import wait_for

TABLES_FOLDER = PurePath("/hbase/data/default")
POLL_SECONDS = 0.5


def helper_path(binary: Path) -> Path:
    """Return where `crates/baseline` is built, given where the product is."""
    return binary.with_name("groundtrack-baseline")


class Namespace:
    """A new name on the services. On exit, whatever was made under it is deleted."""

    def __init__(self, plan: Plan, brokers: int = 0) -> None:
        self._plan = plan
        self.name = f"bench_{secrets.token_hex(4)}"
        self.flags = [f"--namespace={self.name}", f"--hbase={plan.services.hbase}"]
        if brokers:
            self.flags.append(f"--kafka={plan.services.kafka(brokers)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.helper("delete")

    def helper(self, *words: object) -> Any:
        """Run a command of `crates/baseline` here, and return its result."""
        return json.loads(run(helper_path(self._plan.workspace.binary), *self.flags, *words))

    def bytes_at_rest(self) -> int:
        """Flush and major-compact its tables, and return what they then take in HDFS."""
        return sum(
            wait_for(f"{table} to be compacted", partial(self._bytes_if_tidy, table), POLL_SECONDS)
            for table in self.helper("compact")
        )

    def _bytes_if_tidy(self, table: str) -> int | None:
        """Return nothing while a family has a second file: one being written, or one replaced."""
        folder = TABLES_FOLDER / table
        lengths = dict(self._plan.services.files(folder))
        regions_and_families = {(p.relative_to(folder).parts[0], p.parent.name) for p in lengths}
        return sum(lengths.values()) if len(regions_and_families) == len(lengths) else None
