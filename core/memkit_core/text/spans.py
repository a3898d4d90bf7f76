"""Ranges of characters."""

import re
from collections.abc import Iterable, Iterator

#: The start is included, and the end is not.
Span = tuple[int, int]


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


class Runs:
    """A search for long runs of the characters in a class, such as `[0-9]`. Any beyond ASCII counts as "?".

    A pattern would be tried at every character. Marking the class's characters first is several times faster.
    """

    def __init__(self, character_class: str, least: int) -> None:
        self._marks = bytes(bool(re.match(character_class, chr(code), re.ASCII)) for code in range(256))
        self._run = re.compile(b"\1" * least + b"\1*")

    def spans(self, text: str) -> Iterator[Span]:
        return map(re.Match.span, self._run.finditer(text.encode("ascii", "replace").translate(self._marks)))
