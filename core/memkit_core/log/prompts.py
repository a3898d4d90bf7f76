"""The note of a conversation's last request, which is kept in a way that no deletion can miss.

A note quotes turns and facts of the user and of shared spaces. It is saved with the segment that holds the
user's `PromptKey`, so the store drops it when that key is deleted, and every deletion takes the key along.
It is sealed with the keys of all those logs, so a deletion in a shared space makes it unreadable.
"""

import hashlib
import os
from collections.abc import Sequence
from datetime import datetime

from memkit_core.errors import EncryptionError
from memkit_core.log.cipher import Cipher
from memkit_core.log.log import Log, segment_of
from memkit_core.records.prompts import PROMPT_KEY, PromptKey


class PromptNote:
    """The note under one name. Create this object before reading what the prompt will show."""

    def __init__(self, log: Log, shared: Sequence[Log], name: str) -> None:
        self._logs, self._name = [log, *shared], name
        self._keys = [_key_of(each) for each in self._logs]

    def read(self) -> bytes | None:
        keys = [key for key in self._keys if key]
        if len(keys) < len(self._keys):
            return None
        if not (note := self._logs[0].note(segment_of(keys[0].position), self._name)):
            return None
        try:
            return _cipher(keys).open(note)
        except EncryptionError:
            return None  # Something was deleted from a shared space, or the session has other spaces now.

    def write(self, note: bytes, generations: Sequence[int], now: datetime) -> None:
        """Save the note. Raise `ConflictError` if a log is no longer at its one of these generations."""
        keys = [
            key or _new_key(log, generation, now)
            for key, log, generation in zip(self._keys, self._logs, generations, strict=True)
        ]
        segment = segment_of(keys[0].position)
        self._logs[0].save_note(segment, self._name, _cipher(keys).seal(note), generations[0])


def _key_of(log: Log) -> PromptKey | None:
    stored = log.get([PROMPT_KEY]).get(PROMPT_KEY)
    return stored.record if stored and isinstance(stored.record, PromptKey) else None


def _new_key(log: Log, generation: int, now: datetime) -> PromptKey:
    # Of two processes that make one at once, the log takes the first, and both read that back.
    while (key := _key_of(log)) is None:
        log.append(
            [PromptKey(id=PROMPT_KEY, at=now, secret=os.urandom(32))], generation=generation, quiet=True
        )
    return key


def _cipher(keys: Sequence[PromptKey]) -> Cipher:
    return Cipher(hashlib.sha256(b"".join(key.secret for key in keys)).digest())
