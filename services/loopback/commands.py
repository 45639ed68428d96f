"""What each command does, across the systems."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from loopback.errors import ServiceError
from loopback.hbase import HBase
from loopback.kafka import Kafka
from loopback.server import Server
from loopback.system import Sizes, System

ROOT = Path(
    os.environ.get("SERVICES_DIR") or Path(__file__).resolve().parents[2] / "target" / "services"
).resolve()
SYSTEMS: dict[str, System] = {system.name: system for system in (HBase(ROOT), Kafka(ROOT))}
STARTED_BY_DEFAULT = ("hbase", "kafka")


def start(names: Sequence[str], sizes: Sizes) -> None:
    """Make systems usable, side by side, and print their addresses as shell commands."""

    def start_one(system: System) -> dict[str, str]:
        with system.lock():
            system.resume()  # A test that failed during a pause must not hang the next one.
            return system.start(sizes)

    systems = [_system(name) for name in dict.fromkeys(names or STARTED_BY_DEFAULT)]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(start_one, systems))
    for variables in results:
        for name, value in variables.items():
            print(f"export {name}={value}")


def stop(names: Sequence[str], *, wipe: bool) -> None:
    """Stop whole systems or single servers, side by side."""
    names = names or list(SYSTEMS)
    if wipe and (single := [name for name in names if name not in SYSTEMS]):
        raise ServiceError(f"--wipe takes whole systems ({', '.join(SYSTEMS)}), not {single[0]}")
    concerned = {SYSTEMS.get(name) or _server(name)[0] for name in names}

    def stop_one(system: System) -> None:
        with system.lock():
            if wipe:
                system.wipe()
            else:
                whole = system.name in names
                system.stop([each for each in system.servers() if whole or each.name in names])

    with ThreadPoolExecutor() as pool:
        list(pool.map(stop_one, concerned))


def status() -> None:
    """Print a line for each server that was started and not stopped."""
    for _, server in _servers().values():
        if record := server.running():
            process = record.process
            print(
                f"{server.name:<14} {'paused' if process.is_paused() else 'running':<8}"
                f"pid {process.pid:<8}port {record.port:<6}{process.resident_bytes() >> 20:>5} MiB"
            )
        else:
            print(f"{server.name:<14} dead    see {server.log}")


def status_json() -> None:
    """Print the pid and port of each live server, by name."""
    live = {
        name: {"pid": record.process.pid, "port": record.port}
        for name, (_, server) in _servers().items()
        if (record := server.running())
    }
    print(json.dumps(live))


def kill(name: str) -> None:
    """Crash one server."""
    system, server = _server(name)
    with system.lock():
        system.kill(server)


def pause(name: str) -> None:
    """Freeze a system's workers."""
    system = _system(name)
    with system.lock():
        system.pause()


def resume(name: str) -> None:
    """Let a paused system go on."""
    system = _system(name)
    with system.lock():
        system.resume()


def kafka_tool(tool: str, arguments: Sequence[str]) -> None:
    """Become one of Kafka's tools, which then has our streams, signals and exit status."""
    command = Kafka(ROOT).tool_command(tool, arguments)
    os.execv(command[0], command)


def _system(name: str) -> System:
    if name not in SYSTEMS:
        raise ServiceError(f"there is no system {name!r}; use {', '.join(SYSTEMS)}")
    return SYSTEMS[name]


def _servers() -> dict[str, tuple[System, Server]]:
    return {each.name: (system, each) for system in SYSTEMS.values() for each in system.servers()}


def _server(name: str) -> tuple[System, Server]:
    servers = _servers()
    if name not in servers:
        raise ServiceError(
            f"no server {name!r} is started; started: {', '.join(servers) or 'none'}"
        )
    return servers[name]
