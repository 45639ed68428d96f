"""HTTP to a server on loopback: single requests, and streams of bodies."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

from fleetbench.errors import NotRunError
from fleetbench.load.threads import share_out
from fleetbench.sets.bodies import Body, Format
from fleetbench.waiting import WAIT_SECONDS_MAX, wait_for

CONNECTIONS = 4


def fetch(
    port: int, path: str, method: str = "GET", seconds_max: float = WAIT_SECONDS_MAX
) -> bytes:
    """Return the body of a successful reply."""
    with _connect(port, seconds_max) as connection:
        connection.request(method, path)
        return _body(connection.getresponse())


def fetch_json(port: int, path: str) -> Any:
    """Return a successful reply, decoded."""
    return json.loads(fetch(port, path))


def metric(port: int, prefix: str) -> int:
    """Sum the Prometheus samples whose lines start with `prefix`."""
    lines = fetch(port, "/metrics").decode().splitlines()
    return round(sum(float(line.split()[-1]) for line in lines if line.startswith(prefix)))


def post_all(port: int, path: str, form: Format, bodies: Iterable[Body]) -> int:
    """Post bodies in order on several connections, and return how many were acknowledged."""

    def post_share(share: Iterator[Body]) -> None:
        with _connect(port) as connection:
            for body in share:
                wait_for("an end to overload", partial(_post, connection, path, form, body))

    return share_out(bodies, post_share, CONNECTIONS)


def _post(connection: HTTPConnection, path: str, form: Format, body: Body) -> bool:
    """Return false if the server asks for the body to be sent again."""
    size = body.stat().st_size if isinstance(body, Path) else len(body)
    headers = {"Content-Type": form.value, "Content-Length": str(size)}
    connection.request("POST", path, headers=headers)
    if isinstance(body, Path):
        with body.open("rb") as file:
            connection.sock.sendfile(file)
    else:
        connection.send(body)
    reply = connection.getresponse()
    if reply.status == HTTPStatus.SERVICE_UNAVAILABLE:
        reply.read()
        return False
    _body(reply)
    return True


@contextmanager
def _connect(port: int, seconds_max: float = WAIT_SECONDS_MAX) -> Iterator[HTTPConnection]:
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=seconds_max)) as connection:
            yield connection
    except (OSError, HTTPException) as error:
        raise NotRunError(f"the connection failed: {error!r}") from error


def _body(reply: HTTPResponse) -> bytes:
    body = reply.read()
    if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise NotRunError(f"status {reply.status}: {body[:300].decode(errors='replace')}")
    return body
