"""Where the benchmark finds things and keeps them."""

import sys
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Workspace:
    """The binary under test, and a folder for all that the benchmark writes."""

    binary: Path
    root: Path

    def folder(self, *parts: str) -> Path:
        """Return a folder below the root, creating it if need be."""
        path = self.root.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path


def progress(message: str) -> None:
    """Print to standard error, which leaves standard output to the report."""
    print(message, file=sys.stderr, flush=True)
