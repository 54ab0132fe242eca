"""Expected failures. Each message names the cause and the remedy, and holds no patient data."""


class MellitusError(Exception):
    """A failure that is shown as one message, with no traceback."""

    exit_status = 1


class InputError(MellitusError):
    """The user's input or usage is wrong."""

    exit_status = 2


class TooLittleData(InputError):
    """There is too little to learn from."""


class HeldBack(MellitusError):
    """The new model is clearly worse than the published one."""
