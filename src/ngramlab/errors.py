"""The library's own exceptions. Each message gives the cause and the next step, on one line."""


class NgramError(Exception):
    """Anything that ngramlab refuses to do."""


class InputError(NgramError, ValueError):
    """Text, a table or an array that cannot be used."""


class ModelError(NgramError):
    """A model that is missing, damaged, or unable to do what was asked."""


class UsageError(NgramError, ValueError):
    """A setting that is out of range or that contradicts another."""


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Return the Ctrl-C that led to an error, if one did."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error
