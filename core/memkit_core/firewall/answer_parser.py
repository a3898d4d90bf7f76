"""The parser that finds the values in each sentence of an answer, and the records that they are about.

Only what came before a sentence is used, so a stream gets the same verdicts as the whole answer.
"""

import re
from dataclasses import dataclass, field
from itertools import chain, filterfalse, pairwise

from memkit_core.facts.vocabulary import find
from memkit_core.firewall.evidence_set import LONGEST_TAGGED, EvidenceSet
from memkit_core.firewall.sources import is_title, labels
from memkit_core.firewall.tool_results import cells
from memkit_core.language.cues import CLAIMS, GRAMMAR, NUMBERS
from memkit_core.lazy import lazy
from memkit_core.text.clauses import phrases
from memkit_core.text.concepts import Words, concepts, topics, words
from memkit_core.text.normalize import fold
from memkit_core.text.sentences import is_question, unnumbered
from memkit_core.text.spans import Span
from memkit_core.text.tags import Tags
from memkit_core.text.values import Value, find_values, is_range, range_ends

#: These are the names of records that a text mentions, by the field that holds them.
RecordNames = dict[str, set[str]]

FEW_WORDS = 3

_LIST_LINE = re.compile(r"\s{0,40}(?:[-+•|]|\*(?!\*)|\**\d{1,2}[.)、]|$)")
_CODE = re.compile(r"`[^`]*[ (=][^`]*`|\$\$.*|\\[(\[].*|\[\^?\d{1,2}\]")
_HYPHENS = str.maketrans("\u2010\u2011", "--")
_COMMAS = (",", "，", "、")
# In 3/22 either number may be the month, and 4/5 or 8/10 is a rating.
_SHORT_DATE = re.compile(r"(?<![\d./])[0-3]?\d/(?!5\b|10\b)[0-3]?\d(?![\d/])")
_DIGIT = re.compile(r"\d")


@dataclass(eq=False)
class AnswerSentence:
    """One sentence of an answer, with what it takes over from the sentences before it."""

    #: Code and list marks are replaced by spaces in this text, so that offsets are kept.
    text: str
    evidence: EvidenceSet
    #: This many sentences of the answer came before this one.
    number: int
    #: These records were named before this sentence, in the answer or else in the question.
    earlier_names: RecordNames = field(default_factory=dict)
    #: This line introduces the list or the table that the sentence stands in.
    heading: str = ""
    columns: list[str] = field(default_factory=list)
    #: The sentence opens or continues a made-up case, such as "Say you borrow $10,000."
    is_made_up: bool = False

    @lazy
    def wording(self) -> str:
        """Return the text with spaces in place of its values."""
        text = self.text
        for value in (stated.value for stated in self.values):
            text = text[: value.start] + " " * (value.end - value.start) + text[value.end :]
        return text

    @lazy
    def words(self) -> Words:
        return frozenset(words(self.wording))

    @lazy
    def names(self) -> RecordNames:
        return names_in(self.text, self.evidence)

    @property
    def asks(self) -> bool:
        return is_question(self.text)

    @property
    def subjects(self) -> RecordNames:
        return self.names or self.earlier_names

    @lazy
    def names_record(self) -> bool:
        """Tell whether the sentence names a record by its name or its id."""
        return any(map(is_title, self.names))

    @lazy
    def clauses(self) -> list[Span]:
        return phrases(self.text)

    @lazy
    def values(self) -> list["StatedValue"]:
        found = find_values(self.text, self.evidence.now)
        values = [end for value in found for end in range_ends(value, self.text)]
        return [
            StatedValue(self, value, label | self._column(value))
            for value, label in zip(values, labels(self.text, values), strict=True)
            if not self._measures_nothing(value)
        ]

    @lazy
    def first_unasserted(self) -> int:
        """Return where the first value that is supposed or denied starts, or else where the sentence ends."""
        return next(filterfalse(self.asserts, (each.value.start for each in self.values)), len(self.text))

    @lazy
    def tags(self) -> Tags:
        """Return the tagger's reading of what the sentence claims about the user."""
        return self.evidence.tag_answer(self.text[:LONGEST_TAGGED].rstrip())

    def claimed(self, least: float) -> list[Span]:
        """Return the spans that have at least this chance of being claims about the user's life."""
        # An agent's "your order" is about the records, which have checks of their own.
        if (
            self.is_made_up
            or self.evidence.results
            or not (self.number < 2 or GRAMMAR.LISTENER.is_in(self.text))
        ):
            return []
        return [span for span in self.tags.runs("holds", least, (0, len(self.text))) if self.asserts(span[0])]

    def clause_at(self, position: int) -> Span:
        return next(span for span in self.clauses if position < span[1])

    def asserts(self, position: int) -> bool:
        """Tell whether the words at this position are said to be so, rather than supposed or denied."""
        start, end = self.clause_at(position)
        is_supposed = CLAIMS.SUPPOSED.is_in(self.text[start : position + 4])
        return not (is_supposed or CLAIMS.DENIAL.is_in(self.text[start:end]))

    def states(self, position: int) -> bool:
        """Tell whether the words at this position are asserted, and are neither a question nor advice."""
        clause = self.text[slice(*self.clause_at(position))]
        return self.asserts(position) and not self.asks and not CLAIMS.ADVICE.is_in(clause)

    def _measures_nothing(self, value: Value) -> bool:
        """Tell whether a number measures nothing, like the "one" of "this one" or the 2 of "Option 2"."""
        if value.number is None or (value.unit and value.unit.dimension != "duration"):
            return False
        if any(day.start() <= value.start < day.end() for day in _SHORT_DATE.finditer(self.text)):
            return True
        return (value.partial and value.number == 1) or (
            value.number <= 20 and bool(NUMBERS.PLACE.before(self.text, value.start))
        )

    def _column(self, value: Value) -> Words:
        n = self.text.count("|", 0, value.start) - 1
        return frozenset(words(self.columns[n])) if 0 <= n < len(self.columns) else frozenset()


