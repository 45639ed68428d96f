"""A new server for each test."""

from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("points", "server")

from server import Server, serving  # noqa: E402 (must follow the registration)


@pytest.fixture(params=[False, True], ids=["open", "token"])
def server(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Server]:
    """Run the test twice: on a server with no token, and on one with a token."""
    with serving(tmp_path / "data", with_token=request.param) as running:
        yield running


@pytest.fixture
def guarded_server(tmp_path: Path) -> Iterator[Server]:
    """Run the test on a server with a token."""
    with serving(tmp_path / "data", with_token=True) as running:
        yield running
