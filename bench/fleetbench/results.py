"""Figures, and how they stand against their targets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fleetbench.errors import NotRunError, WrongAnswerError
from fleetbench.systems.groundtrack import Groundtrack
from fleetbench.workspace import progress

OURS = Groundtrack.name


@dataclass(frozen=True)
class AtLeast:
    """A floor on Groundtrack's figure."""

    value: float


@dataclass(frozen=True)
class AtMost:
    """A ceiling on Groundtrack's figure."""

    value: float


@dataclass(frozen=True)
class TimesBestPeer:
    """A floor on how many times better than the best peer Groundtrack is."""

    value: float


Target = AtLeast | AtMost | TimesBestPeer


@dataclass(frozen=True)
class Figure:
    """One system's result."""

    value: float
    share_of_set: float = 1
    """Below 1 if time ran out before the whole set was sent."""


@dataclass
class Row:
    """One quantity, for each system that it was measured on."""

    title: str
    unit: str
    target: Target | None = None
    less_is_better: bool = False
    figures: dict[str, Figure] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)

    def record(self, system: str, value: float, share_of_set: float = 1) -> None:
        """Note a run's result. Of several runs, the best counts."""
        progress(f"{self.title}: {system} {value:,.2f} {self.unit}")
        known = self.figures.get(system)
        if known is None or self._merit(value) > self._merit(known.value):
            self.figures[system] = Figure(float(value), share_of_set)

    @property
    def best_peer(self) -> str | None:
        """The peer with the best figure."""
        peers = [system for system in self.figures if system != OURS]
        return max(peers, key=lambda peer: self._merit(self.figures[peer].value), default=None)

    @property
    def ratio(self) -> float | None:
        """How many times better than the best peer Groundtrack is."""
        if OURS not in self.figures or self.best_peer is None:
            return None
        ours, theirs = self.figures[OURS].value, self.figures[self.best_peer].value
        return theirs / ours if self.less_is_better else ours / theirs

    @property
    def is_met(self) -> bool | None:
        """Whether the target is met, if there is one and the figures that it needs."""
        match self.target:
            case AtLeast(floor) if OURS in self.figures:
                return self.figures[OURS].value >= floor
            case AtMost(ceiling) if OURS in self.figures:
                return self.figures[OURS].value <= ceiling
            case TimesBestPeer(floor) if self.ratio is not None:
                return self.ratio >= floor
        return None

    @property
    def fails_the_run(self) -> bool:
        """Whether any answer was wrong, or Groundtrack itself could not be measured."""
        return bool(self.wrong) or OURS in self.not_run

    def _merit(self, value: float) -> float:
        return -value if self.less_is_better else value


def ours(title: str, value: float, unit: str, target: Target | None = None) -> Row:
    """Make the row of a figure that only Groundtrack has, from one run."""
    row = Row(title, unit, target)
    row.record(OURS, value)
    return row


@contextmanager
def attempt(system: str, *rows: Row) -> Iterator[None]:
    """Note a system's failure on the rows that it spoils, and let the benchmark go on."""
    try:
        yield
    except WrongAnswerError as error:
        progress(f"{system} gave a wrong answer: {error}")
        for row in rows:
            row.wrong[system] = str(error)
            row.figures.pop(system, None)
    except NotRunError as error:
        progress(f"{system} was not run: {error}")
        for row in rows:
            row.not_run[system] = str(error)
