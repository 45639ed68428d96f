"""Writes a seeded fleet's readings, in order of arrival."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from fleetbench.sets.chance import Chance
from fleetbench.sets.dataset import TIME, Shape, save, vehicle_id
from fleetbench.sets.driving import Traffic
from fleetbench.sets.sensors import Sensors, Signal, tracker

SEED = 1
START_MS = 1_696_118_400_000  # 2023-10-01T00:00:00Z
BLOCK_ROWS = 100_000
POOL_SIZE = 1 << 22


@dataclass(frozen=True)
class Recipe:
    """What a generated set holds."""

    vehicles: int
    seconds: int
    sensors: Sensors = tracker
    hertz: int = 1
    late_share: float = 0
    """The share of readings that arrive late, by up to the length of the set."""

    def scaled(self, scale: float) -> "Recipe":
        """Shrink the history, or the fleet if the history is only a few seconds."""
        if self.seconds < 60:
            return replace(self, vehicles=math.ceil(self.vehicles * scale))
        return replace(self, seconds=math.ceil(self.seconds * scale))


def generate(recipe: Recipe, folder: Path) -> None:
    """Write a set into `folder`. The same recipe always gives the same readings."""
    blocks = _simulate(recipe)
    first = next(blocks)
    decimals = {name: signal.decimals for name, signal in first.signals.items()}
    tables: Iterable[pa.Table] = (block.table() for block in chain([first], blocks))
    if recipe.late_share:
        tables = _delay(pa.concat_tables(tables).combine_chunks(), recipe)
    rows = recipe.vehicles * recipe.seconds * recipe.hertz
    save(folder, tables, Shape(rows, recipe.vehicles, recipe.seconds, START_MS, decimals))


@dataclass(frozen=True)
class _Block:
    ids: pa.Array
    times: pa.Array
    signals: dict[str, Signal]

    def table(self) -> pa.Table:
        columns = {"vehicle_id": self.ids, "timestamp": self.times}
        for name, (values, decimals) in self.signals.items():
            # Adding zero turns -0.0, which no sensor reports, into 0.0.
            column = pa.array(values.round(decimals).ravel() + 0.0, from_pandas=True)
            columns[name] = column if decimals else column.cast(pa.int32())
        return pa.table(columns)


def _simulate(recipe: Recipe) -> Iterator[_Block]:
    rng = np.random.default_rng(SEED)
    pool = rng.random(POOL_SIZE)
    clock_start_seconds = rng.integers(0, 10**9, recipe.vehicles)
    traffic = Traffic(rng, recipe.vehicles, 1 / recipe.hertz)

    # Vehicles report one after another through each tick, in an order unrelated to their ids.
    tick_ms = 1000 // recipe.hertz
    ids = [vehicle_id(number) for number in rng.permutation(recipe.vehicles) + 1]
    first_ms = START_MS + np.arange(recipe.vehicles) * tick_ms // recipe.vehicles

    all_ticks = np.arange(recipe.seconds * recipe.hertz)[:, None]
    block_ticks = math.ceil(BLOCK_ROWS / recipe.vehicles)
    for first in range(0, len(all_ticks), block_ticks):
        ticks = all_ticks[first : first + block_ticks]
        chance = Chance(rng, pool, clock_start_seconds + ticks / recipe.hertz)
        times = pa.array((first_ms + ticks * tick_ms).ravel(), TIME)
        signals = recipe.sensors(chance, traffic.advance(chance))
        yield _Block(pa.array(ids * len(ticks)), times, signals)


def _delay(table: pa.Table, recipe: Recipe) -> Iterator[pa.Table]:
    rng = np.random.default_rng(SEED + 1)
    arrival_ms = table["timestamp"].to_numpy().astype(np.int64)
    late = rng.random(len(table)) < recipe.late_share
    arrival_ms[late] += rng.integers(1000, recipe.seconds * 1000, late.sum(), endpoint=True)
    order = arrival_ms.argsort(kind="stable")
    for first in range(0, len(order), BLOCK_ROWS):
        yield table.take(order[first : first + BLOCK_ROWS])
