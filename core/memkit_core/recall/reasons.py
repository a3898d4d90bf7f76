"""The sentence that tells why a turn was found."""

import re
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from memkit_core.lazy import lazy
from memkit_core.recall.arrays import Floats
from memkit_core.recall.formula import REASONS, WEIGHTS
from memkit_core.recall.query import Query
from memkit_core.recall.signals import CandidateSignals
from memkit_core.text.terms import is_unspaced, terms

_MOST_REASONS, _MOST_WORDS = 3, 6
_LEAST_MERIT = 0.5
_SIGNALS = [name for names in REASONS.values() for name in names]
#: This has a row for each reason, which holds the weights of the signals that it reports.
_WEIGHTS = np.array([[WEIGHTS[name] * (name in names) for name in _SIGNALS] for names in REASONS.values()])


@dataclass
class Reasons:
    """The reasons for the ranks of one question's candidates, worked out only if they are asked for."""

    query: Query
    signals: CandidateSignals
    _quoted: dict[frozenset[str], str] = field(default_factory=dict)

    def of(self, place: int) -> str:
        """Return the strongest reasons for the candidate at this place among the signals."""
        merits = dict(zip(REASONS, self._merits[:, place].tolist(), strict=True))
        strongest = sorted(merits, key=merits.__getitem__, reverse=True)[:_MOST_REASONS]
        reasons = [reason for reason in strongest if merits[reason] >= _LEAST_MERIT] or ["is loosely related"]
        held = frozenset(compress(self.signals.terms, self.signals.holds[place].tolist()))
        if held not in self._quoted:
            self._quoted[held] = self._original_words(held)
        return f"It {'; '.join(reasons)}.".replace("{words}", self._quoted[held])

    @lazy
    def _merits(self) -> Floats:
        merits: Floats = _WEIGHTS @ np.array([self.signals.values[name] for name in _SIGNALS])
        return merits

    @lazy
    def _terms_of_words(self) -> dict[str, list[str]]:
        words = (word.strip(".-") for word in re.findall(r"[\w.@-]+", self.query.text, re.ASCII))
        return {word: terms(word) for word in words}

    def _original_words(self, held: frozenset[str]) -> str:
        """Return the question's own words for these terms, in quotes, rather than their stems."""
        shown = [word for word, its_terms in self._terms_of_words.items() if not held.isdisjoint(its_terms)]
        rest = held.difference(*map(self._terms_of_words.__getitem__, shown))
        pairs = "".join(term for term in rest if is_unspaced(term) and len(term) > 1)
        shown += [
            t for t in self.query.terms if t in rest and " " not in t and (len(t) > 1 or t not in pairs)
        ]
        return ", ".join(f'"{word}"' for word in list(dict.fromkeys(shown))[:_MOST_WORDS]) or "asked for"
