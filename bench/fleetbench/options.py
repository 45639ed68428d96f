"""The command line."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fleetbench.measures import MEASURE_NAMES
from fleetbench.sets.catalog import SET_NAMES
from fleetbench.systems import SYSTEMS
from fleetbench.workspace import REPOSITORY

SYSTEM_NAMES = [system.name.lower() for system in SYSTEMS]


def parse() -> argparse.Namespace:
    """Read the options, or exit with the usage."""
    parser = common_parser(
        "bench/run",
        "Runs Groundtrack beside its peers, checks their answers and prints a table.",
        {"measures": MEASURE_NAMES, "sets": SET_NAMES},
    )
    parser.add_argument(
        "--systems",
        type=_list_of(SYSTEM_NAMES),
        default=SYSTEM_NAMES,
        metavar="NAME,...",
        help=", ".join(SYSTEM_NAMES),
    )
    parser.add_argument(
        "--sets",
        type=_absolute,
        metavar="PATH",
        help="ready-made sets: a folder for each, with readings.parquet and fleet.json",
    )
    options = parser.parse_args()
    if options.sets and not options.sets.is_dir():
        parser.error(f"{options.sets} is not a folder")
    if options.sets and options.scale != 1:
        parser.error("--scale cannot shrink the ready-made sets of --sets")
    return options


def common_parser(
    program: str, description: str, choices: Mapping[str, Sequence[str]]
) -> argparse.ArgumentParser:
    """Describe the options of every benchmark. `choices` has the names for `--only`, by kind."""
    parser = argparse.ArgumentParser(program, description=description, allow_abbrev=False)
    parser.add_argument(
        "--only",
        type=_list_of([name for names in choices.values() for name in names]),
        default=[],
        metavar="NAME,...",
        help=" and ".join(f"{kind} ({', '.join(names)})" for kind, names in choices.items()),
    )
    parser.add_argument(
        "--scale", type=_scale, default=1, help="shrink the sets; 0.01 gives a smoke run"
    )
    for flag, default, purpose in [
        ("--binary", "target/release/groundtrack", "the binary to measure; it is then not built"),
        ("--work", "target/bench", "the folder for sets, peers and their data"),
        ("--json", None, "the file for the results (default: one in the work folder)"),
    ]:
        default_path = REPOSITORY / default if default else None
        parser.add_argument(
            flag, type=_absolute, default=default_path, metavar="PATH", help=purpose
        )
    return parser


def chosen(names: Sequence[str], only: Sequence[str]) -> list[str]:
    """Keep the names that `--only` lists, or all if it lists none of them."""
    return [name for name in names if name in only] or list(names)


def _list_of(known: Sequence[str]) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        names = text.lower().split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
        return names

    return split


def _scale(text: str) -> float:
    if not 0 < (scale := float(text)) <= 1:
        raise argparse.ArgumentTypeError("the scale must be above 0 and at most 1")
    return scale


def _absolute(text: str) -> Path:
    return Path(text).resolve()
