"""What to run on, and for how long."""

import math
from dataclasses import dataclass, replace

from fleetbench.cluster.services import Services
from fleetbench.sets.catalog import RECIPES, Catalog
from fleetbench.sets.dataset import Dataset
from fleetbench.workspace import Workspace

LIVE_SECONDS = 600
LIVE_SECONDS_MIN = 4


@dataclass(frozen=True)
class Plan:
    """What every measure is given."""

    workspace: Workspace
    services: Services
    scale: float
    live_seconds: int
    live_nodes: int

    @property
    def is_smoke_run(self) -> bool:
        """Whether the sets are shrunk, in which case warm-ups and repeats are left out."""
        return self.scale < 1

    def dataset(self, name: str, *, vehicles: int = 0, seconds: int = 0) -> Dataset:
        """Return one of the generated sets, or its like with fewer vehicles or seconds."""
        whole = RECIPES[name]
        part = replace(whole, vehicles=vehicles or whole.vehicles, seconds=seconds or whole.seconds)
        return Catalog(self.workspace, self.scale, None).generated(name, part)

    def vehicles(self, at_full_scale: int) -> int:
        """Scale the size of a live fleet."""
        return math.ceil(at_full_scale * self.scale)
