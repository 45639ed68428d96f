"""How vehicles move: cruising, stops, turns and parking in one city."""

from dataclasses import dataclass

import numpy as np

from fleetbench.sets.chance import Chance, Floats


@dataclass(frozen=True)
class Axis:
    """The city's extent in longitude or in latitude."""

    low: float
    span: float
    metres_per_degree: float

    def degrees(self, metres: Floats) -> Floats:
        """Place a distance along the axis in the city, turning back at each edge."""
        return self.low + np.abs((metres / self.metres_per_degree) % (2 * self.span) - self.span)


LONGITUDE = Axis(low=116.0, span=0.6, metres_per_degree=85_300)
LATITUDE = Axis(low=39.7, span=0.4, metres_per_degree=111_200)

STOP_CYCLE_SECONDS = 120
PARKING_CYCLE_SECONDS = 7200


@dataclass(frozen=True)
class Motion:
    """The true motion in one block, before any sensor sees it."""

    speed_mps: Floats
    heading_radians: Floats
    east_m: Floats
    north_m: Floats
    odometer_m: Floats
    engine_on: Floats
    seconds_since_start: Floats
    """Since the engine was started. Negative from the beginning of a cycle until then."""


class Traffic:
    """A fleet's positions and odometers, which carry over from block to block."""

    def __init__(self, rng: np.random.Generator, vehicles: int, tick_seconds: float) -> None:
        self._tick_seconds = tick_seconds
        starts_max = [2 * axis.span * axis.metres_per_degree for axis in (LONGITUDE, LATITUDE)]
        self._travelled_m = np.array([rng.uniform(0, m, vehicles) for m in (*starts_max, 2e8)])

    def advance(self, chance: Chance) -> Motion:
        """Drive through the next block."""
        # The engine is off for a quarter of the time: from the cycle's 60th second, for a minute
        # and up to an hour more.
        elapsed = chance.elapsed(PARKING_CYCLE_SECONDS)
        since_start = elapsed - chance.per_cycle("parking", PARKING_CYCLE_SECONDS, 120, 3720)
        from_parking = np.maximum(60 - elapsed, since_start)

        cruise = chance.drift("road", 150, 7, 25) + chance.drift("traffic", 9, 0, 1.5)
        limits = [cruise, _limit_near_stops(chance), 1.3 * (from_parking - 10)]
        speed = np.maximum(np.minimum.reduce(limits), 0)
        heading = chance.drift("turn", 200, 0, 2 * np.pi, 25) + chance.drift("bend", 30, 0, 0.4)

        velocities = np.array([speed * np.sin(heading), speed * np.cos(heading), speed])
        travelled = self._travelled_m[:, None] + velocities.cumsum(axis=1) * self._tick_seconds
        self._travelled_m = travelled[:, -1]
        east, north, odometer = travelled
        engine_on = np.where(from_parking > 0, 1.0, 0.0)
        return Motion(speed, heading, east, north, odometer, engine_on, since_start)


def _limit_near_stops(chance: Chance) -> Floats:
    """Return the top speed that braking for a stop, or pulling away from it, allows."""

    def choose(name: str, low: float = 0, high: float = 1) -> Floats:
        return chance.per_cycle(name, STOP_CYCLE_SECONDS, low, high)

    elapsed = chance.elapsed(STOP_CYCLE_SECONDS)
    braking_mps2 = np.where(choose("harsh") < 0.02, 5, choose("braking", 1.2, 2.4))
    arriving = braking_mps2 * (30 - elapsed)
    leaving = choose("acceleration", 1, 2) * (elapsed - choose("departure", 35, 75))
    return np.where(choose("stop") < 0.6, np.maximum(arriving, leaving), np.inf)
