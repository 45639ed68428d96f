"""Locks, and the formats of the servers' settings."""

import fcntl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

Settings = Mapping[str, object]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other threads and processes. The kernel frees the lock if its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write(path: Path, text: str) -> None:
    """Replace a file in one step, since a server or another command may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)


def write_properties(path: Path, settings: Settings) -> None:
    """Write a Java properties file."""
    write(path, "".join(f"{name}={value}\n" for name, value in settings.items()))


def write_hadoop_xml(path: Path, settings: Settings) -> None:
    """Write one of the `*-site.xml` files of Hadoop and HBase."""
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.indent(root)
    write(path, ElementTree.tostring(root, encoding="unicode"))
