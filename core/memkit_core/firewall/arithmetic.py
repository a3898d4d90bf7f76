"""Values that follow from the evidence: roundings, counts, and sums of related values.

Almost any number is the sum of some others. So the most closely related values are tried first,
and the fewer digits a figure has, the fewer tries it gets.
"""

import ast
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, combinations, islice, product
from typing import NamedTuple

from memkit_core.firewall.fields import holds_money, is_of_its_field
from memkit_core.firewall.reading import Figure
from memkit_core.firewall.sources import Datum, Entry, Source
from memkit_core.firewall.values import Value, comparable, cued, in_unit_of, same
from memkit_core.firewall.words import concepts, key_words, says, topics
from memkit_core.lazy import lazy

#: Tries for each way of deriving a figure, by its significant digits.
_TRIES = {1: 12, 2: 20, 3: 60, 4: 300}
_MOST_TRIES = 2000
#: A figure this long is unlikely to be met by chance, so it needs no word such as "total".
_TELLING_DIGITS = 4
_MOST_OPERANDS, _MOST_FACTORS = 12, 5
_ROUGH = 0.15
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Result(NamedTuple):
    number: float
    #: What it comes from.
    data: Sequence[Datum]


def approximates(figure: Figure, datum: Datum) -> bool:
    """Whether the figure is the datum rounded, scaled, or a true bound on it."""
    stated, text = figure.value, figure.sentence.text
    if stated.number is None or datum.value.number is None or not is_of_its_field(figure, datum):
        return False
    known = in_unit_of(stated, datum.value)
    if figure.is_limit:
        below, above = (cued(side, text, stated.start) for side in ("BELOW", "ABOVE"))
        return known <= stated.number if below else known >= stated.number or not above
    if stated.unit and not datum.value.unit:
        # Results often hold a share for a percentage, and cents for dollars.
        is_cents = stated.kind == "amount" and known >= 100 and known.is_integer()
        scale = 100 if stated.unit.dimension == "percent" else 0.01 if is_cents else 1
        if math.isclose(stated.number, known * scale):
            return True
    if stated.unit and stated.unit.dimension == "temperature":
        scales = known * 9 / 5 + 32, (known - 32) * 5 / 9
        if any(abs(stated.number - degrees) <= 0.5 for degrees in scales):
            return True
    converted = stated.unit and datum.value.unit and stated.unit != datum.value.unit
    return _rounds_to(
        stated.number, known, stated.step if figure.is_rough or converted else min(stated.step, 1)
    )


def counted(figure: Figure) -> Source | None:
    """The result with a list of as many items as the figure says: all, or all of a sort."""
    number = figure.value.number
    if number is None or figure.value.unit or not float(number).is_integer():
        return None
    # Only "I found 3" is sure to count them all. "The two items" may be any two.
    some = says("SOME", figure.sentence.text[figure.value.end :]) or not says("COUNTING", figure.lead)
    results = figure.sentence.grounds.results
    for entry in (entry for source in results for entry in source.entries):
        for items in entry.lists.values():
            sorts = Counter(field for item in items if item for field in set(item.fields))
            if number in (len(items), *sorts.values()) or (some and number < len(items)):
                return entry.source
    # Records of one sort often come from a call each.
    records = {e.identity: e for s in results for e in s.entries if e.identity and not e.parent}
    apart = Counter(
        (key, field)
        for (key, _), e in records.items()
        for field in (None, *e.fields)
        if field is None or field[0] == e.status
    )
    return results[0] if number > 1 and number in apart.values() else None


def shifted(figure: Figure, sources: Sequence[Source]) -> Datum | None:
    """The date that a figure lies a stated time after: a return's last day, or a night flight's arrival."""
    sentence, value = figure.sentence, figure.value
    if value.kind != "date" or value.moments[0] != value.moments[1]:
        return None
    rules = (d.value for s in sentence.grounds.rules for d in s.data if d.entry.words & figure.words)
    lengths = [*(each.value for each in sentence.figures), *rules]
    days = {
        (v.number or 0) * v.unit.size // 1440 for v in lengths if v.unit and v.unit.dimension == "duration"
    }
    days |= {1} if says("NEXT_DAY", sentence.text) and any(v.kind == "time" for v in lengths) else set()
    for datum in (d for source in sources for d in source.data if d.value.kind == "date"):
        for later in (datum.value.moments[0] + int(n) for n in days if 0 < n < 1000):
            if later <= date.max.toordinal() and same(value, Value("date", 0, 0, moments=(later, later))):
                return datum
    return None


