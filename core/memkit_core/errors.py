"""The errors that memkit raises. Their messages never hold what a user said."""

from collections.abc import Iterator
from contextlib import contextmanager


class MemkitError(Exception):
    """The base of every error that is memkit's own."""


class StoreError(MemkitError):
    """The store could not be opened, read or written."""


class ConflictError(MemkitError):
    """A write demanded a version, position or id that someone else's write has taken."""


class EncryptionError(MemkitError):
    """The key is wrong or missing. Nothing was changed."""


class UnavailableError(MemkitError):
    """A model or an optional server is down, hanging or still loading."""


def describe(error: BaseException) -> str:
    """A cause that is safe to store: other libraries' messages may quote their input."""
    return str(error) if isinstance(error, MemkitError) else type(error).__name__


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of an optional dependency, so that its absence names the cure."""
    try:
        yield
    except ModuleNotFoundError as error:
        cure = f'in a clone of memkit, run: pip install ".[{extra}]"'
        raise ModuleNotFoundError(
            f"this needs memkit's {extra} extra ({error}); {cure}",
            name=error.name,
        ) from error
