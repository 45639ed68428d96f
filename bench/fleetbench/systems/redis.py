"""Redis: a hash for each vehicle's state and a geospatial index, with no history and no disk."""

import csv
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from typing_extensions import override

from fleetbench.answers import from_records
from fleetbench.load.timing import Timing
from fleetbench.processes import free_port, run
from fleetbench.questions import Batch, Box, Last, Question
from fleetbench.sets.bodies import as_bytes, join
from fleetbench.sets.dataset import vehicle_id
from fleetbench.systems.base import Reader
from fleetbench.systems.install import conda_program, version_in
from fleetbench.workspace import Workspace

VERSION = "8.8.0"
BOX_SCRIPT = Path(__file__).with_name("redis_box.lua")
METRES_PER_DEGREE = 111_227  # on the sphere that Redis uses
TRIAL_SECONDS = 0.1
INDEX_ERROR_M = 2  # its index rounds positions

# redis-benchmark varies a request only by putting a random number of 12 digits in place of this.
# So states and boxes are stored under such numbers.
RANDOM = "__rand_int__"
KEY_DIGITS = 12


class Redis(Reader):
    """Timed with its own redis-benchmark, over its own protocol."""

    name = "Redis"
    questions = frozenset({"last", "batch", "box"})

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return version_in(run(_program(workspace, "redis-server"), "--version"))

    @override
    def start(self) -> None:
        self._port = free_port()
        options = ["--bind", "127.0.0.1", "--port", self._port, "--save", ""]
        self.spawn(_program(self.workspace, "redis-server"), *options, port=self._port)

    @override
    def load(self) -> None:
        states = self.dataset.latest.combine_chunks().to_batches()[0]
        text = {name: states[name].cast(pa.string()) for name in self.dataset.signal_types}
        text["timestamp"] = states["timestamp"].cast(pa.int64()).cast(pa.string())
        keys = pa.array([_state_key(vehicle) for vehicle in states["vehicle_id"].to_pylist()])
        fields = [part for field in text.items() for part in field]
        self._pipe(as_bytes(join(["HSET", keys, *fields], " ")))
        position = [text["longitude"], text["latitude"]]
        self._pipe(as_bytes(join(["GEOADD positions", *position, keys], " ")))
        self._box_script = self._call("SCRIPT", "LOAD", BOX_SCRIPT.read_text())

    @override
    def answer(self, question: Question) -> pa.Table:
        match question:
            case Last(vehicle):
                found = self._states([vehicle])
            case Batch(vehicles):
                found = self._states(vehicles)
            case Box():
                self._store_boxes([question])
                found = self._call("EVALSHA", self._box_script, 0, _key("box", 0))
            case _:
                raise ValueError(f"Redis keeps no history for {question}")
        return from_records([_record(key, fields) for key, fields in found])

    @override
    def time(self, questions: Sequence[Question], clients: int, seconds: int) -> Timing:
        first = questions[0]
        depth = len(first.vehicles) if isinstance(first, Batch) else 1
        if isinstance(first, Box):
            self._store_boxes([box for box in questions if isinstance(box, Box)])
            keys, command = len(questions), ["EVALSHA", self._box_script, 0, f"box:{RANDOM}"]
        else:
            keys, command = self.dataset.shape.vehicles, ["HGETALL", f"state:{RANDOM}"]

        def ask(requests: int) -> dict[str, str]:
            options = ["-c", clients, "-P", depth, "-n", requests * depth, "-r", keys, "--csv"]
            output = self._tool("redis-benchmark", *options, *command)
            return next(csv.DictReader(output.splitlines()))

        # It runs for a count and not for a time, so short trials find the count. A trial of under
        # a millisecond reports a rate of 0.
        requests, per_second = clients, 0.0
        while not per_second or requests / per_second < TRIAL_SECONDS:
            requests *= 4
            per_second = float(ask(requests)["rps"]) / depth
        requests = math.ceil(per_second * seconds)
        result = ask(requests)
        p50_ms, p99_ms = float(result["p50_latency_ms"]), float(result["p99_latency_ms"])
        return Timing(requests, requests * depth / float(result["rps"]), p50_ms, p99_ms)

    def _states(self, vehicles: Sequence[str]) -> list[tuple[str, list[str]]]:
        return [(key, self._call("HGETALL", key)) for key in map(_state_key, vehicles)]

    def _store_boxes(self, boxes: Sequence[Box]) -> None:
        commands = []
        for number, box in enumerate(boxes):
            # A search takes a centre and metres, so it covers a little more than the box.
            width = (box.east - box.west) * math.cos(math.radians(box.south))
            size_m = [METRES_PER_DEGREE * d + INDEX_ERROR_M for d in (width, box.north - box.south)]
            centre = [(box.west + box.east) / 2, (box.south + box.north) / 2]
            values = " ".join(
                map(str, [*centre, *size_m, box.west, box.south, box.east, box.north])
            )
            commands.append(f"DEL {_key('box', number)}\nRPUSH {_key('box', number)} {values}\n")
        self._pipe("".join(commands).encode())

    def _call(self, *command: object) -> Any:
        return json.loads(self._tool("redis-cli", "-2", "--json", *command))

    def _pipe(self, commands: bytes) -> None:
        self._tool("redis-cli", "--pipe", stdin=commands)

    def _tool(self, name: str, *words: object, stdin: bytes = b"") -> str:
        program = _program(self.workspace, name)
        return run(program, "-h", "127.0.0.1", "-p", self._port, *words, stdin=stdin)


def _program(workspace: Workspace, name: str) -> Path:
    return conda_program(workspace, "redis-server", VERSION, name)


def _key(kind: str, number: int) -> str:
    return f"{kind}:{number:0{KEY_DIGITS}}"


def _state_key(vehicle: str) -> str:
    return _key("state", int(vehicle.partition("-")[2]) - 1)


def _record(key: str, fields: Sequence[str]) -> dict[str, object]:
    values = dict(zip(fields[::2], map(json.loads, fields[1::2]), strict=True))
    return values | {"vehicle_id": vehicle_id(int(key[-KEY_DIGITS:]) + 1)}
