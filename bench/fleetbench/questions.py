"""The questions, their seeded arguments and their right answers."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from fleetbench.sets.dataset import TIME, Dataset, Shape, vehicle_id
from fleetbench.sets.driving import LATITUDE, LONGITUDE, Axis

VARIANTS = 2000
BATCH_STATES = 32
HOUR_MS = 3_600_000


@dataclass(frozen=True)
class Last:
    """One vehicle's state."""

    vehicle: str


@dataclass(frozen=True)
class Batch:
    """Several vehicles' states."""

    vehicles: tuple[str, ...]


@dataclass(frozen=True)
class Box:
    """The states of the vehicles in an area."""

    west: float
    south: float
    east: float
    north: float


@dataclass(frozen=True)
class Track:
    """One vehicle's readings from `start_ms` until just before `end_ms`."""

    vehicle: str
    start_ms: int
    end_ms: int


Question = Last | Batch | Box | Track


def variants(name: str, shape: Shape) -> list[Question]:
    """Return many forms of one question, the same for every system, so that no reply is reused."""
    rng = random.Random(name)
    return [_draw(name, shape, rng) for _ in range(VARIANTS)]


def some_vehicles(shape: Shape, count: int, rng: random.Random) -> tuple[str, ...]:
    """Pick up to `count` different vehicles."""
    numbers = rng.sample(range(1, shape.vehicles + 1), min(count, shape.vehicles))
    return tuple(map(vehicle_id, numbers))


def right_answer(question: Question, dataset: Dataset) -> pa.Table:
    """Answer from the set itself, by brute force."""
    vehicle, time = pc.field("vehicle_id"), pc.field("timestamp")
    match question:
        case Last():
            return dataset.latest.filter(vehicle == question.vehicle)
        case Batch():
            return dataset.latest.filter(vehicle.isin(question.vehicles))
        case Box(west, south, east, north):
            x, y = pc.field("longitude"), pc.field("latitude")
            return dataset.latest.filter((x >= west) & (x <= east) & (y >= south) & (y <= north))
        case Track():
            start, end = pa.scalar(question.start_ms, TIME), pa.scalar(question.end_ms, TIME)
            return dataset.select((vehicle == question.vehicle) & (time >= start) & (time < end))


def format_time(epoch_ms: int, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    """Print a whole second in UTC, as RFC 3339 by default."""
    return datetime.fromtimestamp(epoch_ms // 1000, UTC).strftime(pattern)


def _draw(name: str, shape: Shape, rng: random.Random) -> Question:
    (vehicle,) = some_vehicles(shape, 1, rng)
    match name:
        case "last":
            return Last(vehicle)
        case "batch":
            return Batch(some_vehicles(shape, BATCH_STATES, rng))
        case "box":
            (west, east), (south, north) = _tenth(LONGITUDE, rng), _tenth(LATITUDE, rng)
            return Box(west, south, east, north)
        case "hour":
            start_ms = rng.randrange(shape.start_ms, shape.end_ms, HOUR_MS)
            return Track(vehicle, start_ms, start_ms + HOUR_MS)
        case "export":
            return Track(vehicle, shape.start_ms, shape.end_ms)
    raise ValueError(f"no question is named {name}")


def _tenth(axis: Axis, rng: random.Random) -> tuple[float, float]:
    # Positions have six decimals. A seventh keeps them off the edges, where systems may differ.
    low = round(axis.low + rng.uniform(0, 0.9) * axis.span, 6) + 5e-7
    return round(low, 7), round(low + axis.span / 10, 7)