def is_worked_out(figure: Figure) -> bool:
    """Whether it ends an equation that is right."""
    sentence, value = figure.sentence, figure.value
    if value.number is None or not re.search(r"[=≈]\W{0,4}$", sentence.text[: value.start]):
        return False
    parts, position = [], 0
    for other in (
        f.value for f in sentence.figures if f.value.end <= value.start and f.value.number is not None
    ):
        share = 100 if _is_percent(other) else 1
        parts += [*_symbols(sentence.text[position : other.start]), str((other.number or 0) / share)]
        position = other.end
    parts = [*parts, *_symbols(sentence.text[position : value.start])][-40:]
    results = (_evaluated(" ".join(parts[n:])) for n in range(len(parts) - 2))
    return any(_rounds_to(value.number, abs(result), min(value.step, 1)) for result in results)


@dataclass
class Derivation:
    """The search for operands that give a figure."""

    figure: Figure
    #: The answer's sound figures so far, latest first.
    stated: Sequence[Result]
    sources: Sequence[Source]

    def operands(self, *, doubted: bool) -> Sequence[Datum] | None:
        """A `doubted` figure is already known as something else's, so only the closest values count."""
        value, text = self.figure.value, self.figure.sentence.text
        if value.number is None:
            return None
        digits = len(f"{value.number:.2f}".replace(".", "").strip("0")) or 1
        telling = digits >= _TELLING_DIGITS and not doubted
        ways = [self._durations(), self._ages()]
        adds_up = not value.unit or value.unit.dimension not in ("rating", "temperature")
        if adds_up and (telling or says("SUM", text)):
            ways += [self._totals(), self._products(), self._subsets((1,))]
            ways += [] if doubted else [self._column_totals(), self._record_pairs(1)]
        if value.kind == "amount" and not doubted:
            ways += [self._per_head(), map(_sum, self._columns)]
        if telling or says("DIFFERENCE", text):
            ways += [self._changes(), self._products(), self._subsets((-1, 1))]
            ways += [] if doubted else [self._column_differences(), self._record_pairs(-1), self._swaps()]
            ways += [] if doubted else [self._balances()]
        if telling or says("SHARE", text):
            ways += [self._quotients()]
        step = value.step if self.figure.is_rough else 0.0102
        for number, data in chain.from_iterable(islice(way, _TRIES.get(digits, _MOST_TRIES)) for way in ways):
            if _rounds_to(value.number, abs(number), step) and all(
                abs(number) != d.value.number for d in data
            ):
                return data
        return None

    # From the values that are in play

    def _totals(self) -> Iterator[Result]:
        return (_sum(self._alike[:size]) for size in range(2, len(self._alike) + 1))

    def _changes(self) -> Iterator[Result]:
        """Old prices less new ones, whether they are listed in turn or in two runs."""
        for half in range(1, len(self._alike) // 2 + 1):
            yield _sum(self._alike[: 2 * half], (1, -1) * half)
            yield _sum(self._alike[: 2 * half], (1,) * half + (-1,) * half)

    def _subsets(self, signs: Sequence[int]) -> Iterator[Result]:
        for last, size in product(range(len(self._alike)), (1, 2, 3)):
            for others in combinations(self._alike[:last], size):
                yield from (_sum([self._alike[last], *others], (1, *s)) for s in product(signs, repeat=size))

    def _products(self) -> Iterator[Result]:
        pairs = (_sum(pair, (1, sign)) for pair in combinations(self._alike[:6], 2) for sign in (1, -1))
        for (a, these), (b, those) in ((a, b) for a in chain(self._alike, pairs) for b in self._factors):
            numbers = _shares(a, b) if those and _is_percent(those[0].value) else [a * b]
            yield from (Result(number, [*these, *those]) for number in numbers)
        for share in (f.value for f in self.figure.sentence.figures if _is_percent(f.value)):
            yield from (
                Result(n, a.data) for a in self._alike[:2] for n in _shares(a.number, share.number or 0)
            )

    def _per_head(self) -> Iterator[Result]:
        """A fare or a fee for everyone on a booking, which an answer gives without saying so."""
        lists = (each for entry in self._entries for each in entry.lists.items())
        heads = {len(items) for key, items in lists if key_words(key) & concepts("people")} - {0, 1}
        for (price, data), count in product(
            [*self._alike[:4], *map(_sum, self._columns[:2]), *self._held], heads
        ):
            yield Result(price * count, data)

    def _balances(self) -> Iterator[Result]:
        """What a sum just named leaves of one on record, or adds to it."""
        return (
            _sum(pair, (1, sign))
            for pair in product(self._held, self.stated[:3])
            for sign in (-1, 1)
            if self._is_alike(pair[1].data[0])
        )

    @lazy
    def _held(self) -> list[Result]:
        """The like values on record, first those that the sentence has words of."""
        data, said = (
            [d for entry in self._entries for d in entry.data if self._is_alike(d)],
            self.figure.sentence.words,
        )
        data.sort(key=lambda datum: -len(said & (datum.label | datum.entry.words)))
        return list({result.number: result for result in map(self._result, data)}.values())

    def _quotients(self) -> Iterator[Result]:
        for a, b in product(self._alike[:4], self._factors):
            yield Result(a.number / b.number, [*a.data, *b.data])
        if says("AVERAGE", self.figure.clause):
            yield from (Result(_sum(c).number / len(c), _sum(c).data) for c in self._columns if len(c) > 1)

    @lazy
    def _alike(self) -> list[Result]:
        return [result for result in self._in_play if self._is_alike(result.data[0])][:_MOST_OPERANDS]

    @lazy
    def _factors(self) -> list[Result]:
        others = [r for r in self._in_play if not self._is_alike(r.data[0]) and 1 < r.number < 1000]
        sentence = self.figure.sentence
        own = (f.value.number for f in sentence.figures if f is not self.figure and not f.value.unit)
        lists = (each for entry in self._entries for each in entry.lists.items())
        sizes = (len(items) for key, items in lists if key_words(key) & (sentence.words | concepts("people")))
        counts = dict.fromkeys([*own, *sizes, 12 * says("YEARLY", sentence.text)])
        return [*(Result(n, []) for n in counts if n and 1 < n < 100), *others][:_MOST_FACTORS]

    @lazy
    def _in_play(self) -> list[Result]:
        """What this answer and the last ones point at, and what was said on the topic.

        The assistant's earlier words are no evidence, but they show which evidence is meant.
        """
        figure, grounds = self.figure, self.figure.sentence.grounds
        data = [datum for source in self.sources for datum in source.data if datum.value.number is not None]
        by_number = {datum.value.number: datum for datum in reversed(data)}
        asked = [source for source in grounds.recent if source.kind == "user"][:4]
        prose = [datum for datum in data if not datum.key]
        further = [
            *(
                d
                for d in data
                if d.key and is_of_its_field(figure, d) and d.entry.goes_by(figure.sentence.subjects)
            ),
            *(by_number[number] for number in grounds.told if number in by_number),
            *(d for d in prose if d.entry.source in asked or d.entry.words & figure.sentence.words),
        ]
        said = {result.number for result in self.stated}
        on_topic = [self._result(d) for d in prose if d.label & figure.label and d.value.number not in said][
            :2
        ]
        stated = [*self.stated[:4], *on_topic, *self.stated[4:]]
        numbers = {result.number for result in stated}
        others = {
            result.number: result for result in map(self._result, further) if result.number not in numbers
        }
        return [*stated, *others.values()]

    # From the records themselves

    def _column_totals(self) -> Iterator[Result]:
        for column in self._columns:
            yield _sum(column)
            yield _sum(column, [_quantity(result.data[0].entry) for result in column])
        for size, column in product((2, 3, 4), self._columns):
            yield from map(_sum, combinations(column[:8], size))

    def _column_differences(self) -> Iterator[Result]:
        by_key: dict[str, list[Result]] = {}
        for column in self._columns:
            by_key.setdefault(column[0].data[0].key, []).extend(column)
        return (_sum(pair, (1, -1)) for column in by_key.values() for pair in combinations(column[:40], 2))

    def _swaps(self) -> Iterator[Result]:
        """One or two items, each for another of the same name."""
        by_name: dict[str, dict[Source, list[Result]]] = {}
        for result in chain.from_iterable(self._columns):
            if name := (entry := result.data[0].entry).names.get("name"):
                by_name.setdefault(name, {}).setdefault(entry.source, []).append(result)
        swaps = [
            [
                _sum(pair, (1, -1))
                for a, b in combinations(lists.values(), 2)
                for pair in product(a[:20], b[:20])
            ]
            for lists in by_name.values()
        ]
        yield from chain.from_iterable(swaps)
        yield from (_sum(pair) for a, b in combinations(filter(None, swaps), 2) for pair in product(a, b))

    def _record_pairs(self, sign: int) -> Iterator[Result]:
        for entry in self._entries:
            own = [self._result(datum) for datum in entry.data if datum.key and self._is_alike(datum)][:6]
            yield from (_sum([result], [_quantity(entry)]) for result in own if _quantity(entry) != 1)
            yield from [_sum(own)] if len(own) > 2 else []
            yield from (_sum(pair, (1, sign)) for pair in combinations(own, 2))

    def _durations(self) -> Iterator[Result]:
        """The time between two dates, or two times of day, of one record or sentence."""
        unit = self.figure.value.unit
        named = [entry for entry in self._entries if entry.goes_by(self.figure.sentence.subjects)]
        for entry in named or self._entries if unit and unit.dimension == "duration" else ():
            for a, b in combinations([datum for datum in entry.data if datum.value.moments][:6], 2):
                if unit and a.value.kind == b.value.kind:
                    apart = b.value.moments[0] - a.value.moments[0]
                    yield Result(
                        (apart * 1440 if a.value.kind == "date" else apart % 1440) / unit.size, [a, b]
                    )

    def _ages(self) -> Iterator[Result]:
        year = self.figure.sentence.grounds.now.year
        for datum in (d for entry in self._entries for d in entry.data if d.label & concepts("birthday")):
            born = (
                date.fromordinal(datum.value.moments[0]).year
                if datum.value.kind == "date"
                else datum.value.number
            )
            if born and self.figure.value.kind == "quantity":
                yield from (Result(year - born - unless_yet, [datum]) for unless_yet in (0, 1))

    @lazy
    def _entries(self) -> list[Entry]:
        return [entry for source in self.sources for entry in source.entries]

    @lazy
    def _columns(self) -> list[list[Result]]:
        """The values of one field down one list."""
        columns: dict[tuple[object, str], list[Result]] = {}
        for datum in (datum for entry in self._entries if entry.parent for datum in entry.data):
            if self._is_alike(datum):
                columns.setdefault((datum.entry.parent, datum.key), []).append(self._result(datum))
        return list(columns.values())

    def _result(self, datum: Datum) -> Result:
        value = self.figure.value
        return Result(
            in_unit_of(value, datum.value) if self._is_alike(datum) else datum.value.number or 0, [datum]
        )

    def _is_alike(self, datum: Datum) -> bool:
        value, known = self.figure.value, datum.value
        if known.number is None or not comparable(value, known):
            return False
        if value.kind == "amount":
            return holds_money(datum) or (
                not known.unit and known.number >= 100 and not (datum.key and datum.label & topics())
            )
        return (not datum.key and bool(value.unit) == bool(known.unit)) or is_of_its_field(self.figure, datum)


def _rounds_to(stated: float, known: float, step: float) -> bool:
    return abs(stated - known) <= min(step / 2, known * _ROUGH) + 1e-9


def _sum(results: Sequence[Result], weights: Iterable[float] | None = None) -> Result:
    weighted = zip(results, weights or [1] * len(results), strict=True)
    return Result(sum(r.number * weight for r, weight in weighted), [d for r in results for d in r.data])


def _is_percent(value: Value) -> bool:
    return value.unit is not None and value.unit.dimension == "percent"


def _shares(whole: float, percent: float) -> list[float]:
    """The share itself, and the whole with it and without it."""
    return [whole * (base + percent / 100) for base in (0, 1, -1)]


def _quantity(entry: Entry) -> float:
    return next((d.value.number or 1 for d in entry.data if d.label & concepts("quantity")), 1)


def _symbols(text: str) -> list[str]:
    """The operators between two numbers, without the remarks in brackets."""
    text = re.sub(r"\([^()]*\)|\*\*|(?<=\w)[-/](?=\w)|/[a-z]", "", text)
    return [
        {"x": "*", "×": "*", "÷": "/", "−": "-"}.get(s, s) for s in re.findall(r"[-−+*/×÷()]|\bx\b", text)
    ]


def _evaluated(expression: str) -> float:
    def value(node: ast.expr) -> float:
        if isinstance(node, ast.BinOp):
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        return float(ast.literal_eval(node))

    try:
        return value(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ZeroDivisionError):
        return math.nan
