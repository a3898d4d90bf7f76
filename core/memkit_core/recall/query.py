"""What a question asks for, as far as its words tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from memkit_core.languages import knowledge
from memkit_core.recall.terms import cues, fold, is_unspaced, terms
from memkit_core.text.secrets import mask

#: A longer question is read at its two ends, which is where people put what they ask.
_LONGEST = 2000
_MOST_TERMS = 300
#: A question with more terms than this names its own subject.
_FOLLOW_UP_TERMS = 3
_RECENT_CHARS = 300

# What a term counts for, beside one of the question's own.
_FRAMING, _BORROWED = 0.3, 0.5


@dataclass(frozen=True)
class Query:
    #: What is embedded.
    text: str
    #: Each term, and how much it counts.
    terms: dict[str, float]
    #: The stretches of days that it names, as ordinals, both ends included.
    days: list[tuple[int, int]]
    small_talk: bool
    asks_when: bool
    asks_advice: bool
    asks_assistant: bool
    about_self: bool


def understand(text: str, now: datetime, recent: Sequence[str] = (), related: Sequence[str] = ()) -> Query:
    """Read a question asked at `now`, after the `recent` texts. `related` texts lend it their terms."""
    text = mask(text)
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n{text[-_LONGEST // 2 :]}"
    folded, own = fold(text), terms(text)
    small_talk = _is_small_talk(folded)
    subject = [] if small_talk or not _is_follow_up(folded, own) else [t[:_RECENT_CHARS] for t in recent]
    weights = dict.fromkeys(own, 1.0)
    for term in terms("\n".join([*reversed(subject), *related])):
        weights.setdefault(term, _BORROWED)
    return Query(
        text="\n".join([*subject, text]),
        terms={t: w * (_FRAMING if t in _framing() else 1) for t, w in list(weights.items())[:_MOST_TERMS]},
        days=[],
        small_talk=small_talk,
        asks_when=bool(cues("ASKS_WHEN", folded)),
        asks_advice=bool(cues("ASKS_ADVICE", folded)),
        asks_assistant=bool(cues("ASKS_ASSISTANT", folded)),
        about_self=bool(cues("SELF", folded)),
    )


def _is_small_talk(folded: str) -> bool:
    rest = folded
    for language in knowledge("words").values():
        rest = language.SMALL_TALK.sub(" ", rest)
    return not terms(rest) and (rest != folded or not re.search(r"\w", folded))


def _is_follow_up(folded: str, own: Sequence[str]) -> bool:
    # A Chinese word is about two characters and the pairs around them.
    size = sum(0.3 if is_unspaced(term) else 1 for term in set(own) - _framing())
    return not size or (size <= _FOLLOW_UP_TERMS and bool(cues("REFERS_BACK", folded)))


@cache
def _framing() -> frozenset[str]:
    return frozenset(
        language.stem(word) for language in knowledge("words").values() for word in language.FRAMING
    )
