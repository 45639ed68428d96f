"""The `influxdb3-python` package, on both of its write routes."""

from dataclasses import replace
from http import HTTPStatus

import pytest
from influxdb_client_3 import InfluxDBClient3
from influxdb_client_3.exceptions import InfluxDBError, InfluxDBPartialWriteError

from points import (
    EVERY_KIND_OF_VALUE,
    GOOD_POINTS,
    SECOND_IS_BAD,
    SEVERAL_LINES,
    START_NS,
    UNIT_NS,
    assert_stored,
    point,
)
from server import Server

on_both_routes = pytest.mark.parametrize("route", ["v2", "v3"])


def connect(server: Server, route: str, **options: object) -> InfluxDBClient3:
    token = server.token or ""  # the client requires one, and sends it even when empty
    use_v2 = route == "v2"
    return InfluxDBClient3(
        host=server.url, token=token, database="fleet", write_use_v2_api=use_v2, **options
    )


def test_the_server_reports_a_version(server: Server) -> None:
    with connect(server, "v3") as client:
        assert client.get_server_version()


@on_both_routes
@pytest.mark.parametrize("gzip", [False, True])
def test_every_value_reads_back(server: Server, route: str, gzip: bool) -> None:
    points = [point(EVERY_KIND_OF_VALUE, depot="south side"), point(SEVERAL_LINES, START_NS + 1)]
    with connect(server, route, enable_gzip=gzip) as client:
        client.write(points)
    assert_stored(server, points)


@on_both_routes
@pytest.mark.parametrize("unit", UNIT_NS)
def test_each_precision_is_kept(server: Server, route: str, unit: str) -> None:
    points = [point({"speed": 1.5}, START_NS // UNIT_NS[unit])]
    with connect(server, route) as client:
        client.write(points, write_precision=unit)
    assert_stored(server, points, unit)


def test_a_write_that_waives_the_sync_is_stored(server: Server) -> None:
    with connect(server, "v3", write_no_sync=True) as client:
        client.write(GOOD_POINTS)
    assert_stored(server, GOOD_POINTS)


def test_a_bad_line_on_v2_raises_and_the_rest_are_stored(server: Server) -> None:
    with connect(server, "v2") as client, pytest.raises(InfluxDBError) as raised:
        client.write(SECOND_IS_BAD)
    assert "latitude" in raised.value.message
    assert_stored(server, GOOD_POINTS)


def test_a_bad_line_on_v3_is_named_and_the_rest_are_stored(server: Server) -> None:
    with connect(server, "v3") as client, pytest.raises(InfluxDBPartialWriteError) as raised:
        client.write(SECOND_IS_BAD)
    (refused,) = raised.value.line_errors
    assert refused.line_number == 2
    assert "latitude" in refused.error_message
    assert_stored(server, GOOD_POINTS)


@on_both_routes
def test_a_wrong_token_stores_nothing(guarded_server: Server, route: str) -> None:
    client = connect(replace(guarded_server, token="wrong"), route)
    with client, pytest.raises(InfluxDBError) as raised:
        client.write(GOOD_POINTS)
    assert raised.value.response.status == HTTPStatus.UNAUTHORIZED
    assert guarded_server.vehicles() == []
