"""The sources of evidence, each read into passages (sentences and records) and their labelled values."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import chain

from msgspec import structs

from memkit_core.facts.fact import masked
from memkit_core.firewall.phrases import Phrase, phrase_of
from memkit_core.firewall.rows import Rows
from memkit_core.firewall.tool_results import BracketGroup, pieces
from memkit_core.firewall.verdicts import Citation
from memkit_core.language.cues import CLAIMS
from memkit_core.lazy import lazy
from memkit_core.text.clauses import phrases
from memkit_core.text.concepts import Words, broadened, concepts, entailed, key_words, words
from memkit_core.text.normalize import fold
from memkit_core.text.parsed import parse
from memkit_core.text.secrets import MASK, mask, secret_spans
from memkit_core.text.sentences import sentences, unnumbered
from memkit_core.text.terms import is_unspaced, keywords
from memkit_core.text.units import MeasureUnit, is_money, unit_named
from memkit_core.text.values import MAY_HOLD_A_VALUE, Value, find_values, is_range, plain_number

_LONGEST_QUOTE = 1000
_LONGEST_NAME = 80
_MOST_KEYS = 1000
_WORDS_BEFORE, _WORDS_AFTER = 4, 3
_RATE = re.compile(r"(?:^|[_.])per_|Per[A-Z]")
# A field such as "nightlyRate" has the stem of "rating", but holds a price.
_PRICE_RATE = re.compile(r"(?i)(?:(?<=ly)|(?<=room)|(?<=base)|(?<=day)|^)_?rate(?![a-z])")
_LAST_DIGITS = re.compile(r"(?i)last_?(?:4|four)|mask$|tail$|尾号")
_NOTHING = ("", "null", "None")
_KEY_SUFFIX = re.compile(r"[A-Z]?[a-z]{2,}$")


@dataclass(eq=False)
class Source:
    """A turn, a document, the system prompt, or the facts for a sentence. It is parsed on first use."""

    kind: str
    text: str
    at: datetime
    #: Later sources have higher numbers.
    order: float
    id: str | None = None
    #: This is the name of the tool that returned the text, or the question that a short reply answers.
    about: str = ""
    failed: bool = False
    #: Other turns have shown these values in the text to be secrets.
    known_secrets: Sequence[str] = ()
    #: These words were withdrawn, and the text has spaces in their place.
    withdrawn: Sequence[str] = ()
    #: If the text has only some rows of a large source, this is that source.
    whole: "Source | None" = None

    @lazy
    def rows(self) -> Rows:
        return Rows(self.text)

    @lazy
    def without_rows(self) -> "Source":
        return replace(self, text=self.rows.text_with(()), whole=self)

    def with_rows(self, rows: Collection[int]) -> "Source":
        return replace(self, text=self.rows.text_with(rows), whole=self) if rows else self.without_rows

    @lazy
    def passages(self) -> list["SourcePassage"]:
        found: list[SourcePassage] = []
        for piece in pieces(self.text):
            if isinstance(piece, str):
                found += [SourcePassage(self, piece[a:b]) for a, b in parse(piece).sentences]
            else:
                found.append(root := SourcePassage(self))
                _fill(root, piece, "", found)
        return found

    @lazy
    def values(self) -> list["KnownValue"]:
        return [known for passage in self.passages for known in passage.values]

    @lazy
    def words(self) -> Words:
        return key_words(self.about).union(*(passage.words for passage in self.passages))

    @lazy
    def terms(self) -> frozenset[str]:
        return keywords(self.text)

    @property
    def is_empty(self) -> bool:
        return not any(passage.sentence or passage.fields for passage in self.passages)

    @lazy
    def names(self) -> dict[str, set[str]]:
        """Return the names of the source's records, each with the fields that hold it."""
        found: dict[str, set[str]] = {}
        for passage in self.passages:
            for key, name in passage.names.items():
                found.setdefault(name, set()).add(key)
        return found

    @lazy
    def secrets(self) -> list[str]:
        if self.whole:
            return self.whole.secrets
        return [self.text[start:end] for start, end in secret_spans(self.text, self.known_secrets)]

    def cite(self, quote: str = "") -> Citation:
        """Cite a quote from the source, or else its start, with every secret of the whole text masked."""
        quote = quote or self.text
        for secret in self.secrets:
            quote = quote.replace(secret, MASK)
        return Citation(self.kind, mask(quote[:_LONGEST_QUOTE], self.known_secrets), self.id)


