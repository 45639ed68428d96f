"""InfluxDB 1.x."""

from pathlib import Path
from urllib.parse import urlencode

from typing_extensions import override

from fleetbench.load import http
from fleetbench.processes import free_port, run
from fleetbench.systems.base import HttpWriter
from fleetbench.systems.install import debian_program, version_in
from fleetbench.workspace import Workspace

# Usage reports are off under both names: Debian's build and the makers' spell the switch
# differently. The default limits on series and on the cache would refuse the larger sets.
CONF = """\
reporting-disabled = true
reporting-enabled = false
bind-address = "127.0.0.1:{backup_port}"

[http]
bind-address = "127.0.0.1:{port}"
log-enabled = false

[monitor]
store-enabled = false

[meta]
dir = "{folder}/meta"

[data]
dir = "{folder}/data"
wal-dir = "{folder}/wal"
max-series-per-database = 0
max-values-per-tag = 0
cache-max-memory-size = "4g"
"""


class InfluxDb(HttpWriter):
    """A write is synced and readable by the time it is acknowledged."""

    name = "InfluxDB"
    is_slow = True
    write_path = "/write?db=fleet&precision=ms"

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        return version_in(run(_program(workspace), "version"))

    @override
    def start(self) -> None:
        self.port = free_port()
        conf = self.folder / "influxdb.conf"
        conf.write_text(CONF.format(port=self.port, backup_port=free_port(), folder=self.folder))
        self.spawn(_program(self.workspace), "run", "-config", conf, port=self.port)

    @override
    def prepare_to_write(self) -> None:
        http.fetch(self.port, _path("create database fleet"), "POST")

    @override
    def count_rows(self) -> int:
        reply = http.fetch_json(self.port, _path("select count(longitude) from readings"))
        return int(reply["results"][0]["series"][0]["values"][0][1])


def _path(statement: str) -> str:
    return f"/query?{urlencode({'db': 'fleet', 'q': statement})}"


def _program(workspace: Workspace) -> Path:
    return debian_program(workspace, "influxdb", "influxd")
