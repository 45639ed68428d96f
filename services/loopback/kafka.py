"""Kafka in KRaft mode: one broker or three, each of them also a controller."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from loopback import files
from loopback.errors import ServiceError
from loopback.java import HEAVY, LIGHT, Jvm
from loopback.ports import HOST, Port
from loopback.system import Sizes, System

BROKERS = (1, 3)
BROKERS_DEFAULT = 1
# Any 16 bytes in Base64, the same on every broker.
CLUSTER_ID = "Z3JvdW5kdHJhY2stbG9vcA"

TOOLS = {
    "topics": "org.apache.kafka.tools.TopicCommand",
    "groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
}
LOGGING = {
    "rootLogger.level": "${sys:log.level:-INFO}",
    "rootLogger.appenderRef.console.ref": "console",
    "appender.console.name": "console",
    "appender.console.type": "Console",
    "appender.console.target": "SYSTEM_ERR",
    "appender.console.layout.type": "PatternLayout",
    "appender.console.layout.pattern": "%d %-5p %c{1} %m%n",
}


class Kafka(System):
    """The servers `brokerN`. A quorum's voters are fixed, so each size has its own data."""

    name = "kafka"
    worker_prefix = "broker"

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._jvm = Jvm(self.home)
        self._size_path = self.conf / "size"

    def start(self, sizes: Sizes) -> dict[str, str]:
        """Start the brokers, in place of any cluster of the other size."""
        present = int(self._size_path.read_text()) if self.workers() else None
        count = sizes.brokers or present or BROKERS_DEFAULT
        numbers = range(1, count + 1)
        self._jvm.install()
        if count != present:
            self.stop(self.servers())
            files.write(self._size_path, str(count))
        for number in numbers:
            self.worker(number).ensure(
                Port.BROKER.of(number), partial(self._prepare, number, count)
            )
        for number in numbers:
            self.worker(number).wait_for("Kafka Server started")
        return {"GROUNDTRACK_KAFKA": ",".join(map(Port.BROKER.address, numbers))}

    def tool_command(self, tool: str, arguments: Sequence[str]) -> list[str]:
        """Return the command line of one of `TOOLS`, aimed at the live brokers."""
        ports = [record.port for server in self.servers() if (record := server.running())]
        if not ports:
            raise ServiceError("kafka is not running; start it first")
        brokers = ",".join(f"{HOST}:{port}" for port in ports)
        flags = [*LIGHT, "-Xmx512m", "-Dlog.level=ERROR"]
        return self._jvm.command(flags, TOOLS[tool], "--bootstrap-server", brokers, *arguments)

    def _prepare(self, number: int, count: int) -> list[str]:
        data = self.data / f"cluster-of-{count}" / f"broker{number}"
        path = self.conf / f"broker{number}.properties"
        files.write_properties(path, _settings(number, count, data))
        files.write_properties(self.conf / "log4j2.properties", LOGGING)
        if not (data / "meta.properties").exists():
            arguments = ("format", "--cluster-id", CLUSTER_ID, "--config", str(path))
            command = self._jvm.command(LIGHT, "kafka.tools.StorageTool", *arguments)
            self._jvm.run_step("format", command)
        return self._jvm.command([*HEAVY, "-Xmx1g"], "kafka.Kafka", str(path))


def _settings(number: int, count: int, data: Path) -> files.Settings:
    voters = (f"{voter}@{Port.CONTROLLER.address(voter)}" for voter in range(1, count + 1))
    broker, controller = Port.BROKER.address(number), Port.CONTROLLER.address(number)
    majority = count // 2 + 1
    return {
        "node.id": number,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{broker},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": ",".join(voters),
        "log.dirs": data,
        # As in production, so that a client which forgets to create its topic fails here too.
        "auto.create.topics.enable": "false",
        "default.replication.factor": count,
        "offsets.topic.replication.factor": count,
        "transaction.state.log.replication.factor": count,
        "min.insync.replicas": majority,
        "transaction.state.log.min.isr": majority,
        # A dead broker is replaced as leader in 4 s rather than 9.
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 4000,
        # In the default 5 minutes, a benchmark writes tens of gigabytes.
        "log.retention.check.interval.ms": 10_000,
        # The defaults suit a large cluster: they slow the first group, and take 128 MiB of heap.
        "offsets.topic.num.partitions": 4,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 16 << 20,
    }