@dataclass(eq=False)
class SourcePassage:
    """One sentence of a source, or one record with its fields keyed by path, such as "address.zip"."""

    source: Source
    sentence: str = ""
    parent: "SourcePassage | None" = None
    fields: list[tuple[str, str]] = field(default_factory=list)
    #: Each list in the record is kept under its path, with None in place of a plain item.
    lists: dict[str, list["SourcePassage | None"]] = field(default_factory=dict)
    #: For a fact that is not about the user, these words say whom or what it is about.
    owner: Words = frozenset()
    #: If the owner is a person, this is their name or their role.
    person: str = ""
    #: For a fact, this says whether its attribute can have several values at once.
    many: bool = False

    @lazy
    def words(self) -> Words:
        own = frozenset(words(self.sentence)) | key_words(" ".join(chain.from_iterable(self.fields)))
        return broadened(own | entailed(self.sentence) if self.source.kind == "user" else own)

    @lazy
    def values(self) -> list["KnownValue"]:
        found = [KnownValue(v, label, self) for v, label in _labelled_values(self.sentence, self.source.at)]
        for key, text in self.fields:
            label, unit = _label_and_unit(key)
            if number := plain_number(text):
                found.append(KnownValue(structs.replace(number, unit=unit), label, self, key, text))
            elif MAY_HOLD_A_VALUE.search(text) or len(text) > _LONGEST_NAME:
                inside = _labelled_values(text, self.source.at)
                found += [KnownValue(value, label | near, self, key, text) for value, near in inside]
        return found

    @lazy
    def names(self) -> dict[str, str]:
        """Return the fields by which an answer could name this record, or a record that holds it."""
        own = {leaf_key(k): fold(text).lstrip("#") for k, text in reversed(self.fields) if _is_name(k, text)}
        return (self.parent.names if self.parent else {}) | own

    @lazy
    def own_phrases(self) -> list[tuple[str, Phrase]]:
        """Return the last key and the phrase of each field that holds a few words, other than a status."""
        described = ((key, text) for key, text in self.fields if key and not is_status(key))
        return [(leaf_key(key), phrase) for key, text in described if (phrase := phrase_of(text))]

    @lazy
    def phrases(self) -> dict[str, set[Phrase]]:
        """Return the record's phrases by key, with those that it takes over from the records that hold it."""
        own: dict[str, set[Phrase]] = {}
        for key, phrase in self.own_phrases:
            own.setdefault(key, set()).add(phrase)
        return self.parent.phrases | own if self.parent else own

    @lazy
    def identity(self) -> tuple[str, str] | None:
        """Return the key and text of the id that would show a later record to be about the same thing."""
        return next(((leaf_key(key), text) for key, text in self.fields if is_id(key)), None)

    @lazy
    def all_ids(self) -> frozenset[tuple[str, str]]:
        """Return the ids of this record and of those that hold it. Two variants share a product's id."""
        own = frozenset((leaf_key(key), text) for key, text in self.fields if is_id(key))
        return own | self.parent.all_ids if self.parent else own

    @lazy
    def status(self) -> str | None:
        """Return the key of the field that holds the record's status."""
        return next((key for key, text in self.fields if is_status(key) and text not in _NOTHING), None)

    @lazy
    def currency(self) -> MeasureUnit | None:
        """Return the currency that a field of this record, or of one that holds it, gives its amounts."""
        units = (unit_named(text) for k, text in self.fields if key_words(leaf_key(k)) & concepts("currency"))
        return next(filter(is_money, units), self.parent.currency if self.parent else None)

    @lazy
    def only_asks(self) -> bool:
        """Tell whether the user only asks, in this passage, whether something is so."""
        return self.source.kind == "user" and CLAIMS.DOUBT.is_in(self.sentence)

    def is_named(self, names: Mapping[str, set[str]]) -> bool:
        """Tell whether the record has some of these fields, and one of the given names in each of them."""
        shared = names.keys() & self.names.keys()
        return bool(shared) and all(self.names[key] in names[key] for key in shared)

    def cite(self, key: str | None = None) -> Citation:
        fields = enumerate(self.fields)
        shown = [(k, v) for n, (k, v) in fields if key in (None, k) or (n < 3 and is_title(k))]
        quote = self.sentence or ", ".join(f"{k}: {masked(leaf_key(k), v)}" for k, v in shown)
        return self.source.cite(quote)


