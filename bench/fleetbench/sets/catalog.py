"""The sets by name."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from fleetbench.sets import austin
from fleetbench.sets.dataset import READINGS_FILE, Dataset, is_set
from fleetbench.sets.generator import Recipe, generate
from fleetbench.sets.sensors import engine_bus, sparse_bus
from fleetbench.workspace import Workspace, progress

RECIPES = {
    "fleet": Recipe(vehicles=4000, seconds=3600),
    "late": Recipe(vehicles=4000, seconds=3600, late_share=0.1),
    "million": Recipe(vehicles=1_000_000, seconds=10),
    "wide": Recipe(vehicles=4000, seconds=600, sensors=engine_bus),
    "month": Recipe(vehicles=20, seconds=30 * 86_400),
    "sparse": Recipe(vehicles=4000, seconds=240, sensors=sparse_bus),
    "busy": Recipe(vehicles=8, seconds=7200, hertz=100),
}
SET_NAMES = [*RECIPES, "austin"]


@dataclass(frozen=True)
class Catalog:
    """Finds a set, or makes it on first use and keeps it."""

    workspace: Workspace
    scale: float
    ready_made: Path | None

    def has(self, name: str) -> bool:
        """Say whether a set can be had here."""
        return name in RECIPES or bool(austin.files())

    def get(self, name: str) -> Dataset:
        """Return a ready-made set if there is one, or else our own."""
        if name not in RECIPES:
            folder = self.workspace.folder("sets", name)
            if not is_set(folder):
                austin.convert(austin.files(), folder)
            return Dataset(name, folder, folder, austin.files())

        if self.ready_made and is_set(folder := self.ready_made / name):
            # Bodies made from one file must not be taken for those of another.
            identity = f"{folder} {(folder / READINGS_FILE).stat().st_mtime_ns}"
            cache = self.workspace.folder("sets", f"{name}-{zlib.crc32(identity.encode()):08x}")
            return Dataset(name, folder, cache)

        if self.ready_made:
            progress(f"{self.ready_made} has no whole set named {name}; using a generated one")
        return self.generated(name, RECIPES[name])

    def generated(self, name: str, recipe: Recipe) -> Dataset:
        """Return the set that a recipe gives at this scale."""
        recipe = recipe.scaled(self.scale)
        folder = self.workspace.folder("sets", f"{name}-{recipe.vehicles}x{recipe.seconds}")
        if not is_set(folder):
            progress(f"generating {name}")
            generate(recipe, folder)
        return Dataset(name, folder, folder)
