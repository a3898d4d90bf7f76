"""The parser of one clause's subject and predicate, which follows one language's `statements` and `shapes`.

The predicate is matched against rules such as `"lives? in <home:PLACE>"`. A slot names an attribute and the
shape that its value must have, with "+" for a list of values. A slot with no shape stands for any value.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from memkit_core.language import LANGUAGES, Language
from memkit_core.language.notation import expand
from memkit_core.records.facts import Kind

_SLOT = re.compile(r"<(\w+)(?::([A-Z_]+)(\+)?)?>")

#: These are the values that were found for each slot of a rule.
Slots = dict[str, list[str]]


class _CompiledRule(NamedTuple):
    pattern: re.Pattern[str]
    #: Each slot has a name, a shape, and "+" if it takes a list.
    slots: list[tuple[str, str, str]]


class Parser:
    def __init__(self, language: Language) -> None:
        self._language, self._tables = language, (tables := language.statements)
        self._pattern, self._rule = cache(self._compile), cache(self._compile_rule)
        self._spellings = {w: plain for plain, words in tables.SPELLINGS.items() for w in words.split(", ")}
        self.someone_else = self._pattern(tables.SOMEONE_ELSE)
        self.subjectless, self.context = self._pattern(tables.SUBJECTLESS), self._pattern(tables.CONTEXT)
        self.no_longer, self.still = self._pattern(tables.NO_LONGER), self._pattern(tables.STILL)
        self.bare, self.instead_of = self._pattern(tables.BARE), self._pattern(tables.INSTEAD_OF)

    def plain(self, text: str) -> str:
        """Return the clause with its contractions spelled out, in the wording that the rules know."""
        text = " ".join([self._spellings.get(word.lower(), word) for word in text.split(" ")])
        for pattern, replacement in self._tables.REWRITES:
            text = self._pattern(pattern).sub(replacement, text)
        return text

    def subject(self, text: str) -> tuple[dict[str, str], str]:
        """Return the named groups of the subject that opens the clause, if one does, and the predicate."""
        for pattern in self._tables.SUBJECTS:
            if match := self._pattern(pattern).match(text):
                groups = {name: words for name, words in match.groupdict().items() if words is not None}
                return groups, (self._tables.POSSESSIVE * ("owner" in groups) + text[match.end() :]).strip()
        return {}, text

    def predicate(
        self,
        text: str,
    ) -> tuple[Kind, Slots]:
        """Return the kind of evidence in a predicate, and its values."""
        tables = self._tables
        stating: Kind = "change" if self._pattern(tables.NOW).search(text) else "statement"
        if former := self._pattern(tables.FORMER).match(text):
            return "ending", self._first_match(tables.STATES, tables.POSSESSIVE + text[former.end() :])
        if newest := self._pattern(tables.NEWEST).match(text):
            stating, text = "change", tables.POSSESSIVE + text[newest.end() :]
        text = self._without_filler(text)
        positive, negated = self._pattern(tables.NOT).subn(_groups, text, count=1)
        order: list[tuple[list[str], Kind]]
        if not negated:
            order = [(tables.CHANGES, "change"), (tables.STATES, stating), (tables.ENDINGS, "ending")]
        elif self._pattern(tables.ANY_MORE).search(text):
            order = [(tables.STATES, "ending"), (tables.THERE, "ending"), (tables.NEGATED, "change")]
        else:
            order = [(tables.NEGATED, "statement"), (tables.STATES, "ending")]
        positive = self._without_filler(positive)
        for rules, kind in order:
            if slots := self._first_match(rules, positive):
                is_old_story = rules is tables.CHANGES and self._pattern(tables.LONG_AGO).search(text)
                return kind, {} if is_old_story else slots
        return "statement", {}

    def on_topic(self, text: str, topic: str) -> Slots:
        """Return the values in a predicate such as "is Maren", which has them only if it is on this topic."""
        rules = self._tables.ON_TOPIC.get(topic, self._tables.INTRODUCTIONS)
        return self._first_match(rules, self._without_filler(text))

    def answer(self, question: str, reply: str) -> Slots:
        """Return the values that a bare reply gives, in view of the question that it answers."""
        asked = [rule for cue, rule in self._tables.ANSWERS.items() if self._pattern(cue).search(question)]
        return self._first_match(asked, reply) if len(asked) == 1 else {}

    def value(self, text: str, *, whole: bool = False, plain: bool = False) -> str:
        """Return what looks like a value at the start of the text, or "". If `plain`, any few words may."""
        found = self._values(self._language.shapes.VALUE, text, whole=whole)
        return next(iter(found or (self._values(self._language.shapes.PLAIN, text) if plain else ())), "")

    def _values(self, shape: str, text: str, *, many: bool = False, whole: bool = False) -> list[str]:
        """Return the value of this shape that opens the text, or with `many` the list of such values."""
        found: list[str] = []
        pattern = self._pattern(shape)
        list_gap = self._pattern(self._language.shapes.LIST_GAP)
        while (match := pattern.match(text)) and match[0].strip():
            groups = match.groupdict()
            found.append((groups.get("value") or match[0]).strip(' "'))
            text = text[match.end() :]
            if not many or groups.get("last") or not (gap := list_gap.match(text)):
                break
            text = text[gap.end() :]
        return [] if whole and text.strip() else found

    def _first_match(self, rules: Iterable[str], text: str) -> Slots:
        """Return the slots of the first rule that matches with a value of the right shape in each."""
        for pattern, slots in map(self._rule, rules):
            if match := pattern.match(text):
                found: Slots = {}
                for name, shape, many in slots:
                    # Only the last slot may have words left over: "a nurse who helps at X" works elsewhere.
                    whole = bool(shape) and match.end(name) < len(text)
                    found[name] = (
                        self._values(shape, match[name], many=bool(many), whole=whole) if shape else []
                    )
                    if shape and not found[name]:
                        break
                else:
                    return found
        return {}

    def _without_filler(self, text: str) -> str:
        return self._pattern(self._tables.FILLER).sub(_groups, text, count=1)

    def _compile(self, pattern: str) -> re.Pattern[str]:
        return re.compile(expand(pattern, self._tables, self._language.shapes, self._language.grammar), re.I)

    def _compile_rule(self, rule: str) -> _CompiledRule:
        def group(slot: re.Match[str]) -> str:
            if not slot[2]:
                return ""
            return f"(?P<{slot[1]}>.+)" if slot.end() == len(rule) else f"(?P<{slot[1]}>.+?)"

        slots = [(name, shape and f"{{{shape}}}", many) for name, shape, many in _SLOT.findall(rule)]
        return _CompiledRule(self._pattern(_SLOT.sub(group, rule)), slots)


def parsers_for(text: str) -> list[Parser]:
    """Return a parser for each language whose script the text uses."""
    used = [language for language in LANGUAGES if re.search(language.word, text)]
    return [_parser(language) for language in used or LANGUAGES]


_parser = cache(Parser)


def _groups(match: re.Match[str]) -> str:
    return "".join(match.groups(""))
