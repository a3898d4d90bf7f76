"""The words that say what a clause is about, in a form that survives rewording and translation."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise

from memkit_core.language import LANGUAGES
from memkit_core.language.base import singular_names
from memkit_core.language.cues import CLAIMS
from memkit_core.text.normalize import fold
from memkit_core.text.terms import is_unspaced, terms

Words = frozenset[str]

_BROADER = {"partner": "wife husband girlfriend boyfriend", "child": "son daughter", "pet": "dog cat"}
_MOST_SPELLINGS = 14
_ASCII_TOKEN = re.compile("[a-z]{1,40}")
#: This matches between two words of a name in camel case.
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def words(text: str) -> list[str]:
    """Return a text's stems and single characters in order, with one form for synonyms and no filler."""
    return list(filter(None, map(_word, _tokens(text))))


def key_words(key: str) -> Words:
    """Return the words of a field's name, such as "totalPrice"."""
    return frozenset(words(CAMEL_HUMP.sub(" ", key)))


def spellings(text: str) -> list[str]:
    """Return the strings to look for in raw text to find the same words, the most literal first."""
    found: list[str] = []
    others: list[str] = []
    tokens = [token for token in _tokens(text) if _word(token)]
    for token, following in pairwise([*tokens, ""]):
        lone = len(token) == 1 and is_unspaced(token)
        found += [token, token + following] if lone else [_root(token)]
        others += [
            _root(other) for other in _synonyms().get(_word(token), ()) if other.isascii() == token.isascii()
        ]
    return [spelling for spelling in dict.fromkeys(found + others) if len(spelling.encode()) > 2][
        :_MOST_SPELLINGS
    ]


def broadened(some: Iterable[str]) -> Words:
    """Return these results of `words`, with "partner" for a wife, "child" for a son, and so on."""
    own = frozenset(some)
    return own.union(*(concepts(broad) for broad, narrow in _BROADER.items() if own & concepts(narrow)))


@cache
def relatives() -> Words:
    """Return the form that `words` gives to each relative."""
    return concepts(
        " ".join(role for each in LANGUAGES for role in each.lexicon.RELATIVES if " " not in role)
    )


def synonyms(some: Iterable[str]) -> list[str]:
    """Return every way to say these results of `words`, in any language."""
    return [other for word in some for other in _synonyms().get(word, ())]


@cache
def concepts(names: str) -> Words:
    """Return the form that `words` gives to each of these English words."""
    return frozenset(words(names))


@cache
def topics() -> Words:
    """Return the words whose synonyms are known, so that two different ones mean two different things."""
    return frozenset(_synonyms())


def entailed(text: str) -> Words:
    """Return the concepts that a user's sentence implies without naming: "work" in "I'm a nurse"."""
    return concepts(" ".join(name for name, cue in CLAIMS.ENTAILS.items() if cue.is_in(text)))


@lru_cache(maxsize=20_000)
def _word(token: str) -> str:
    stem = _stem(token)
    return _meanings().get(stem, stem)


def _stem(token: str) -> str:
    return token if is_unspaced(token) and len(token) > 1 else "".join(terms(token)[:1])


def _root(token: str) -> str:
    """Return the start of a token that its inflections share, to search raw text for."""
    stem = _stem(token)
    return stem if token.startswith(stem) else stem[:-1] if token.startswith(stem[:-1]) else token


@cache
def _synonyms() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for lexicon in (language.lexicon for language in LANGUAGES):
        for concept, others in lexicon.SYNONYMS.items():
            found.setdefault(_stem(concept), [concept]).extend(others.split())
        for role, others in lexicon.RELATIVES.items():
            # An older sister is a sister, and the other words of "mother in law" are read on their own.
            concept = role.removeprefix("older ").removeprefix("younger ").removeprefix("maternal ")
            if " " not in concept:
                names = [name for name in singular_names({concept: others})[1:] if " " not in name]
                found.setdefault(_stem(concept), [concept]).extend(names)
    return found


@cache
def _meanings() -> dict[str, str]:
    """Return the concept that each stem stands for, or "" for the stem of a filler word."""
    filler = {_stem(word): "" for language in LANGUAGES for word in language.lexicon.FILLER.split()}
    return filler | {
        _stem(word): concept for concept, group in _synonyms().items() for word in group if _stem(word)
    }


def _tokens(text: str) -> list[str]:
    return (_ASCII_TOKEN if text.isascii() else _token()).findall(fold(text))


@cache
def _token() -> re.Pattern[str]:
    phrases = sorted(
        (word for word in _meanings() if len(word) > 1 and is_unspaced(word)), key=len, reverse=True
    )
    return re.compile("|".join([r"[^\W\d_\u2e80-\U0003134f]{1,40}", *phrases, r"[^\W\d_]"]))
