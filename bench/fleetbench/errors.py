"""The two ways in which a measurement goes wrong."""


class NotRunError(Exception):
    """A system could not be installed, refused a request or did not finish in time."""


class WrongAnswerError(Exception):
    """A system's answer differs from the set that it was given."""
