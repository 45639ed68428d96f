"""The `influxdb` package, for InfluxDB 1.x."""

from http import HTTPStatus

import pytest
from influxdb import InfluxDBClient
from influxdb.exceptions import InfluxDBClientError

from points import (
    EVERY_KIND_OF_VALUE,
    GOOD_POINTS,
    SECOND_IS_BAD,
    START_NS,
    UNIT_NS,
    assert_stored,
    drive,
    point,
)
from server import HOST, Server


def connect(server: Server, **options: object) -> InfluxDBClient:
    # The token is the password. Without one, the client still sends its default, root:root.
    credentials = {"password": server.token} if server.token else {}
    return InfluxDBClient(HOST, server.port, database="fleet", **credentials | options)


@pytest.mark.parametrize("gzip", [False, True])
def test_a_whole_session_works(server: Server, gzip: bool) -> None:
    points = [point(EVERY_KIND_OF_VALUE, depot="south side")]
    with connect(server, gzip=gzip) as client:
        assert client.ping()
        client.create_database("fleet")
        client.write_points(points, retention_policy="autogen", consistency="all")
    assert_stored(server, points)


@pytest.mark.parametrize(
    ("precision", "unit"), [("s", "s"), ("ms", "ms"), ("u", "us"), ("n", "ns")]
)
def test_each_precision_is_kept(server: Server, precision: str, unit: str) -> None:
    points = [point({"speed": 1.5}, START_NS // UNIT_NS[unit])]
    with connect(server) as client:
        client.write_points(points, time_precision=precision)
    assert_stored(server, points, unit)


def test_batches_all_arrive(server: Server) -> None:
    with connect(server) as client:
        client.write_points(drive(250), batch_size=100)
    assert_stored(server, drive(250))


def test_a_bad_line_raises_and_the_rest_are_stored(server: Server) -> None:
    with connect(server) as client, pytest.raises(InfluxDBClientError, match="latitude") as raised:
        client.write_points(SECOND_IS_BAD)
    assert raised.value.code == HTTPStatus.BAD_REQUEST
    assert_stored(server, GOOD_POINTS)


def test_a_wrong_token_stores_nothing(guarded_server: Server) -> None:
    client = connect(guarded_server, password="wrong")
    with client, pytest.raises(InfluxDBClientError) as raised:
        client.write_points(GOOD_POINTS)
    assert raised.value.code == HTTPStatus.UNAUTHORIZED
    assert guarded_server.vehicles() == []
