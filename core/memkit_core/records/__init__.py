"""What a log holds. Field names and class names are the storage format."""

from memkit_core.records import audit, experience, facts, recall, state, turns
from memkit_core.records.base import Record

__all__ = ["RECORD_TYPES", "Record"]

RECORD_TYPES: tuple[type[Record], ...] = tuple(
    kind
    for module in (audit, experience, facts, recall, state, turns)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Record) and kind.__module__ == module.__name__
)
