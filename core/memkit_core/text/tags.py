"""What the learned tagger says about each token of a user's text."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from memkit_core.text.spans import Span
from memkit_core.text.terms import keywords

#: A token belongs to no value, or to one that holds for the speaker, has ended, or is someone else's.
Role = Literal["none", "holds", "ended", "other"]
#: These are the parts of a life in which a new value usually replaces the old one.
Topic = Literal[
    "home", "work", "name", "partner", "medication", "allergy",
    "diet", "vehicle", "phone", "contact", "pet", "study",
]  # fmt: skip
#: A sentence tells of a change, gives a standing instruction, or states a health or safety constraint.
Label = Literal["change", "instruction", "safety"] | Topic

TOPICS: tuple[Topic, ...] = get_args(Topic)
LABELS: tuple[Label, ...] = ("change", "instruction", "safety", *TOPICS)
COLUMNS: tuple[Role | Label, ...] = (*get_args(Role), *LABELS)

# A token is a word, a number, one character of a script without spaces, or a mark.
_TOKEN = re.compile(r"[^\W\d_\u2e80-\U0003134f]+|\d+|\S")


def token_spans(text: str) -> list[Span]:
    return [token.span() for token in _TOKEN.finditer(text)]


class Tags(NamedTuple):
    spans: list[Span]
    #: There is a row for each token, with the chance of each of the `COLUMNS`.
    chances: NDArray[np.float32]

    def chance(self, column: Role | Label, within: Span = (0, sys.maxsize)) -> float:
        """Return the highest chance that any token has, or any token in a span."""
        return float(self.chances[self._rows(within), COLUMNS.index(column)].max(initial=0))

    def topic(self, within: Span = (0, sys.maxsize)) -> tuple[Topic, float]:
        """Return the likeliest topic of the text or of a span, and its chance."""
        chances = self.chances[self._rows(within), -len(TOPICS) :].max(axis=0, initial=0)
        return TOPICS[chances.argmax()], float(chances.max())

    def runs(self, role: Role, least: float, within: Span) -> Iterator[Span]:
        """Yield the span of each run of tokens that have a role with at least this chance."""
        rows = self._rows(within)
        likely = (self.chances[rows, COLUMNS.index(role)] >= least).tolist()
        for has_role, run in groupby(zip(self.spans[rows], likely, strict=True), key=itemgetter(1)):
            if has_role and (spans := [span for span, _ in run]):
                yield spans[0][0], spans[-1][1]

    def terms(self, role: Role, least: float, text: str) -> frozenset[str]:
        """Return the terms of the tagged `text` that have a role with at least this chance."""
        return keywords(" ".join(text[start:end] for start, end in self.runs(role, least, (0, len(text)))))

    def moved(self, offset: int) -> "Tags":
        return Tags([(start + offset, end + offset) for start, end in self.spans], self.chances)

    def _rows(self, within: Span) -> slice:
        return slice(*(bisect_left(self.spans, (place, 0)) for place in within))
