"""The speed of each question, once its answer has been checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fleetbench.answers import check
from fleetbench.load.timing import Timing
from fleetbench.plan import Plan
from fleetbench.questions import BATCH_STATES, right_answer, variants
from fleetbench.results import OURS, AtLeast, Row, Target, TimesBestPeer, attempt
from fleetbench.sets.dataset import Dataset
from fleetbench.systems.base import Reader
from fleetbench.systems.groundtrack import Groundtrack

CLIENTS = 8


@dataclass(frozen=True)
class Method:
    """Where a question is asked, how it is timed, and its target."""

    sets: tuple[str, ...]
    target: Target
    unit: str = "requests/s"
    figure: Callable[[Timing], float] = lambda timing: timing.per_second
    clients: int = CLIENTS
    seconds: int = 3
    checked_variants: int = 3


QUESTIONS = {
    "last": Method(("fleet", "million"), AtLeast(100_000)),
    "batch": Method(
        ("fleet",), TimesBestPeer(2), "states/s", lambda timing: timing.per_second * BATCH_STATES
    ),
    "box": Method(("fleet", "million"), TimesBestPeer(5)),
    "hour": Method(("fleet", "month"), TimesBestPeer(4)),
    "export": Method(
        ("month",),
        TimesBestPeer(2),
        unit="s",
        figure=lambda timing: timing.p50_ms / 1000,
        clients=1,
        seconds=7,
        checked_variants=1,
    ),
}


class _Trial:
    """One question about one set: its variants, their right answers and its row."""

    def __init__(self, name: str, plan: Plan, dataset: Dataset) -> None:
        self.name, self._plan, self._method = name, plan, QUESTIONS[name]
        unit, target = self._method.unit, self._method.target
        self.row = Row(f"{name}, {dataset.name}", unit, target, less_is_better=unit == "s")
        self._variants = variants(name, dataset.shape)
        checked = self._variants[: self._method.checked_variants]
        self._right = {question: right_answer(question, dataset) for question in checked}

    def run(self, reader: Reader, row: Row) -> None:
        plan, method = self._plan, self._method
        with attempt(reader.name, row):
            for question, right in self._right.items():
                check(self.name, reader.answer(question), right)
            # For the lone client's long requests, the check was the warm-up.
            if method.clients > 1 and not plan.is_smoke_run:
                reader.time(self._variants, method.clients, reader.warm_up_requests_seconds)
            timing = reader.time(self._variants, method.clients, plan.seconds(method.seconds))
            row.record(reader.name, method.figure(timing))


def measure(names: Sequence[str], plan: Plan, dataset: Dataset) -> list[Row]:
    """Load the set into each system in turn, and ask it the questions that it can answer."""
    trials = [_Trial(name, plan, dataset) for name in names]
    hour = next((trial for trial in trials if trial.name == "hour"), None)
    unmerged = Row(f"hour before compact, {dataset.name}", "requests/s", QUESTIONS["hour"].target)

    for system in (system for system in plan.systems if issubclass(system, Reader)):
        its_trials = [trial for trial in trials if trial.name in system.questions]
        if not its_trials:
            continue
        rows = [trial.row for trial in its_trials]
        with attempt(system.name, *rows), system(plan.workspace, dataset) as reader:
            if hour and isinstance(reader, Groundtrack):
                reader.ingest()
                hour.run(reader, unmerged)
                reader.compact()
            else:
                reader.load()
            for trial in its_trials:
                trial.run(reader, trial.row)

    rows = [trial.row for trial in trials]
    if hour and Groundtrack in plan.systems:
        # It stands against the same figures of the peers, which are fully merged.
        unmerged.figures |= {peer: f for peer, f in hour.row.figures.items() if peer != OURS}
        rows.append(unmerged)
    return rows
