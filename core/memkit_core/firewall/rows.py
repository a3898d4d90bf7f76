"""The rows of a large result, and the choice of the few that a sentence is about.

Reading every value of a megabyte takes seconds. Finding its rows, and searching them for a sentence's words,
takes milliseconds, so only the rows that match are read.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from string import punctuation

from memkit_core.firewall.tool_results import OPENING, QUOTED
from memkit_core.lazy import lazy
from memkit_core.recall.passages import spans
from memkit_core.text.concepts import spellings
from memkit_core.text.normalize import lowered, narrowed
from memkit_core.text.spans import Span

#: A list has rows if it has more than this many records. Shorter ones are always read whole.
_SHORT_LIST = 12
_PROSE_ROW, _LONG_PROSE = 300, 2000
#: A search term that more rows of one result hold only tells apart the rows that other terms found.
_COMMON = 30
_CODE_END = 7
_SKIPPED = rf"""(?:[^"'\[\]{{}}()]++|"[^"\\]{{0,{_LONG_PROSE}}}+")*+"""
# Most groups are flat, with no other group inside, and each of those is matched in one step.
_BRACKET_OR_STRING = re.compile(
    rf"{_SKIPPED}(?:(?P<flat>[\[{{(]{_SKIPPED})?(?P<closing>[\]}})])"
    rf"|(?P<opening>[\[{{(])|(?P<string>{QUOTED})|\Z)",
    re.DOTALL,
)
_CODE = re.compile(r"\d[\d,]*+(?:\.\d*[1-9])?|[a-z]*+\d[a-z\d-]*+")


class Rows:
    """A text with the places of its rows. What lies outside every row is always read.

    A row is a record of a long list, or a piece of long prose. Cutting one out leaves the rest readable.
    """

    def __init__(self, text: str) -> None:
        self._text, self._lower = text, lowered(text)
        self._rows: list[Span] = []
        #: These are the numbers of records in the lists that have rows.
        self.list_sizes: set[int] = set()
        position = 0
        while opening := OPENING.search(text, position):
            self._rows += self._prose_rows(position, opening.start())
            position = self._add_group_rows(opening.start())
        self._rows += self._prose_rows(position, len(text))
        self._starts = [start for start, _ in self._rows]
        self._between = [
            (a[1], b[0]) for a, b in pairwise([(0, 0), *self._rows, (len(text), 0)]) if a[1] < b[0]
        ]

    def scores(self, terms: Sequence[str]) -> dict[int, float]:
        """Return a score for the rows that hold a rare term, and for the first few with each common one."""
        scores, common = defaultdict[int, float](float), []
        for term in terms:
            rows = list(islice(self._holding(term), _COMMON + 1))
            is_common = len(rows) > _COMMON
            common += [term] * is_common
            for row in rows[:2] if is_common else rows:
                # A long term seldom matches by chance.
                scores[row] += 0 if is_common else len(term) / len(rows)
        for row in scores if common else ():
            scores[row] += sum(map(self._lower[slice(*self._rows[row])].__contains__, common)) / _COMMON
        return scores

    def may_hold(self, code: str) -> bool:
        """Tell whether the end of a code is anywhere in the text, however it is spaced or punctuated."""
        return code[-_CODE_END:].encode() in self._squeezed

    @lazy
    def _squeezed(self) -> bytes:
        return narrowed(self._lower).encode(errors="replace").translate(None, f"{punctuation} ".encode())

    def text_with(self, rows: Iterable[int]) -> str:
        """Return the text without any of its rows but these."""
        kept = sorted([*self._between, *(self._rows[row] for row in rows)])
        return "".join(self._text[start:end] for start, end in kept)

    def _holding(self, term: str) -> Iterator[int]:
        position = 0
        while (position := self._lower.find(term, position)) >= 0:
            row = bisect_right(self._starts, position) - 1
            if row >= 0 and position < self._rows[row][1]:
                yield row
                position = self._rows[row][1]
            else:
                position += 1

    def _prose_rows(self, start: int, end: int) -> list[Span]:
        """Return the pieces of long prose, but for its ends, which may hold a header or a quote mark."""
        pieces = spans(self._text[start:end], _PROSE_ROW)[1:-1] if end - start > _LONG_PROSE else ()
        return [(start + first, start + last) for first, last in pieces]

    def _add_group_rows(self, start: int) -> int:
        """Add the rows of the group whose bracket opens at `start`, and return the position where it ends."""
        # Each open group has the ends of the groups that it holds.
        open_groups: list[list[int]] = []
        for token in _BRACKET_OR_STRING.finditer(self._text, start):
            if token["opening"]:
                open_groups.append([])
            elif not token["closing"]:
                self._rows += self._prose_rows(*token.span("string"))  # At the text's end the span is empty.
            else:
                if not token["flat"]:
                    self._add_list(open_groups.pop())
                if not open_groups:
                    return token.end()
                open_groups[-1].append(token.end())
        for ends in reversed(open_groups):  # The result was cut short.
            self._add_list(ends)
        return len(self._text)

    def _add_list(self, ends: Sequence[int]) -> None:
        """Make rows of a long list's records, but for the first two, which show what fields there are."""
        if len(ends) > _SHORT_LIST:
            self.list_sizes.add(len(ends))
            after = bisect_right(self._rows, (ends[-1], 0))
            self._rows[bisect_right(self._rows, (ends[1], 0)) : after] = pairwise(ends[1:])


def search_terms(text: str) -> list[str]:
    """Return what a row might hold if the text is about it: its numbers, its codes and its words."""
    codes = [code.strip(",") for word in lowered(text).split() for code in _CODE.findall(word)]
    return list(dict.fromkeys([*codes, *(code.replace(",", "") for code in codes), *spellings(text)]))
