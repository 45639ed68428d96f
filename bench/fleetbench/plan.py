"""What to run, and for how long."""

from dataclasses import dataclass

from fleetbench.systems.base import System
from fleetbench.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    """What every measure is given."""

    workspace: Workspace
    systems: list[type[System]]
    """Those that were chosen and could be installed."""
    scale: float

    @property
    def is_smoke_run(self) -> bool:
        """Whether the sets are shrunk, in which case warm-ups and repeats are left out."""
        return self.scale < 1

    def seconds(self, at_full_scale: int) -> int:
        """Scale the length of a timed run. wrk takes only whole seconds."""
        return max(1, round(at_full_scale * self.scale))