@dataclass(eq=False)
class StatedValue:
    """A value as a sentence of the answer states it."""

    sentence: AnswerSentence
    value: Value
    #: These are the words beside the value, and those at the top of its column in a table.
    label: Words

    @property
    def text(self) -> str:
        return self.sentence.text[self.value.start : self.value.end]

    @lazy
    def clause(self) -> str:
        return self.sentence.text[slice(*self.sentence.clause_at(self.value.start))]

    @lazy
    def lead(self) -> str:
        """Return the wording of the value's clause, from its start to the end of the value."""
        return self.sentence.wording[self.sentence.clause_at(self.value.start)[0] : self.value.end]

    @lazy
    def words(self) -> Words:
        """Return the words of the clause that holds this value."""
        return frozenset(words(self.sentence.wording[slice(*self.sentence.clause_at(self.value.start))]))

    @lazy
    def is_limit(self) -> bool:
        text, value = self.sentence.text, self.value
        bound = NUMBERS.BELOW.before(text, value.start) or NUMBERS.ABOVE.before(text, value.start)
        return bool(bound or NUMBERS.OR_MORE.match(text, value.end))

    @lazy
    def in_range(self) -> bool:
        values = [stated.value for stated in self.sentence.values]
        return any(self.value in pair and is_range(self.sentence.text, *pair) for pair in pairwise(values))

    @lazy
    def is_choice(self) -> bool:
        """Tell whether the value is one of several that are offered, as in "1 or 2 GB?"."""
        text, values = self.sentence.text, [stated.value for stated in self.sentence.values]
        last = values.index(self.value)
        while last + 1 < len(values) and text[values[last].end : values[last + 1].start].strip() in _COMMAS:
            last += 1
        gaps = (text[a.end : b.start] for a, b in pairwise(values[max(0, last - 1) : last + 2]))
        return any(map(CLAIMS.OR.is_in, gaps))

    @lazy
    def is_rough(self) -> bool:
        is_hedged = NUMBERS.ROUGHLY.before(self.sentence.text, self.value.start)
        return bool(is_hedged or CLAIMS.ROUGHLY_AFTER.is_in(self.clause))

    @lazy
    def topic(self) -> Words:
        """Return the words that say what this is the value of. A bare "It's 25" takes the question's."""
        unit = self.value.unit
        dimension = unit.dimension if unit else self.value.kind
        measured = concepts(dimension) & topics() - concepts("id amount quantity")
        is_reply = self.sentence.number < 2 and len(self.words) <= 1
        return self.label | measured or frozenset(words(self.sentence.evidence.questions[0] * is_reply))

    @lazy
    def names(self) -> RecordNames:
        """Return the names of the records that this value is said to belong to."""
        sentence, clause = self.sentence, fold(self.clause)
        for name in set().union(*sentence.names.values()):
            clause = clause.replace(name, " ")
        if CLAIMS.ANOTHER.is_in(clause) or CLAIMS.RESPECTIVELY.is_in(sentence.text):
            return {}
        if sentence.names:
            # A name after the value may open the next item: "A ($5) for B ($6)".
            start = sentence.clause_at(self.value.start)[0]
            return sentence.names | names_in(sentence.text[start : self.value.end], sentence.evidence)
        # "It costs $20" goes on about the same record; new words may bring in another.
        new_words = self.words - sentence.evidence.result_words
        goes_on = len(new_words) <= FEW_WORDS and not CLAIMS.DIFFERENCE.is_in(clause)
        return sentence.earlier_names if goes_on else {}


