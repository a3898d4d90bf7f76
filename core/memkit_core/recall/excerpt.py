"""Shows the parts of a long text that a query is about."""

import math
from collections import Counter

from memkit_core.recall.passages import spans
from memkit_core.recall.terms import terms

_GAP = " … "
_PIECE_CHARS = 160


def excerpt(text: str, query: str, max_chars: int) -> str:
    """At most `max_chars` of the text, word for word and in order, with "…" wherever some is left out."""
    if len(text) <= max_chars:
        return text
    room = max_chars - len(_GAP)
    if room <= len(_GAP):
        return "…"[: max(max_chars, 0)]
    pieces = spans(text, max(1, min(_PIECE_CHARS, room // 2 - len(_GAP))))
    chosen: set[int] = set()
    for n in _best_first([text[start:end] for start, end in pieces], query):
        joins = (n - 1 in chosen) + (n + 1 in chosen)
        room -= pieces[n][1] - pieces[n][0] + len(_GAP) * (1 - joins)
        if room < 0:
            break
        chosen.add(n)
    shown = "".join(
        ("" if n == 0 or n - 1 in chosen else _GAP) + text[slice(*pieces[n])] for n in sorted(chosen)
    )
    return (shown + ("" if len(pieces) - 1 in chosen else _GAP)).strip()


def _best_first(pieces: list[str], query: str) -> list[int]:
    """Pieces that hold the query's rarer terms, then those around them, then the text's start."""
    wanted = set(terms(query))
    held = [wanted.intersection(terms(piece)) for piece in pieces]
    spread = Counter(term for found in held for term in found)
    worth = [
        sum(math.log(1 + len(pieces) / spread[term]) / spread[term] ** 0.5 for term in found)
        for found in held
    ]
    # What follows a match, such as a heading or a key, is likelier to hold the answer than what precedes it.
    for n in range(1, len(worth)):
        worth[n] = max(worth[n], worth[n - 1] * 0.6)
    for n in reversed(range(len(worth) - 1)):
        worth[n] = max(worth[n], worth[n + 1] * 0.4)
    return sorted(range(len(pieces)), key=lambda n: -worth[n])
