"""Seeded random processes, evaluated for a block of ticks and vehicles at a time."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Chance:
    """Randomness for one block. Each array has a row for a tick and a column for a vehicle.

    Slow processes are looked up in `pool` by each vehicle's own clock, so they carry on from
    block to block without state. The clocks are far apart, which makes the vehicles independent.
    """

    rng: np.random.Generator
    pool: Floats
    clock_seconds: Floats

    def elapsed(self, cycle_seconds: float) -> Floats:
        """Return the seconds since the current cycle began."""
        return self.clock_seconds % cycle_seconds

    def per_cycle(self, name: str, cycle_seconds: float, low: float, high: float) -> Floats:
        """Return a uniform value that holds for one cycle."""
        return low + (high - low) * self._look_up(name, self._cycle(cycle_seconds))

    def drift(
        self, name: str, cycle_seconds: float, low: float, high: float, ease_seconds: float = 0
    ) -> Floats:
        """Ease to a new uniform value in each cycle, over `ease_seconds` or else all of it."""
        cycle = self._cycle(cycle_seconds)
        part = np.minimum(self.elapsed(cycle_seconds) / (ease_seconds or cycle_seconds), 1)
        weight = part**2 * (3 - 2 * part)
        before, after = self._look_up(name, cycle), self._look_up(name, cycle + 1)
        level: Floats = (1 - weight) * before + weight * after
        return low + (high - low) * level

    def noise(self, deviation: float) -> Floats:
        """Return white Gaussian noise."""
        return self.rng.normal(0, deviation, self.clock_seconds.shape)

    def _cycle(self, cycle_seconds: float) -> Integers:
        return (self.clock_seconds / cycle_seconds).astype(np.int64)

    def _look_up(self, name: str, cycle: Integers) -> Floats:
        return self.pool[(cycle + zlib.crc32(name.encode())) % len(self.pool)]
