"""Installs the systems, runs the measures and prints the report."""

import shutil
import signal
import sys
from collections.abc import Iterable

from fleetbench.errors import NotRunError
from fleetbench.measures import MEASURE_NAMES, schedule
from fleetbench.options import chosen, parse
from fleetbench.plan import Plan
from fleetbench.report import Report, this_machine
from fleetbench.results import OURS
from fleetbench.sets.catalog import SET_NAMES, Catalog
from fleetbench.systems import SYSTEMS
from fleetbench.systems.base import System
from fleetbench.workspace import Workspace, progress


def main() -> None:
    """Exit with 1 if an answer was wrong or Groundtrack failed. A missed target is no failure."""
    options = parse()
    if not shutil.which("wrk"):
        sys.exit("the benchmark needs wrk; on Debian, run: apt-get install wrk")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped

    workspace = Workspace(options.binary, options.work)
    catalog = Catalog(workspace, options.scale, options.sets)
    sets = [name for name in chosen(SET_NAMES, options.only) if catalog.has(name)]
    jobs = list(schedule(chosen(MEASURE_NAMES, options.only), sets))
    if not jobs:
        sys.exit("none of those measures runs on those sets")

    report = Report(this_machine(), options.scale)
    wanted = [system for system in SYSTEMS if system.name.lower() in options.systems]
    plan = Plan(workspace, _install(wanted, workspace, report), options.scale)
    try:
        for measure, set_name in jobs:
            report.rows += measure(plan, catalog.get(set_name))
    finally:  # an interrupted run still shows what it has
        report.publish(options.json or workspace.folder() / "results.json")
    sys.exit(report.has_failed)


def _install(
    systems: Iterable[type[System]], workspace: Workspace, report: Report
) -> list[type[System]]:
    installed = []
    for system in systems:
        progress(f"preparing {system.name}")
        try:
            report.versions[system.name] = system.install(workspace)
            installed.append(system)
        except NotRunError as error:
            if system.name == OURS:
                sys.exit(str(error))
            report.not_installed[system.name] = str(error)
    return installed


if __name__ == "__main__":
    main()
