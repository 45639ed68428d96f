"""HBase in distributed mode: a master and region servers, over HDFS and ZooKeeper."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from loopback import files, hdfs, zookeeper
from loopback.java import HEAVY, LIGHT, Jvm
from loopback.ports import HOST, Port
from loopback.server import Server
from loopback.system import Sizes, System

REGION_SERVERS = range(1, 10)
REGION_SERVERS_DEFAULT = 2

MASTER = "org.apache.hadoop.hbase.master.HMaster"
REGION_SERVER = "org.apache.hadoop.hbase.regionserver.HRegionServer"

# HBase reaches into these parts of the JDK, mostly for memory off the heap.
OPENED_PACKAGES = (
    *("java.io", "java.lang", "java.lang.reflect", "java.nio", "java.util"),
    *("java.util.concurrent", "jdk.internal.misc", "jdk.internal.ref", "sun.nio.ch"),
)
JVM_FLAGS = (
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
)
LOGGING = {
    "log4j.rootLogger": "INFO,console",
    "log4j.appender.console": "org.apache.log4j.ConsoleAppender",
    "log4j.appender.console.layout": "org.apache.log4j.PatternLayout",
    "log4j.appender.console.layout.ConversionPattern": "%d %-5p %c{1} %m%n",
    "log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit": "WARN",
}


class HBase(System):
    """The servers `zookeeper`, `namenode`, `datanode`, `master` and `regionserverN`."""

    name = "hbase"
    worker_prefix = "regionserver"

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._jvm = Jvm(self.home, JVM_FLAGS)
        self._master = self.server("master")

    def start(self, sizes: Sizes) -> dict[str, str]:
        """Start the layers from the bottom up, and stop any region servers past the count."""
        count = sizes.region_servers or max([REGION_SERVERS_DEFAULT, *self.workers()])
        numbers = range(1, count + 1)
        self._jvm.install()
        files.write_properties(self.conf / "log4j.properties", LOGGING)
        zookeeper.launch(self, self._jvm)
        hdfs.launch(self, self._jvm)
        zookeeper.wait(self)
        hdfs.wait(self)

        self._configure(count)
        self._master.ensure(Port.MASTER.of(), self._prepare_master)
        for number in numbers:
            prepare = partial(self._prepare_region_server, number)
            self.worker(number).ensure(Port.REGION_SERVER.of(number), prepare)
        self._master.wait_for("Registered as active master")
        for number in numbers:
            self.worker(number).wait_for("Serving as")
        self._master.wait_for("Master has completed initialization")
        self.stop([server for number, server in self.workers().items() if number > count])

        addresses = [Port.MASTER.address(), *map(Port.REGION_SERVER.address, numbers)]
        return {
            "GROUNDTRACK_HBASE": ",".join(addresses),
            "WEBHDFS_URL": f"http://{Port.WEBHDFS.address()}",
        }

    def stop(self, servers: Sequence[Server], *, gracefully: bool = True) -> None:
        """Stop the layers from the top down."""
        # A live master would hand each closing server's regions to the next one to close.
        for layer in (("master",), (self.worker_prefix,), ("datanode", "namenode", "zookeeper")):
            in_layer = [server for server in servers if server.name.startswith(layer)]
            super().stop(in_layer, gracefully=gracefully)

    def kill(self, server: Server) -> None:
        """Crash a server. A region server's regions start to move at once."""
        record = server.running()
        super().kill(server)
        if record and server in self.workers().values():
            self._declare_dead(record.port)

    def _prepare_master(self) -> list[str]:
        # The znode of a crashed master would keep this one on standby until its session expired.
        with zookeeper.connect(Port.ZOOKEEPER.of()) as session:
            session.delete("/hbase/master")
        return self._jvm.command([*LIGHT, "-Xmx512m"], MASTER, "start")

    def _prepare_region_server(self, number: int) -> list[str]:
        port = Port.REGION_SERVER.of(number)
        self._declare_dead(port)  # Its forerunner may have crashed by itself.
        setting = f"-Dhbase.regionserver.port={port}"
        return self._jvm.command([*HEAVY, "-Xmx2g"], REGION_SERVER, setting, "start")

    def _declare_dead(self, port: int) -> None:
        """Delete a dead region server's znode, as `hbase-daemon.sh` does after a crash.

        The master then recovers its regions without waiting for the long session to expire.
        """
        if not (record := self.server("zookeeper").running()):
            return
        with zookeeper.connect(record.port) as session:
            for name in session.children("/hbase/rs"):
                if name.startswith(f"{HOST},{port},"):
                    session.delete(f"/hbase/rs/{name}")

    def _configure(self, region_servers: int) -> None:
        settings = {
            "hbase.cluster.distributed": "true",
            "hbase.rootdir": f"{hdfs.url()}/hbase",
            "hbase.tmp.dir": self.data / "tmp",
            "hbase.zookeeper.quorum": HOST,
            "hbase.zookeeper.property.clientPort": Port.ZOOKEEPER.of(),
            "zookeeper.session.timeout": zookeeper.SESSION_MS,
            "hbase.master.port": Port.MASTER.of(),
            "hbase.master.ipc.address": HOST,
            "hbase.regionserver.ipc.address": HOST,
            # A region server aborts if the master knows it by another name, such as localhost.
            "hbase.master.hostname": HOST,
            "hbase.unsafe.regionserver.hostname": HOST,
            # No web pages.
            "hbase.master.info.port": -1,
            "hbase.regionserver.info.port": -1,
            # The master assigns regions as soon as all have reported, and no sooner.
            "hbase.master.wait.on.regionservers.mintostart": region_servers,
            "hbase.master.wait.on.regionservers.maxtostart": region_servers,
            "hbase.regionserver.handler.count": 8,
            # In milliseconds. The defaults add several seconds to each recovery.
            "hbase.regionserver.msginterval": 1000,
            "hbase.lease.recovery.first.pause": 1000,
            # Files that a compaction has replaced leave their table's folder in 1 s, not 2 minutes.
            "hbase.hfile.compaction.discharger.interval": 1000,
            # HDFS has one DataNode, so rolling the log would not find it more replicas.
            "hbase.regionserver.hlog.tolerable.lowreplication": 1,
        }
        files.write_hadoop_xml(self.conf / "hbase-site.xml", settings)
