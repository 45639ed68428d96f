"""Fetching peers into the workspace. Nothing is installed system-wide, and no service starts."""

import importlib
import os
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

from fleetbench.errors import NotRunError
from fleetbench.processes import run
from fleetbench.workspace import Workspace


def python_package(module: str, *requirements: str) -> ModuleType:
    """Install pinned packages beside the benchmark's own, and import a module from them."""
    run(sys.executable, "-m", "pip", "install", "--quiet", *requirements)
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NotRunError(str(error)) from error


def debian_program(workspace: Workspace, package: str, program: str) -> Path:
    """Return a program on the PATH, or else unpack it from its Debian package."""
    if found := shutil.which(program):
        return Path(found)
    folder = workspace.folder("peers", package)
    path = folder / "usr/bin" / program
    if not path.exists():
        run("apt-get", "download", package, cwd=folder)
        run("dpkg", "--extract", max(folder.glob("*.deb")), folder)
    return path


def conda_program(workspace: Workspace, package: str, version: str, program: str) -> Path:
    """Install a program from conda-forge, or without micromamba return the one on the PATH."""
    if not shutil.which("micromamba") and (found := shutil.which(program)):
        return Path(found)
    prefix = workspace.folder("peers") / f"{package}-{version}"
    path = prefix / "bin" / program
    if not path.exists():
        options = ["--yes", "--quiet", "--channel", "conda-forge", "--prefix", prefix]
        run("micromamba", "create", *options, f"{package}={version}")
    return path


def maven_jar(workspace: Workspace, group: str, artifact: str, version: str) -> Path:
    """Fetch a jar through Maven."""
    folder = workspace.folder("peers")
    path = folder / f"{artifact}-{version}.jar"
    if not path.exists():
        options = [f"-Dartifact={group}:{artifact}:{version}", f"-DoutputDirectory={folder}"]
        run("mvn", "--quiet", "--batch-mode", "dependency:copy", *options, cwd=folder)
    return path


def newest_java() -> tuple[int, Path]:
    """Return the major version and the launcher of the newest Java on the machine."""
    launchers = [*Path("/usr/lib/jvm").glob("*/bin/java")]
    if home := os.environ.get("JAVA_HOME"):
        launchers.append(Path(home, "bin/java"))
    if found := shutil.which("java"):
        launchers.append(Path(found))
    releases = {path: path.resolve().parents[1] / "release" for path in launchers}
    versions = [
        (int(major), path)
        for path, release in releases.items()
        if release.exists()
        for major in re.findall(r'JAVA_VERSION="(\d+)', release.read_text())
    ]
    if not versions:
        raise NotRunError("no Java was found; set JAVA_HOME")
    return max(versions)


def version_in(text: str) -> str:
    """Pick the version out of a program's banner."""
    found = re.search(r"\d+\.\d+\.\d+", text)
    return found[0] if found else "unknown"
