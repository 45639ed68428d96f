"""Finding Java, fetching jars, and the command lines of JVMs."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from loopback import files
from loopback.errors import ServiceError
from loopback.progress import say
from loopback.server import failure

# Kafka 4 needs at least 17, and Hadoop 3.4 calls APIs that later versions drop.
VERSION = "17"
JVM_FOLDERS = ("/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt", "~/.sdkman/candidates/java")
POMS = Path(__file__).resolve().parent.parent / "poms"

#: For a JVM that moves little data: it starts sooner and stays small.
LIGHT = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms32m")
#: For a JVM that moves the data. G1's background threads would compete for a small machine.
HEAVY = ("-XX:+UseParallelGC",)


@dataclass(frozen=True)
class Jvm:
    """Runs the classes that `poms/NAME.xml` brings, for the system in the folder `NAME`."""

    home: Path
    flags: Sequence[str] = ()

    def install(self) -> None:
        """Fetch the jars, unless those of the present pom are there."""
        pom, lib = POMS / f"{self.home.name}.xml", self.home / "lib"
        # Written last, so that an interrupted download is done again.
        receipt = lib / "pom.xml"
        if receipt.exists() and receipt.read_text() == pom.read_text():
            return
        environment = {**os.environ, "JAVA_HOME": str(java_home())}
        if not shutil.which("mvn"):
            raise ServiceError("mvn is not on PATH; install Maven (Debian: apt install maven)")
        say(f"fetching the jars of {self.home.name}")
        shutil.rmtree(lib, ignore_errors=True)
        command = ["mvn", "--batch-mode", "--file", str(pom), "dependency:copy-dependencies"]
        command += ["-DincludeScope=runtime", f"-DoutputDirectory={lib}"]
        # Maven's local repository is not safe for two writers.
        with files.locked(self.home.parent / "maven.lock"):
            self.run_step("install", command, environment)
        files.write(receipt, pom.read_text())

    def command(self, flags: Sequence[str], main_class: str, *arguments: str) -> list[str]:
        """Return a command line, with the system's settings and jars on the classpath."""
        scratch = self.home / "data" / "tmp"
        scratch.mkdir(parents=True, exist_ok=True)
        return [
            str(java_home() / "bin" / "java"),
            *("-cp", f"{self.home}/conf:{self.home}/lib/*"),
            f"-Djava.io.tmpdir={scratch}",
            "-Djava.net.preferIPv4Stack=true",
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:-UsePerfData",  # A killed JVM would leave its counters in /tmp.
            *self.flags,
            *flags,
            main_class,
            *arguments,
        ]

    def run_step(
        self, name: str, command: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        """Run a step of the setup to its end, and show its output only if it fails."""
        log = self.home / "logs" / f"{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as output:
            done = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        if done.returncode != 0:
            raise failure(f"{self.home.name}'s step {name} failed", log)


@cache
def java_home() -> Path:
    """Return the folder of the first Java of the right version."""
    for java in filter(None, map(shutil.which, _candidates())):
        shown = subprocess.run(
            [java, "-XshowSettings:properties", "-version"], capture_output=True, text=True
        )
        properties = dict(re.findall(r"^ +(\S+) = (.*)$", shown.stderr, re.MULTILINE))
        if properties.get("java.specification.version") == VERSION:
            return Path(properties["java.home"])
    raise ServiceError(
        f"found no Java {VERSION}; install it (Debian: apt install openjdk-{VERSION}-jre-headless) "
        "or point JAVA_HOME at it"
    )


def _candidates() -> Iterator[str]:
    if home := os.environ.get("JAVA_HOME"):
        yield f"{home}/bin/java"
    yield "java"
    for folder in JVM_FOLDERS:
        yield from map(str, sorted(Path(folder).expanduser().glob("*/bin/java")))
