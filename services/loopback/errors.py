"""The failure that is reported without a traceback."""


class ServiceError(Exception):
    """A command cannot be carried out. The message gives the cause and the fix."""
