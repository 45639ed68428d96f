"""VictoriaMetrics, through its line protocol route."""

import time
from pathlib import Path
from urllib.parse import urlencode

from typing_extensions import override

from fleetbench.load import http
from fleetbench.processes import free_port, run
from fleetbench.systems.base import HttpWriter
from fleetbench.systems.install import debian_program, version_in
from fleetbench.workspace import Workspace

PACKAGE = "victoria-metrics"
FLUSH_SECONDS = 1
OPTIONS = [
    "-retentionPeriod=100y",  # by default it drops what is older than a month, as the sets are
    "-search.maxUniqueTimeseries=2000000",  # to count the rows of a million vehicles
]


class VictoriaMetrics(HttpWriter):
    """Keeps a series for each signal of each vehicle, and does not sync before it acknowledges."""

    name = "VictoriaMetrics"
    is_slow = True

    @classmethod
    @override
    def install(cls, workspace: Workspace) -> str:
        banner = run(_program(workspace), "--version").strip()
        # Debian's build prints no version, but its package is named for one.
        packages = workspace.folder("peers", PACKAGE).glob("*.deb")
        return version_in(banner or " ".join(path.name for path in packages))

    @override
    def start(self) -> None:
        self.port = free_port()
        places = [f"-httpListenAddr=127.0.0.1:{self.port}", f"-storageDataPath={self.folder}/data"]
        self.spawn(_program(self.workspace), *places, *OPTIONS, port=self.port)

    @override
    def wait_until_readable(self, rows: int) -> None:
        http.fetch(self.port, "/internal/force_flush")

    @override
    def count_rows(self) -> int:
        # A forced flush does not wait for a periodic one that is under way.
        time.sleep(FLUSH_SECONDS)
        query = {
            "query": "sum(count_over_time(readings_longitude[2d]))",
            "time": self.dataset.shape.start_ms // 1000 + 86_400,
        }
        reply = http.fetch_json(self.port, f"/api/v1/query?{urlencode(query)}")
        return sum(int(sample["value"][1]) for sample in reply["data"]["result"])


def _program(workspace: Workspace) -> Path:
    return debian_program(workspace, PACKAGE, "victoria-metrics")