@dataclass(eq=False, slots=True)
class KnownValue:
    """A value that the evidence holds, with the passage that it stands in."""

    value: Value
    #: These are the words of the value's field name, or the words beside it in a sentence.
    label: Words
    passage: SourcePassage
    #: For a value in a record, these are the path and the whole text of its field.
    key: str = ""
    text: str = ""

    def cite(self) -> Citation:
        return self.passage.cite(self.key)


@lru_cache(maxsize=_MOST_KEYS)
def _label_and_unit(key: str) -> tuple[Words, MeasureUnit | None]:
    """Return the words of a field's name, and the unit that it ends in, as "distance_km" does."""
    suffix = None if _RATE.search(key) else _KEY_SUFFIX.search(key)
    return key_words(_PRICE_RATE.sub(" price", key)), unit_named(suffix[0].lower()) if suffix else None


def _labelled_values(text: str, now: datetime) -> Iterator[tuple[Value, Words]]:
    """Yield each value in a text, with the words beside it."""
    for start, end in sentences(text):
        sentence = text[start:end]
        values = find_values(unnumbered(sentence) if sentence[3:].strip() else sentence, now)
        yield from zip(values, labels(sentence, values), strict=True)


def labels(sentence: str, values: Sequence[Value]) -> Iterator[Words]:
    """Yield the words on either side of each value, up to the next value or the end of the clause."""
    spans = phrases(sentence) if values else []
    for n, value in enumerate(values):
        first = n - 1 if n and is_range(sentence, values[n - 1], value) else n
        last = n + 1 if n + 1 < len(values) and is_range(sentence, value, values[n + 1]) else n
        start = max(start for start, _ in spans if start <= value.start)
        end = min(end for _, end in spans if end >= value.end)
        before = words(sentence[max(start, values[first - 1].end if first else 0) : values[first].start])
        following = values[last + 1].start if last + 1 < len(values) else end
        after = words(sentence[values[last].end : min(end, following)])
        # Between two values, all words but the first belong to the second value.
        yield frozenset(before[-_WORDS_BEFORE:] + after[: 1 if following < end else _WORDS_AFTER])


@lru_cache(maxsize=_MOST_KEYS)
def is_id(key: str) -> bool:
    return bool(key_words(leaf_key(key)) & concepts("id")) or key.lower().endswith(("_number", "号"))


@lru_cache(maxsize=_MOST_KEYS)
def is_title(key: str) -> bool:
    """Tell whether a field holds its record's id or name."""
    return is_id(key) or bool(key_words(leaf_key(key)) & concepts("name"))


@lru_cache(maxsize=_MOST_KEYS)
def is_status(key: str) -> bool:
    return bool(key_words(leaf_key(key)) & concepts("status"))


def _is_name(key: str, text: str) -> bool:
    if not key or not (4 if text.isascii() else 2) <= len(text) <= _LONGEST_NAME or is_status(key):
        return False
    proper = (text[0].isupper() or is_unspaced(text)) and text not in ("True", "False", "None")
    return is_title(key) or bool(_LAST_DIGITS.search(key)) or proper


def leaf_key(key: str) -> str:
    """Return the last key of a field's path, such as "zip" for "address.zip"."""
    return key.rpartition(".")[2]


def _fill(passage: SourcePassage, group: BracketGroup, path: str, found: list[SourcePassage]) -> None:
    """Add a group's fields to a passage. Each record in a list, or in a map by id, gets its own passage."""
    for key, item in group.items:
        listed = not key or any(map(str.isdigit, key))
        if isinstance(item, str):
            passage.fields.append((f"{path}.{key}".strip("."), item))
            if not key:
                passage.lists.setdefault(path, []).append(None)
        elif listed:
            child = SourcePassage(passage.source, parent=passage, fields=[("id", key)] if key else [])
            passage.lists.setdefault(path, []).append(child)
            found.append(child)
            _fill(child, item, "", found)
        else:
            _fill(passage, item, f"{path}.{key}".strip("."), found)
