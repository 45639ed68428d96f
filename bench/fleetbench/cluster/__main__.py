"""Starts the servers, runs the measures and prints the report."""

import argparse
import os
import signal
import sys

from fleetbench.cluster.measures import MEASURES
from fleetbench.cluster.namespace import helper_path
from fleetbench.cluster.plan import LIVE_SECONDS, LIVE_SECONDS_MIN, Plan
from fleetbench.cluster.services import Services
from fleetbench.cluster.stores import TEXTBOOKS
from fleetbench.errors import NotRunError
from fleetbench.options import chosen, common_parser
from fleetbench.report import Report, this_machine
from fleetbench.results import OURS
from fleetbench.systems.groundtrack import Groundtrack
from fleetbench.workspace import Workspace


def main() -> None:
    """Exit with 1 if an answer was wrong or Groundtrack failed. A missed target is no failure."""
    options = _parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for name in [name for name in os.environ if name.startswith("GROUNDTRACK_")]:
        del os.environ[name]  # it may name another cluster

    workspace = Workspace(options.binary, options.work)
    report = Report(this_machine(), options.scale, {OURS: Groundtrack.install(workspace)})
    with Services(workspace, keep=options.keep_services) as services:
        report.versions |= {book.name: f"on HBase {services.hbase_version}" for book in TEXTBOOKS}
        plan = Plan(workspace, services, options.scale, options.seconds, options.nodes)
        try:
            for name in chosen(list(MEASURES), options.only):
                report.rows += MEASURES[name].run(plan)
                report.notes.append(f"{name}: {MEASURES[name].note}")
        finally:  # an interrupted run still shows what it has
            report.publish(options.json or workspace.folder() / "cluster-results.json")
    sys.exit(report.has_failed)


def _parse() -> argparse.Namespace:
    parser = common_parser(
        "bench/cluster",
        "Runs Groundtrack on HBase and Kafka, beside the textbook design, and prints a table.",
        {"measures": list(MEASURES)},
    )
    parser.add_argument(
        "--seconds", type=int, help=f"of each live run (default: {LIVE_SECONDS}, times the scale)"
    )
    parser.add_argument("--nodes", type=int, default=2, help="in each live run (default: 2)")
    parser.add_argument(
        "--keep-services", action="store_true", help="leave HBase and Kafka up for the next run"
    )
    options = parser.parse_args()
    if options.seconds is None:
        options.seconds = max(LIVE_SECONDS_MIN, round(LIVE_SECONDS * options.scale))
    if options.seconds < LIVE_SECONDS_MIN or options.nodes < 1:
        parser.error(f"a live run needs at least {LIVE_SECONDS_MIN} seconds and one node")
    if not (helper := helper_path(options.binary)).exists():
        parser.error(f"there is no {helper}; `cargo build --workspace` makes it beside the binary")
    return options


if __name__ == "__main__":
    try:
        main()
    except NotRunError as error:
        sys.exit(str(error))
