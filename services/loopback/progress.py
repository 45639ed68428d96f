"""Messages for people. They go to standard error, which leaves standard output to programs."""

import sys


def say(message: str) -> None:
    """Print a line in one write, so that the lines of two threads do not mix."""
    sys.stderr.write(f"{message}\n")
