"""Errors that are shown to the user as one message, without a stack trace."""


class TowerlineError(Exception):
    """The work failed for a cause that the message names."""

    exit_status = 1


class InputError(TowerlineError):
    """A file, option or setting is wrong. The message names the file, the place and the fix."""

    exit_status = 2


class NotFoundError(InputError):
    """The item, user or release that was asked for does not exist."""
