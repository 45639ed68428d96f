"""The `influxdb-client` package, for InfluxDB 2.x."""

from dataclasses import replace
from http import HTTPStatus

import pytest
from influxdb_client import InfluxDBClient, WriteOptions
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from points import (
    EVERY_KIND_OF_VALUE,
    GOOD_POINTS,
    SECOND_IS_BAD,
    SEVERAL_LINES,
    START_NS,
    UNIT_NS,
    Point,
    assert_stored,
    drive,
    point,
)
from server import Server


def connect(server: Server, *, gzip: bool = False) -> InfluxDBClient:
    return InfluxDBClient(server.url, token=server.token, org="depot", enable_gzip=gzip)


def write(server: Server, points: list[Point], unit: str = "ns", *, gzip: bool = False) -> None:
    with connect(server, gzip=gzip) as client:
        client.write_api(SYNCHRONOUS).write("fleet", record=points, write_precision=unit)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # `health` is old, but still in use
def test_the_server_reports_that_it_is_up(server: Server) -> None:
    with connect(server) as client:
        assert client.ping()
        assert client.version() != "unknown"
        assert client.health().status == "pass"


@pytest.mark.parametrize("gzip", [False, True])
def test_every_value_reads_back(server: Server, gzip: bool) -> None:
    points = [point(EVERY_KIND_OF_VALUE, depot="south\\side"), point(SEVERAL_LINES, START_NS + 1)]
    write(server, points, gzip=gzip)
    assert_stored(server, points)


def test_an_unsigned_integer_reads_back(server: Server) -> None:
    points = [point({"pulses": 2**64 - 1}) | {"field_types": {"pulses": "uint"}}]
    write(server, points)
    assert_stored(server, points)


@pytest.mark.parametrize("unit", UNIT_NS)
def test_each_precision_is_kept(server: Server, unit: str) -> None:
    points = [point({"speed": 1.5}, START_NS // UNIT_NS[unit])]
    write(server, points, unit)
    assert_stored(server, points, unit)


def test_background_batches_all_arrive(server: Server) -> None:
    with connect(server) as client, client.write_api(WriteOptions(batch_size=100)) as batches:
        batches.write("fleet", record=drive(250))
    assert_stored(server, drive(250))


def test_a_bad_line_raises_and_the_rest_are_stored(server: Server) -> None:
    with pytest.raises(ApiException) as raised:
        write(server, SECOND_IS_BAD)
    assert raised.value.status == HTTPStatus.BAD_REQUEST
    assert "latitude" in raised.value.message
    assert_stored(server, GOOD_POINTS)


@pytest.mark.parametrize("token", [None, "wrong"])
def test_a_missing_or_wrong_token_stores_nothing(guarded_server: Server, token: str | None) -> None:
    with pytest.raises(ApiException) as raised:
        write(replace(guarded_server, token=token), GOOD_POINTS)
    assert raised.value.status == HTTPStatus.UNAUTHORIZED
    assert guarded_server.vehicles() == []
