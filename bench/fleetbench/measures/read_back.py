"""Reading a sample back from a store, so that no figure rests on lost or altered data."""

import random
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fleetbench.answers import ORDER, check
from fleetbench.questions import Batch, Track, some_vehicles
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.groundtrack import Groundtrack

SAMPLE_VEHICLES_MAX = 20
SAMPLE_ROWS = 100_000


class HasTracks(Protocol):
    """A store that can give a vehicle's readings back."""

    def answer(self, question: Track) -> pa.Table:
        """Return them in time order."""


class Sample:
    """All the readings of a few vehicles."""

    def __init__(self, dataset: Dataset) -> None:
        self._shape = shape = dataset.shape
        count = min(SAMPLE_VEHICLES_MAX, max(1, SAMPLE_ROWS * shape.vehicles // shape.rows))
        self._vehicles = some_vehicles(shape, count, random.Random(dataset.name))
        self._readings = dataset.select(pc.field("vehicle_id").isin(self._vehicles)).sort_by(ORDER)

    def check_tracks(self, store: HasTracks) -> None:
        """Require every reading, in a store that may also hold later ones."""
        for vehicle in self._vehicles:
            answer = store.answer(Track(vehicle, self._shape.start_ms, self._shape.end_ms))
            right = self._readings.filter(pc.field("vehicle_id") == vehicle)
            check(f"the track of {vehicle}", answer, right)

    def check_states(self, store: Groundtrack) -> None:
        """Require the newest value of each signal."""
        names = self._readings.column_names[1:]
        groups = self._readings.group_by("vehicle_id", use_threads=False)
        newest = groups.aggregate([(name, "last") for name in names])  # skips absent values
        right = newest.rename_columns({f"{name}_last": name for name in names})
        check("states", store.answer(Batch(self._vehicles)), right)
