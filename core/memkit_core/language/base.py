"""The protocols for what a language provides. Each field of `Language` is a module that mypy checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from memkit_core.language import topics
from memkit_core.language.date_grammar import DateGrammar


class Lexicon(Protocol):
    """A language's words. Each concept has one entry here, which every reader of text uses.

    The keys are English in every language. Spaces separate words, and commas separate phrases.
    """

    #: These words say nothing of a topic.
    STOP: str
    #: These words frame a question, and so are poor guides to its answer.
    FRAMING: str
    #: A rewording adds or drops these words freely.
    FILLER: str
    #: These words mean the same as their key. One inflection of a word is enough.
    SYNONYMS: dict[str, str]
    #: These are the other names of each relative, companion or pet, with any plurals after " / ".
    RELATIVES: dict[str, str]
    #: These are other names for exactly the same attribute. Two that could hold different values at once,
    #: such as a city and an address, must stay apart, or one would replace the other.
    ATTRIBUTES: dict[str, str]
    #: These phrases name an attribute after "forget what I said about".
    TOPICS: dict[str, str]
    #: These names of attributes are too common as words to show what a text is about.
    VAGUE: str
    #: In the name of an attribute, each key is spelled as its value.
    SPELLINGS: dict[str, str]
    #: As the subject of a fact, these phrases mean the user.
    SELF: str
    #: A full stop after one of these never ends a sentence.
    TITLES: str
    #: A full stop after one of these ends a sentence only before a capital.
    ABBREVIATIONS: str

    def stem(self, word: str) -> str:
        """Return the form that a word shares with its inflections. Leave another language's word alone."""

    def as_listener_says(self, text: str) -> str:
        """Return the text with "I" and "my" in place of "you" and "your"."""

    def in_first_person(self, text: str, name: str) -> str:
        """Return the text with "I" and "my" in place of a name."""


class Places(Protocol):
    #: Each region has its best-known parts, with "/" between its names. Larger regions come first.
    PLACES: dict[str, str]
    #: These follow a place's name and add nothing to it.
    ENDINGS: list[str]


class Statements(Protocol):
    """The patterns by which facts about people are stated. Case is ignored. `text.parser` explains slots."""

    #: Each key is the one spelling that the rules know for these words.
    SPELLINGS: dict[str, str]
    #: Each pattern is replaced, to turn other wordings into the one that the rules know.
    REWRITES: list[tuple[str, str]]
    #: The first of these that opens a clause is its subject. Its named groups say who that is.
    SUBJECTS: list[str]
    #: A clause that opens so is not about the speaker, and nor is one without a subject that is joined to it.
    SOMEONE_ELSE: str
    #: What is left of "my job is" or "Ana's job is" opens with this.
    POSSESSIVE: str
    #: These clauses have no subject, and are still about the speaker.
    SUBJECTLESS: str
    #: Replacing one of these openings makes the user the speaker of a free-text memory, such as "Is vegan".
    THIRD_PERSON: list[tuple[str, str]]
    #: This opens a clause, or stands before it, to say where it holds.
    CONTEXT: str
    #: These two are dropped from a predicate, but for their groups, before the rules are tried.
    FILLER: str
    NOT: str
    #: This shows that a statement reports a change.
    NOW: str
    #: This shows that a change happened long ago.
    LONG_AGO: str
    #: With a negation, this says that something is over.
    ANY_MORE: str
    #: These rules state, change and end a fact.
    STATES: list[str]
    CHANGES: list[str]
    ENDINGS: list[str]
    #: When negated, these rules end a fact whatever its value.
    THERE: list[str]
    #: These rules state something when negated. Any other rule, when negated, ends its fact.
    NEGATED: list[str]
    #: These rules take any words as a value, so they apply only where the tagger sees their key's topic.
    #: Those for a name also apply to a relative, and after a greeting.
    ON_TOPIC: dict[str, list[str]]
    #: These give the speaker's name even with no greeting.
    INTRODUCTIONS: list[str]
    #: Each key is an assistant's question, and its rule reads a bare reply.
    ANSWERS: dict[str, str]
    #: These match a possessive with a word such as "new" or "old", which is no part of the attribute's name.
    NEWEST: str
    FORMER: str
    #: This is a bare reply, or the value that a correction gives.
    BARE: str
    #: This ends what was just said, or what the assistant asked about in the words of `STILL`.
    NO_LONGER: str
    STILL: str
    #: This gives the old value, as in "I live in Bruges, not Ghent".
    INSTEAD_OF: str


class Shapes(Protocol):
    """What the values in statements look like. The rules' slots name many more shapes than these.

    A shape matches at the start of its slot. If it has a group named `value`, only that is kept.
    A group named `last` ends a list.
    """

    #: This looks like a value whatever its attribute is.
    VALUE: str
    #: These plain words are a value only where one is expected.
    PLAIN: str
    #: This stands between the items of a list.
    LIST_GAP: str


@dataclass(frozen=True, eq=False)
class Language:
    #: This is a regular expression for one word, or for one character of a script without spaces.
    word: str
    #: The language is written in Latin letters, so ASCII text may be in it.
    is_latin: bool
    #: The firewall shows this in place of an answer that it withholds.
    refusal: str
    lexicon: Lexicon
    places: Places
    grammar: topics.Grammar[str]
    clauses: topics.Clauses[str]
    statements: Statements
    shapes: Shapes
    attributes: topics.Attributes[str]
    questions: topics.Questions[str]
    events: topics.Events[str]
    claims: topics.Claims[str]
    numbers: topics.Numbers[str]
    secrets: topics.Secrets[str]
    dates: DateGrammar
    #: This rewrites the timestamp of an imported message so that dateutil reads it rightly.
    plain_timestamp: Callable[[str], str]
    #: This gives the tokens to take off the general estimate for a passage, in o200k_base and cl100k_base.
    token_discount: Callable[[str], tuple[float, float]]


def singular_names(relatives: dict[str, str]) -> list[str]:
    """Return each way to name one of a lexicon's relatives."""
    others = (name for names in relatives.values() for name in names.partition(" / ")[0].split(", "))
    return [*relatives, *filter(None, others)]
