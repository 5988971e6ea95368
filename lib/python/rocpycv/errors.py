"""Exceptions, one for each of the command's exit statuses, with the command's messages."""


class Error(Exception):
    """Anything that roccv reports."""


class InputError(Error, ValueError):
    """An image cannot be read, or the pipeline does not take it."""


class UsageError(Error, ValueError):
    """A pipeline, option or path is wrong."""


class MachineError(Error, RuntimeError):
    """There is no GPU, or no memory."""


class InputWarning(UserWarning):
    """An input was left out or has no class, or something of it was lost or not applied."""
