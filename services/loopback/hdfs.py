"""The HDFS under HBase: one NameNode, which also serves WebHDFS, and one DataNode."""

from loopback import files
from loopback.java import LIGHT, Jvm
from loopback.ports import HOST, Port
from loopback.system import System

NAMENODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATANODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"


def url() -> str:
    """Return the root of the file system."""
    return f"hdfs://{Port.NAMENODE.address()}"


def launch(system: System, jvm: Jvm) -> None:
    """Launch the two servers as `system`'s, unless they run."""

    def prepare_namenode() -> list[str]:
        _configure(system)
        if not (system.data / "hdfs/dfs/name/current/VERSION").exists():
            jvm.run_step("format", jvm.command(LIGHT, NAMENODE, "-format", "-force"))
        return jvm.command([*LIGHT, "-Xmx256m"], NAMENODE)

    def prepare_datanode() -> list[str]:
        # Every byte passes through it, so it keeps the optimising compiler.
        return jvm.command(["-XX:+UseSerialGC", "-Xms32m", "-Xmx256m"], DATANODE)

    system.server("namenode").ensure(Port.NAMENODE.of(), prepare_namenode)
    system.server("datanode").ensure(Port.DATANODE.of(), prepare_datanode)


def wait(system: System) -> None:
    """Wait until files can be written."""
    system.server("namenode").wait_for("RPC up at")
    system.server("datanode").wait_for("successfully registered with NN")
    system.server("namenode").wait_for("Leaving safe mode")


def _configure(system: System) -> None:
    # The web servers insist on these folders, which Hadoop's Maven jars do not have.
    for name in ("hdfs", "datanode", "static"):
        (system.conf / "webapps" / name).mkdir(parents=True, exist_ok=True)
    core = {
        "fs.defaultFS": url(),
        "hadoop.tmp.dir": system.data / "hdfs",
        # The default is in the user's home. With no such file, Hadoop makes up a secret.
        "hadoop.http.authentication.signature.secret.file": system.conf / "absent",
    }
    hdfs = {
        "dfs.namenode.http-address": Port.WEBHDFS.address(),
        "dfs.datanode.hostname": HOST,
        "dfs.datanode.address": Port.DATANODE.address(),
        "dfs.datanode.ipc.address": Port.DATANODE_IPC.address(),
        "dfs.datanode.http.address": Port.DATANODE_HTTP.address(),
        # There is no other DataNode to copy to, to prefer or to fall back on.
        "dfs.replication": 1,
        "dfs.namenode.redundancy.considerLoad": "false",
        "dfs.client.block.write.replace-datanode-on-failure.policy": "NEVER",
        # Safe mode ends exactly when that DataNode has reported.
        "dfs.namenode.safemode.min.datanodes": 1,
        "dfs.namenode.safemode.extension": 0,
        # In seconds. The recovery of a dead region server's log starts on a heartbeat.
        "dfs.heartbeat.interval": 1,
    }
    files.write_hadoop_xml(system.conf / "core-site.xml", core)
    files.write_hadoop_xml(system.conf / "hdfs-site.xml", hdfs)
