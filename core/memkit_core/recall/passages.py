"""Cuts long text into passages, at the most natural break that is near."""

import re

_EMBEDDED_CHARS = 600
_EMBEDDED_PASSAGES = 4
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*", r"[.!?]\s+|[。！？；]", r"\s+|[，、,]")]


def spans(text: str, size: int) -> list[tuple[int, int]]:
    """Stretches of at most `size` characters that cover the text."""
    found, start = [], 0
    while len(text) - start > size:
        end = _last_break(text, start + size // 2, start + size)
        found.append((start, end))
        start = end
    return [*found, (start, len(text))]


def to_embed(text: str) -> list[str]:
    """The passages that stand for a text among vectors: all of a short one, a spread of a long one."""
    passages = [
        passage for start, end in spans(text, _EMBEDDED_CHARS) if (passage := text[start:end].strip())
    ]
    if len(passages) <= _EMBEDDED_PASSAGES:
        return passages
    return [passages[n * (len(passages) - 1) // (_EMBEDDED_PASSAGES - 1)] for n in range(_EMBEDDED_PASSAGES)]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
