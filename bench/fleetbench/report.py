"""The results as Markdown for people, and as JSON for programs."""

import json
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fleetbench.results import OURS, AtLeast, AtMost, Row, Target, TimesBestPeer


@dataclass
class Report:
    """All that one run of the benchmark found."""

    machine: str
    scale: float
    versions: dict[str, str] = field(default_factory=dict)
    not_installed: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader must know to judge the figures."""

    @property
    def has_failed(self) -> bool:
        """Whether an answer was wrong or Groundtrack failed. A missed target is no failure."""
        return any(row.fails_the_run for row in self.rows)

    def publish(self, json_path: Path) -> None:
        """Print the Markdown, and keep the JSON."""
        print(self.as_markdown())
        json_path.write_text(self.as_json())

    def as_json(self) -> str:
        """Return every figure, with each row's verdict."""
        rows = [
            asdict(row)
            | {"target": _target(row.target), "best_peer": row.best_peer}
            | {"ratio": row.ratio, "met": row.is_met}
            for row in self.rows
        ]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2)

    def as_markdown(self) -> str:
        """Return the verdicts, then every peer's figures, then what went wrong."""
        versions = ", ".join(f"{system} {version}" for system, version in self.versions.items())
        sections = [f"{self.machine}. {versions}."]
        if self.scale != 1:
            sections.append(f"Scale {self.scale:g}: the targets apply only to the full sets.")
        header = ["Figure", "Unit", OURS, "Best peer", "Ratio", "Target", "Met"]
        sections.append(_table(header, map(_verdict, self.rows)))
        if peers := [system for system in self.versions if system != OURS]:
            lines = [[row.title, *(_cell(row, peer) for peer in peers)] for row in self.rows]
            sections.append(_table(["Figure", *peers], (line for line in lines if any(line[1:]))))
        sections.append("\n".join(f"- {remark}" for remark in [*self.notes, *self._problems()]))
        return "\n\n".join(filter(None, sections))

    def _problems(self) -> Iterable[str]:
        for system, cause in self.not_installed.items():
            yield f"{system} was not run: {cause}"
        for row in self.rows:
            for system, cause in row.not_run.items():
                yield f"{row.title}: {system} was not run: {cause}"
            for system, cause in row.wrong.items():
                yield f"{row.title}: **{system} gave a wrong answer**: {cause}"


def this_machine() -> str:
    """Describe the cores and the memory that the benchmark has."""
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({platform.machine()}), {memory_gib:.0f} GiB"


def _verdict(row: Row) -> list[str]:
    return [
        row.title,
        row.unit,
        _cell(row, OURS),
        f"{row.best_peer} {_cell(row, row.best_peer)}" if row.best_peer else "",
        f"{row.ratio:.2f}x" if row.ratio else "",
        _target(row.target),
        {True: "yes", False: "**no**", None: ""}[row.is_met],
    ]


def _cell(row: Row, system: str) -> str:
    if system in row.wrong:
        return "**wrong**"
    if figure := row.figures.get(system):
        part = f" (first {figure.share_of_set:.0%})" if figure.share_of_set < 1 else ""
        return _number(figure.value) + part
    return "not run" if system in row.not_run else ""


def _target(target: Target | None) -> str:
    match target:
        case AtLeast(floor):
            return f"≥ {_number(floor)}"
        case AtMost(ceiling):
            return f"≤ {_number(ceiling)}"
        case TimesBestPeer(floor):
            return f"≥ {floor:g}x"
        case None:
            return ""


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines]
    )
