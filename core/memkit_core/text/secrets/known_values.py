"""The search for values that are known to be secret, wherever they come up again."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial

from memkit_core.text.escapes import however_written
from memkit_core.text.normalize import lowered
from memkit_core.text.spans import Span

#: This many of the latest values are searched for one by one, which finds them even inside a longer word.
_SEARCHED_SINGLY = 32
_RUN = re.compile(r"[a-z0-9]+|[^\x00-\x7f]")


class KnownSecrets:
    """A set of secret values that one pass over a text finds, however many there are. Case is ignored."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._all: set[str] = set()
        self._latest = deque[str]()
        #: Each older value is kept under one run of its letters and digits, with that run's offset in it.
        self._by_run: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for value in values:
            self.add(value)

    def __len__(self) -> int:
        return len(self._all)

    def add(self, value: str) -> None:
        if (value := lowered(value)) in self._all or not value:
            return
        self._all.add(value)
        self._latest.append(value)
        if len(self._latest) > _SEARCHED_SINGLY:
            oldest = self._latest.popleft()
            runs = [*_RUN.finditer(oldest)]
            run = min(runs, key=lambda r: (len(self._by_run.get(r[0], ())), -len(r[0])), default=None)
            self._by_run[run[0] if run else ""].append((oldest, run.start() if run else 0))

    def spans(self, text: str) -> Iterator[Span]:
        return however_written(partial(self._find, set()), text)

    def within(self, text: str) -> set[str]:
        """Return the values that the text holds, in lower case."""
        found: set[str] = set()
        deque(however_written(partial(self._find, found), text), 0)
        return found

    def _find(self, found: set[str], text: str) -> Iterator[Span]:
        text = lowered(text)
        for value, start in self._places(text):
            end = start + len(value)
            # "tulip" is not in "tulips", nor 4821 in 148210.
            if is_distinctive(value) or not (
                _continues_word(text, start - 1, value) or _continues_word(text, end, value)
            ):
                found.add(value)
                yield start, end

    def _places(self, text: str) -> Iterator[tuple[str, int]]:
        for value in [*self._latest, *(value for value, _ in self._by_run.get("", ()))]:
            at = text.find(value)
            while at >= 0:
                yield value, at
                at = text.find(value, at + len(value))
        for run in _RUN.finditer(text) if self._by_run else ():
            for value, offset in self._by_run.get(run[0], ()):
                if offset <= run.start() and text.startswith(value, run.start() - offset):
                    yield value, run.start() - offset


def is_distinctive(value: str) -> bool:
    """Tell whether a value is unlikely to be said for another reason, unlike a word or a short number."""
    return len(value) >= (12 if value.isascii() and value.isalpha() else 8 if value.isdigit() else 6)


def _continues_word(text: str, at: int, value: str) -> bool:
    return 0 <= at < len(text) and text[at].isascii() and text[at].isalnum() and value.isascii()
