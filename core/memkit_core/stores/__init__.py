"""Where logs are kept. Write another store against `Store`, and test it with `conformance`."""

import os

from memkit_core.errors import StoreError
from memkit_core.stores.protocol import Entry, Head, Lease, Progress, Store, Work
from memkit_core.stores.sqlite import SqliteStore

__all__ = ["Entry", "Head", "Lease", "Progress", "Store", "Work", "open_store"]


def open_store(location: str | os.PathLike[str] | None) -> Store:
    """The store at a path or URL, or a private one in RAM for None."""
    if location is None or location == ":memory:":
        return SqliteStore(None)
    scheme, is_url, _ = os.fspath(location).partition("://")
    if not is_url:
        return SqliteStore(location)
    raise StoreError(f"unknown kind of store {scheme}://; give a file's path")
