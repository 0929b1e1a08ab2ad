"""The errors and the warning that fpig raises on purpose."""

from numbers import Integral


class FpigError(Exception):
    """A fault that the user can mend. The message names the cause."""


class InputError(FpigError, ValueError):
    """Data or an argument that cannot be used as it is."""


class StoreError(FpigError, OSError):
    """An fpig file that cannot be read or written."""


class MissingExtraError(FpigError, ImportError):
    """A feature whose optional dependencies are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f"In fpig's source folder, run: pip install '.[{extra}]'"
        )


class FpigWarning(UserWarning):
    """The result is usable, but differs from what the user may expect."""


def checked_count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
