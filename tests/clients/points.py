"""Points to write, in the form that the InfluxDB clients share, and what must come back."""

import re
from datetime import datetime
from typing import Any

from server import Server

Point = dict[str, Any]

VEHICLE = "bus 7,north=east"  # has each character that a tag must escape
START_NS = 1_696_118_400_123_456_789
UNIT_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

EVERY_KIND_OF_VALUE = {
    "longitude": 116.312345,
    "latitude": -39.912345,
    "whole": 63.0,
    "tiny": 1e-7,
    "huge": 1.7976931348623157e308,
    "long_fraction": 0.1 + 0.2,
    "beyond_a_float": 2**53 + 1,
    "lowest": -(2**63),
    "door_open": True,
    "belted": False,
    "note": 'said "stop", a=b, C:\\depot\\ 北京',
    "odd key,a=b": 1,
}
SEVERAL_LINES = {"note": 'first "line"\nsecond line\r\n'}


def point(fields: dict[str, Any], time: int = START_NS, **tags: str) -> Point:
    """Make a point of the test vehicle."""
    tags = {"vehicle_id": VEHICLE, **tags}
    return {"measurement": "engine data", "tags": tags, "fields": fields, "time": time}


def drive(count: int) -> list[Point]:
    """Make points that are a nanosecond apart."""
    return [point({"speed": index / 10}, START_NS + index) for index in range(count)]


GOOD_POINTS = [point({"speed": 1.5}), point({"speed": 2.5}, START_NS + 2)]
SECOND_IS_BAD = [
    GOOD_POINTS[0],
    point({"longitude": 13.4, "latitude": 95.0}, START_NS + 1),
    GOOD_POINTS[1],
]


def assert_stored(server: Server, points: list[Point], unit: str = "ns") -> None:
    """Require the test vehicle's track to be exactly these points."""
    written = [
        {"timestamp": p["time"] * UNIT_NS[unit], "measurement": p["measurement"]}
        | p["tags"]
        | p["fields"]
        for p in points
    ]
    read = [
        {"vehicle_id": VEHICLE} | reading | {"timestamp": epoch_ns(reading["timestamp"])}
        for reading in server.track(VEHICLE)
    ]
    assert list(map(_strict, read)) == list(map(_strict, written))


def epoch_ns(rfc_3339: str) -> int:
    """Parse a time in UTC without rounding it to microseconds, as `datetime` would."""
    parts = re.fullmatch(r"(.{19})(?:\.(\d{1,9}))?Z", rfc_3339)
    assert parts, rfc_3339
    seconds = int(datetime.fromisoformat(f"{parts[1]}Z").timestamp())
    return seconds * 10**9 + int((parts[2] or "").ljust(9, "0"))


def _strict(reading: dict[str, Any]) -> dict[str, Any]:
    """Keep booleans apart from numbers, since Python has `True == 1`."""
    return {key: (value,) if isinstance(value, bool) else value for key, value in reading.items()}
