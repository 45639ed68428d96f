"""The command line of `services/run`."""

import argparse
import signal
import sys

from loopback import commands, hbase, kafka, ports
from loopback.errors import ServiceError
from loopback.system import Sizes

DESCRIPTION = f"""\
Run real servers on {ports.HOST}. Needs Linux, Java 17 and Maven.

  eval "$(services/run start)"

SERVICES_DIR holds the jars, data and logs (default: target/services).
SERVICES_PORT is the first of 200 ports (default: {ports.BASE_DEFAULT}).
"""


def parser() -> argparse.ArgumentParser:
    """Describe the commands. Each sets `run` to a function of the parsed arguments."""
    root = argparse.ArgumentParser(
        "services/run",
        description=DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return subparsers.add_parser(name, help=summary, description=summary)

    start = add("start", "start or resume whatever is not running, and print the addresses")
    start.add_argument(
        "systems",
        nargs="*",
        metavar="SYSTEM",
        help=f"default: {' '.join(commands.STARTED_BY_DEFAULT)}",
    )
    start.add_argument(
        "--brokers",
        type=int,
        choices=kafka.BROKERS,
        help=f"each size has its own data (default: as running, or {kafka.BROKERS_DEFAULT})",
    )
    start.add_argument(
        "--region-servers",
        type=int,
        choices=hbase.REGION_SERVERS,
        metavar="N",
        help=f"stops any others (default: {hbase.REGION_SERVERS_DEFAULT}, or more if running)",
    )
    start.set_defaults(run=lambda a: commands.start(a.systems, Sizes(a.brokers, a.region_servers)))

    stop = add("stop", "stop systems or single servers")
    stop.add_argument("names", nargs="*", metavar="NAME", help="default: everything")
    stop.add_argument("--wipe", action="store_true", help="stop at once and delete the data")
    stop.set_defaults(run=lambda a: commands.stop(a.names, wipe=a.wipe))

    status = add("status", "list the servers, with their pids and memory")
    status.add_argument("--json", action="store_true", help="each live server's pid and port")
    status.set_defaults(run=lambda a: commands.status_json() if a.json else commands.status())

    kill = add("kill", "crash a server with SIGKILL")
    kill.add_argument("name", metavar="NAME", help="such as regionserver1 or broker2")
    kill.set_defaults(run=lambda a: commands.kill(a.name))

    pause = add("pause", "freeze the region servers or the brokers with SIGSTOP")
    pause.add_argument("system", choices=commands.SYSTEMS)
    pause.set_defaults(run=lambda a: commands.pause(a.system))

    resume = add("resume", "undo a pause")
    resume.add_argument("system", choices=commands.SYSTEMS)
    resume.set_defaults(run=lambda a: commands.resume(a.system))

    tool = add("kafka", "run one of Kafka's own tools against the brokers")
    tool.add_argument("tool", choices=kafka.TOOLS)
    tool.add_argument("arguments", nargs=argparse.REMAINDER)
    tool.set_defaults(run=lambda a: commands.kafka_tool(a.tool, a.arguments))
    return root


def main() -> None:
    """Run one command."""
    # Ctrl-C need not wait for the threads: the next command goes on from what is on disk.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = parser().parse_args()
    try:
        arguments.run(arguments)
    except (ServiceError, OSError) as error:
        sys.exit(f"services/run: {error}")


if __name__ == "__main__":
    main()
