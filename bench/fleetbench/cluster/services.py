"""The benchmark's own HBase and Kafka, apart from those that the tests use."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import PurePath
from typing import Self

from fleetbench.load import http
from fleetbench.processes import run
from fleetbench.workspace import REPOSITORY, Workspace, progress

PORT = 23000
TESTS_FOLDER = REPOSITORY / "target/services"


class Services:
    """HBase runs from entry, and Kafka from its first use. Exit wipes both, unless told to keep."""

    hbase: str
    """The addresses for `--hbase`."""

    def __init__(self, workspace: Workspace, *, keep: bool) -> None:
        self._folder, self._keep = workspace.folder("services"), keep
        settings = [f"SERVICES_DIR={self._folder}", f"SERVICES_PORT={PORT}"]
        self.command = ["env", *settings, str(REPOSITORY / "services/run")]

    def __enter__(self) -> Self:
        for jars in TESTS_FOLDER.glob("*/lib"):
            if not (own := self._folder / jars.relative_to(TESTS_FOLDER)).exists():
                shutil.copytree(jars, own)
        progress("starting HBase")
        try:
            variables = self._start("hbase")
        except BaseException:
            self.__exit__()
            raise
        self.hbase = variables["GROUNDTRACK_HBASE"]
        self._webhdfs_port = int(variables["WEBHDFS_URL"].rpartition(":")[2])
        return self

    def __exit__(self, *_: object) -> None:
        if not self._keep:
            run(*self.command, "stop", "--wipe")

    @property
    def hbase_version(self) -> str:
        """The version in the name of its jar."""
        jar = next(self._folder.glob("hbase/lib/hbase-server-*.jar"))
        return jar.stem.split("-")[2]

    def kafka(self, brokers: int) -> str:
        """Run that many brokers, and return the addresses for `--kafka`."""
        if sum(name.startswith("broker") for name in self.pids()) != brokers:
            run(*self.command, "stop", "--wipe", "kafka")  # frees the other size's disk
        return self._start("kafka", f"--brokers={brokers}")["GROUNDTRACK_KAFKA"]

    def pids(self) -> dict[str, int]:
        """Return the process of each live server, by name."""
        servers = json.loads(run(*self.command, "status", "--json"))
        return {name: server["pid"] for name, server in servers.items()}

    def files(self, folder: PurePath) -> Iterator[tuple[PurePath, int]]:
        """Yield every file below a folder of HDFS, with its length."""
        listing = http.fetch_json(self._webhdfs_port, f"/webhdfs/v1{folder}?op=LISTSTATUS")
        for entry in listing["FileStatuses"]["FileStatus"]:
            path = folder / entry["pathSuffix"]
            yield from (
                self.files(path) if entry["type"] == "DIRECTORY" else [(path, entry["length"])]
            )

    def _start(self, *words: str) -> dict[str, str]:
        return dict(re.findall(r"export (\w+)=(.*)", run(*self.command, "start", *words)))
