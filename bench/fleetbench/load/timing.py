"""What every load generator reports."""

from typing import NamedTuple


class Timing(NamedTuple):
    """A run of requests, each client sending its next once it has a reply."""

    requests: int
    seconds: float
    p50_ms: float
    p99_ms: float

    @property
    def per_second(self) -> float:
        """The rate of replies."""
        return self.requests / self.seconds
