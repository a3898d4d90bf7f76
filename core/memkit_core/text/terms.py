"""The terms that keyword search matches."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from memkit_core.language import LANGUAGES
from memkit_core.text.normalize import fold

STOP_WORDS = frozenset(word for each in LANGUAGES for word in each.lexicon.STOP.split())

# Han, kana, Hangul and Thai put no space between words, or attach their particles to them.
_UNSPACED = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f\u3041-\u30fa\u30fc\uac00-\ud7a3\u0e01-\u0e4e"
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0981-\u0dff])++"  # Indic vowels are not \w.
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:(?:[-_./:@]|(?<=\d),(?=\d{{3}}\b)){_LETTERS})*+")
_ASCII_TOKEN = re.compile(r"[a-z0-9]++(?:(?:[-_./:@]|(?<=\d),(?=\d{3}\b))[a-z0-9]++)*+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PARTS = re.compile(r"\d+|[^-_./:@,\d]+")
_JOINERS = re.compile("[-_,]")
_FIRST_UNSPACED = "\u0e01"
_LONGEST_CACHED = 40
_KEYWORD_CHARACTERS = 500


def terms(text: str) -> list[str]:
    """Return the stems of words, ids whole and in parts, and Chinese characters singly and in pairs.

    Stop words are left out.
    """
    folded = fold(text).replace("won't", "will not")
    tokens = (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)
    found: list[str] = []
    for token in tokens:
        found += _token_terms(token) if len(token) > _LONGEST_CACHED else _cached_terms(token)
    return found


def term_pairs(words: Sequence[str]) -> list[str]:
    """Return each pair of neighbouring terms, except in Chinese, whose terms already include pairs."""
    return [f"{a} {b}" for a, b in pairwise(words) if a < _FIRST_UNSPACED > b]


def keywords(text: str) -> frozenset[str]:
    """Return the terms of a short text. One Chinese character tells too little, unless it is all there is."""
    found = terms(text[:_KEYWORD_CHARACTERS])
    if text.isascii():
        return frozenset(found)
    return frozenset([term for term in found if len(term) > 1 or not is_unspaced(term)] or found)


def topic_terms(text: str) -> frozenset[str]:
    """Return the terms of a text, without those that only frame a request."""
    return frozenset(terms(text)) - FRAMING


def is_unspaced(term: str) -> bool:
    """Tell whether a term starts in a script that puts no space between words."""
    return bool(_IS_UNSPACED.match(term))


def _token_terms(token: str) -> tuple[str, ...]:
    if is_unspaced(token):
        pairs = [a + b for a, b in pairwise(token) if not (a in STOP_WORDS and b in STOP_WORDS)]
        return tuple([term for term in (*token, *pairs) if term not in STOP_WORDS])
    parts = _PARTS.findall(token)
    whole = [_JOINERS.sub("", token)] if len(parts) > 1 else []
    return tuple([stem(word) for word in (*whole, *parts) if word not in STOP_WORDS])


_cached_terms = lru_cache(maxsize=20_000)(_token_terms)


def stem(word: str) -> str:
    for language in LANGUAGES if word.isalpha() and len(word) <= _LONGEST_CACHED else ():
        word = language.lexicon.stem(word)
    return word


#: These terms frame a request, and say nothing of its topic.
FRAMING = frozenset(term for each in LANGUAGES for term in terms(each.lexicon.FRAMING))