class AnswerParser:
    """A parser for the sentences of one answer, which keeps track of its lists, tables and code blocks."""

    def __init__(self, evidence: EvidenceSet) -> None:
        self._evidence = evidence
        self._previous: AnswerSentence | None = None
        self._is_fiction = CLAIMS.ASKS_FICTION.is_in(evidence.questions[0]) and not evidence.new_results
        self._in_code = self._in_list = False
        self._starts_line = True
        self._heading = self._last_line = ""
        self._columns: list[str] = []
        self._count = 0

    def parse(self, text: str) -> AnswerSentence | None:
        """Parse the next sentence. Return None for code, and for fiction that the user asked for."""
        starts_line, self._starts_line = self._starts_line, text.endswith("\n")
        if text.count("```") % 2:
            self._in_code = not self._in_code
            return None
        if self._in_code or self._is_fiction or not text.strip():
            return None
        was_in_list = self._in_list
        if starts_line:
            self._follow_layout(text)
            text = unnumbered(text)
        self._last_line = text
        for idiom in CLAIMS.IDIOM.finditer(text):
            text = text[: idiom.start()] + _blank(idiom) + text[idiom.end() :]
        previous = self._previous
        spoken_of = chain(*previous.subjects.values()) if previous else self._evidence.questions[:1]
        evidence = self._evidence.about(text, " ".join(spoken_of))
        earlier_names = previous.subjects if previous else names_in(evidence.questions[0], evidence)
        if (was_in_list and not self._in_list) or self._columns:
            earlier_names = {}  # Nothing carries over out of a list, or from one row of a table to the next.
        is_made_up = bool(previous and previous.is_made_up) or CLAIMS.IMAGINE.is_in(text)
        text = _CODE.sub(_blank, text).translate(_HYPHENS)
        self._previous = AnswerSentence(
            text, evidence, self._count, earlier_names, self._heading, self._columns, is_made_up
        )
        self._count += 1
        return self._previous

    def _follow_layout(self, line: str) -> None:
        if not line.startswith("|"):
            self._columns = []
        elif not self._columns and not _DIGIT.search(line):
            self._columns = cells(line)
        self._in_list = bool(_LIST_LINE.match(line))
        if not self._in_list:
            self._heading = ""
        elif not self._heading and self._last_line.rstrip(" *\n").endswith((":", "：")):
            self._heading = self._last_line


def names_in(text: str, evidence: EvidenceSet) -> RecordNames:
    """Return the names of the results' records that a text mentions."""
    if not evidence.results:
        return {}
    text = fold(_with_full_names(text, evidence))
    found: RecordNames = {}
    for name, keys in (item for source in evidence.results for item in source.names.items()):
        if name in text and find(name, text) >= 0:
            found.setdefault(name, set()).update(keys)
    names: RecordNames = {}
    for name, keys in found.items():
        in_longer_names = sum(text.count(longer) for longer in found if name in longer and name != longer)
        if text.count(name) > in_longer_names:
            for key in keys:
                names.setdefault(key, set()).add(name)
    return names


def _with_full_names(text: str, evidence: EvidenceSet) -> str:
    """Replace "the Corolla" with "the Toyota Corolla", if only one name on record has that word."""

    def full(short: re.Match[str]) -> str:
        word = fold(short["name"])
        names = {name for source in evidence.results for name in source.names if word in name.split()}
        is_common = not topics().isdisjoint(words(word))
        return names.pop() if len(names) == 1 and not is_common else short[0]

    return CLAIMS.SHORT_NAME.sub(full, text)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
