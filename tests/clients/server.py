"""The real binary as a child process, and reading back from it through `/v1`."""

import json
import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote

DEFAULT_BINARY = Path(__file__).resolve().parents[2] / "target/release/groundtrack"
BINARY = os.environ.get("GROUNDTRACK_BINARY", DEFAULT_BINARY)
# Every flag has a variable, and the developer's own must not reach the server under test.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("GROUNDTRACK_")}
HOST = "127.0.0.1"
WAIT_SECONDS = 30


@dataclass(frozen=True)
class Server:
    """A running server, and its token if it has one."""

    port: int
    token: str | None

    @property
    def url(self) -> str:
        """Its base URL."""
        return f"http://{HOST}:{self.port}"

    def vehicles(self) -> list[str]:
        """List the ids of the vehicles that it knows."""
        return sorted(state["vehicle_id"] for state in self._get("/v1/vehicles")["vehicles"])

    def track(self, vehicle: str) -> list[dict[str, Any]]:
        """Return all of a vehicle's readings."""
        return self._get(f"/v1/vehicles/{quote(vehicle, safe='')}/track")["readings"]

    def _get(self, path: str) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with closing(HTTPConnection(HOST, self.port, timeout=WAIT_SECONDS)) as connection:
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            body = reply.read()
        assert reply.status == HTTPStatus.OK, body
        return json.loads(body)


@contextmanager
def serving(data: Path, *, with_token: bool) -> Iterator[Server]:
    """Serve a new folder on a free port, and require a clean stop."""
    token = None
    if with_token:
        create = [BINARY, "token", "create", "--data", data]
        token = subprocess.check_output(create, env=ENVIRONMENT, text=True).strip()

    serve = [BINARY, "serve", "--data", data, "--listen", f"{HOST}:0"]
    with subprocess.Popen(serve, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert select.select([process.stdout], [], [], WAIT_SECONDS)[0], "it did not start"
            first_line = process.stdout.readline()
            assert first_line.startswith(f"listening on http://{HOST}:"), first_line
            yield Server(int(first_line.rpartition(":")[2]), token)
            process.terminate()
            assert process.wait(WAIT_SECONDS) == 0
        finally:
            process.kill()
