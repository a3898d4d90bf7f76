"""The attributes that memkit knows, and the keys that show when two names or two values are the same."""

import json
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

from memkit_core.language import LANGUAGES
from memkit_core.language.cues import ATTRIBUTES
from memkit_core.records.facts import USER
from memkit_core.text.normalize import fold
from memkit_core.text.terms import stem

_ONE_RELATIVE = {"mother", "father", "wife", "husband", "partner", "girlfriend", "boyfriend", "boss"}
#: The value of each of these attributes is a person's name, and "user's sister" stands for that person.
RELATIVES = frozenset(role for language in LANGUAGES for role in language.lexicon.RELATIVES)
# fmt: off
#: People have so many of these that "my friend" need not be the one friend who has been named.
ACQUAINTANCES = frozenset({
    "friend", "colleague", "classmate", "direct report", "neighbour", "cousin", "aunt", "uncle",
})
#: A new value of these replaces the old. An unknown attribute does the same, unless its evidence says `many`.
SINGLE = frozenset({
    "name", "home", "hometown", "address", "job", "employer", "email", "phone", "birthday", "age",
    "school", "height", "gender", "work location",
    *_ONE_RELATIVE,
})
MANY = frozenset({
    "alias", "allergy", "diet", "avoids", "medication", "language", "likes", "dislikes", "hobby", "interest",
    "skill", "education", "owns", "note", *RELATIVES - _ONE_RELATIVE,
})
# fmt: on
KNOWN = SINGLE | MANY
#: These say who the user is. They are always in the context, in this order, and are never forgotten.
CORE = ("name", "allergy", "diet", "medication", "home", "job", "employer")
#: These are always in the context for the people of the user's `HOUSEHOLD` too.
SAFETY = ("allergy", "diet", "medication")
HOUSEHOLD = RELATIVES - ACQUAINTANCES - {"boss"}
#: One value cannot belong to both an attribute and its opposite.
OPPOSITES = {"dislikes": "likes"}
#: A value of these attributes does not become doubtful with age.
LASTING = frozenset({"name", "alias", "hometown", "birthday", "mother", "father"})

_LEXICONS = [language.lexicon for language in LANGUAGES]
_SELF = {USER, *(name for lexicon in _LEXICONS for name in lexicon.SELF.split(", "))}
_SPELLINGS = {word: usual for lexicon in _LEXICONS for word, usual in lexicon.SPELLINGS.items()}
#: This gives the canonical attribute for each other name of one.
_SYNONYMS = {
    fold(other): name
    for lexicon in _LEXICONS
    for name, others in (lexicon.ATTRIBUTES | lexicon.RELATIVES).items()
    for other in filter(None, re.split(", | / ", others))
}
_VAGUE = {word for lexicon in _LEXICONS for word in lexicon.VAGUE.split()}
_UNAMBIGUOUS_NAMES = {word: _SYNONYMS.get(word, word) for word in (KNOWN | _SYNONYMS.keys()) - _VAGUE}
# The "#" of "order #1042" only separates, and that of "C#" belongs to the name.
_SEPARATORS = re.compile(r"(?:[\s_]|(?<![a-z])#|#(?= ?\d))+")
_SCRIPT_GAP = re.compile(r"(?<=[^\x00-\u2e7f]) | (?=[^\x00-\u2e7f])")


@lru_cache(maxsize=4096)
def canonical(attribute: str) -> str:
    """Return the standard name of an attribute, such as "home" for "City", "lives_in" and "居住地"."""
    name = _SEPARATORS.sub(" ", fold(attribute).replace("-", " ")).strip()
    name = " ".join(_SPELLINGS.get(word, word) for word in name.split(" "))
    return _SYNONYMS.get(name, name)


def attribute_key(attribute: str) -> str:
    """Return the key that an attribute shares with its opposite, such as "likes" for "dislikes"."""
    name = canonical(attribute)
    return OPPOSITES.get(name, name)


def subject_key(subject: str) -> str:
    """Return the key of a subject as it is written, such as "user's mother" for "my mum" and "我妈"."""
    name = _SEPARATORS.sub(" ", fold(subject)).strip()
    if name in _SELF:
        return USER
    if (mine := ATTRIBUTES.MINE.match(name)) and (role := canonical(name[mine.end() :])) in RELATIVES:
        return f"{USER}'s {role}"
    owner, _, role = name.rpartition("'s ")
    return f"{owner}'s {canonical(role)}" if owner else _stripped(name)


def value_key(value: Any) -> str:
    """Return a value's key, which is the same for "Ghent" and "ghent.", or for 1200, 1200.0 and "1200"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _stripped(" ".join(fold(as_text(value)).split()).rstrip(".。"))


def fact_key(attribute: str, value: Any) -> str:
    """Return the key that other wordings of an attribute's value share, as "peanut" and "peanuts" do."""
    key, name = value_key(value), canonical(attribute)
    if name in ("allergy", "avoids") and isinstance(value, str):
        return " ".join(map(stem, key.split(" ")))
    return ATTRIBUTES.LEGAL_FORM.sub("", key) if name == "employer" else key


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def attributes_in(text: str) -> set[str]:
    """Return the known attributes that a text names or asks about."""
    text = fold(text)
    words = re.findall("[a-z']+", text)
    phrases = {*words, *(word.removesuffix("'s") for word in words), *map(" ".join, pairwise(words))}
    found = {
        name
        for phrase, name in _UNAMBIGUOUS_NAMES.items()
        if phrase in (phrases if phrase.isascii() else text)
    }
    return found.union(*(names.split(", ") for names, hint in ATTRIBUTES.HINTS.items() if hint.is_in(text)))


def value_after_no(text: str) -> str:
    """Return the `value_key` of what follows a text's opening "no" or "actually", or "" if it has none."""
    text = fold(text)
    opening = ATTRIBUTES.OBJECTS.match(text)
    return value_key(text[opening.end() :].rstrip("! ")) if opening else ""


def find(needle: str, text: str) -> int:
    """Return the first index of `needle` in `text` that is not inside a longer word or number, or -1."""
    at = text.find(needle) if needle else -1
    while at >= 0:
        end = at + len(needle)
        if not _mid_word(text[at - 1 : at] + needle[0]) and not _mid_word(needle[-1] + text[end : end + 1]):
            break
        at = text.find(needle, at + 1)
    return at


def _mid_word(pair: str) -> bool:
    # Scripts from U+2E80 on are written without spaces.
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u2e80"


def _stripped(text: str) -> str:
    """Return the text without its article, and without spaces beside scripts that are written with none."""
    if article := ATTRIBUTES.ARTICLE.match(text):
        text = text[article.end() :]
    return text if text.isascii() else _SCRIPT_GAP.sub("", text)
