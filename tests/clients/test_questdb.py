"""The `questdb` package, sending line protocol over HTTP."""

import time
from dataclasses import replace

import pytest
from questdb import (
    QuestDBError,
    QuestDBErrorCode,
    Sender,
    ServerTimestamp,
    TimestampMicros,
    TimestampNanos,
)

from points import (
    EVERY_KIND_OF_VALUE,
    GOOD_POINTS,
    SECOND_IS_BAD,
    SEVERAL_LINES,
    START_NS,
    VEHICLE,
    Point,
    assert_stored,
    drive,
    epoch_ns,
    point,
)
from server import HOST, Server


def connect(server: Server, settings: str = "") -> Sender:
    token = f"token={server.token};" if server.token else ""
    return Sender.from_conf(f"http::addr={HOST}:{server.port};{token}{settings}")


def write(server: Server, points: list[Point], settings: str = "") -> None:
    with connect(server, settings) as sender:
        for p in points:
            at = TimestampNanos(p["time"])
            sender.row(p["measurement"], symbols=p["tags"], columns=p["fields"], at=at)


def test_every_value_reads_back(server: Server) -> None:
    # The client itself refuses a comma in a column's name.
    fields = {name: value for name, value in EVERY_KIND_OF_VALUE.items() if "," not in name}
    points = [point(fields, depot="south\\side\nbay 2"), point(SEVERAL_LINES, START_NS + 1)]
    write(server, points)
    assert_stored(server, points)


def test_a_timestamp_column_keeps_its_time(server: Server) -> None:
    serviced_us = START_NS // 1000
    write(server, [point({"serviced": TimestampMicros(serviced_us)})])
    (reading,) = server.track(VEHICLE)
    value = reading["serviced"]
    assert (epoch_ns(value) // 1000 if isinstance(value, str) else value) == serviced_us


def test_a_row_with_no_time_gets_the_time_of_arrival(server: Server) -> None:
    before_ns = time.time_ns() // 10**9 * 10**9  # the server may keep a coarser clock
    with connect(server) as sender:
        sender.row(
            "engine", symbols={"vehicle_id": VEHICLE}, columns={"rpm": 800}, at=ServerTimestamp
        )
    (reading,) = server.track(VEHICLE)
    assert before_ns <= epoch_ns(reading["timestamp"]) <= time.time_ns()


def test_automatic_flushes_all_arrive(server: Server) -> None:
    write(server, drive(250), "auto_flush_rows=100;")
    assert_stored(server, drive(250))


def test_the_token_also_serves_as_a_password(guarded_server: Server) -> None:
    settings = f"username=depot;password={guarded_server.token};"
    write(replace(guarded_server, token=None), GOOD_POINTS, settings)
    assert_stored(guarded_server, GOOD_POINTS)


def test_a_bad_line_raises_and_the_rest_are_stored(server: Server) -> None:
    with pytest.raises(QuestDBError, match="latitude"):
        write(server, SECOND_IS_BAD, "auto_flush=off;")
    assert_stored(server, GOOD_POINTS)


def test_a_wrong_token_stores_nothing(guarded_server: Server) -> None:
    with pytest.raises(QuestDBError) as raised:
        write(replace(guarded_server, token="wrong"), GOOD_POINTS)
    assert raised.value.code == QuestDBErrorCode.AuthError
    assert guarded_server.vehicles() == []
