"""Notes on the answers that a read had to check because the background was behind.

Without them, every process that loaded the user would check the same answers again. That would leave the
background even less time, until no request was served promptly.
"""

import logging

from memkit_core.errors import ConflictError, StoreError
from memkit_core.log import codec
from memkit_core.log.cipher import Cipher
from memkit_core.log.log import Log
from memkit_core.records.firewall import CheckNote

logger = logging.getLogger("memkit")

_NAME = "checks"


def read_note(log: Log, cipher: Cipher, segment: int, basis: str) -> CheckNote:
    sealed = log.note(segment, _NAME)
    note = sealed and codec.decode(sealed, cipher, CheckNote)
    return note if note and note.basis == basis else CheckNote(basis)


def write_note(log: Log, cipher: Cipher, segment: int, note: CheckNote, generation: int) -> None:
    """Replace a segment's note. If two processes do so at once, an answer is merely checked again."""
    try:
        log.save_note(segment, _NAME, codec.encode(note, cipher), generation)
    except (ConflictError, StoreError) as error:
        logger.info("the next process will check some answers again: %s", error)
