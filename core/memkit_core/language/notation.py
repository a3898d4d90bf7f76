r"""The notation of the languages' patterns, which are regular expressions laid out to be read.

It differs from the syntax of `re` in four ways:

- A line break, its indent and the spaces around "|" mean nothing. Write "\ " for a space in such a place.
- `{NAME}` stands for the pattern of that name, from the same module or from the language's `grammar`.
- An apostrophe matches the curly form too.
- An empty pattern matches nothing. A language uses it for a cue that it has no words for.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from memkit_core.lazy import lazy

#: Scripts from U+2E80 on are written without spaces, so their letters are no part of a Latin word.
LETTER_OR_DIGIT = r"(?u:[^\W\u2e80-\U0003134f])"
EMAIL = rf"(?:{LETTER_OR_DIGIT}|[.+-]){{1,64}}@[A-Za-z0-9_-]{{1,63}}(?:\.[A-Za-z0-9_-]{{1,63}}){{1,5}}"

_TOKEN = re.compile(
    r"(?P<set>\[\^?\]?(?:\\.|[^\]\\])*)\]|\\.|\s*(?P<bar>\|)\s*|(?P<break>\s*\n\s*)|\{(?P<name>[A-Z_]+)\}|'"
)
_NOTHING = r"\A(?!)"
_SET_OR_ESCAPE = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\.")
#: Without `re.ASCII`, the separators of fields and records, 0x1c to 0x1f, are white space too.
_SPACE_RANGES = {r"\s": r"\t-\r\x1c-\x20", r"\S": r"\x00-\x08\x0e-\x1b!-\x7f"}


def expand(pattern: str, *modules: object) -> str:
    """Return a pattern in the syntax of `re`. Each `{NAME}` is taken from the first module that has it."""

    def translate(token: re.Match[str]) -> str:
        if name := token["name"]:
            for n, module in enumerate(modules):
                if hasattr(module, name):
                    return f"(?:{expand(getattr(module, name), *modules[n:])})"
            raise NameError(f"a pattern refers to {token[0]}, which its language does not define")
        if characters := token["set"]:
            return characters.replace("'", "'’") + "]"
        return token["bar"] or ("" if token["break"] else "['’]" if token[0] == "'" else token[0])

    return _TOKEN.sub(translate, pattern)


def any_of(words: Iterable[str]) -> str:
    """Return a pattern for any of these words, the longest first. A space in one may be a hyphen."""
    return "|".join(word.replace(" ", "[- ]") for word in sorted(words, key=lambda word: (-len(word), word)))


class Cue:
    """A pattern that matches in every language at once, since people mix languages within a sentence.

    It has the methods of a compiled pattern. The patterns of other scripts are not run on ASCII text.
    """

    def __init__(self, latin: Iterable[str], others: Iterable[str], flags: int) -> None:
        self._latin, self._others, self._flags = [*filter(None, latin)], [*filter(None, others)], flags

    @property
    def source(self) -> str:
        return "|".join(self._latin + self._others) or _NOTHING

    def is_in(self, text: str) -> bool:
        return self._for(text).search(text) is not None

    def search(self, text: str, *span: int) -> re.Match[str] | None:
        return self._for(text).search(text, *span)

    def match(self, text: str, *span: int) -> re.Match[str] | None:
        return self._for(text).match(text, *span)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._for(text).fullmatch(text)

    def finditer(self, text: str, *span: int) -> Iterator[re.Match[str]]:
        return self._for(text).finditer(text, *span)

    def findall(self, text: str) -> list[str]:
        return self._for(text).findall(text)

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str, count: int = 0) -> str:
        pattern = self._for(text)
        # A replacement may refer to groups that the pattern for nothing lacks.
        return text if pattern.pattern == _NOTHING else pattern.sub(replacement, text, count)

    def before(self, text: str, position: int, reach: int = 60) -> re.Match[str] | None:
        """Return the match that ends at this position and starts at most `reach` characters earlier."""
        return self.within(r"(?:{})\Z").search(text, max(0, position - reach), position)

    @cache  # noqa: B019 (cues last as long as the process)
    def within(self, template: str) -> "Cue":
        """Return a cue for the regular expression `template`, in which "{}" stands for this cue."""
        return Cue(map(template.format, self._latin), map(template.format, self._others), self._flags)

    def _for(self, text: str) -> re.Pattern[str]:
        return self._for_ascii if text.isascii() else self._for_any

    @lazy
    def _for_ascii(self) -> re.Pattern[str]:
        """Return a faster pattern that finds the same in ASCII text."""
        source = "|".join(self._latin).replace("['’]", "'") or _NOTHING
        if not self._flags & re.ASCII:
            source = _SET_OR_ESCAPE.sub(_with_unicode_spaces, source)
        return re.compile(source, self._flags | re.ASCII)

    @lazy
    def _for_any(self) -> re.Pattern[str]:
        return re.compile(self.source, self._flags)


def _with_unicode_spaces(token: re.Match[str]) -> str:
    """Return a set or an escape that takes the same ASCII characters for white space under `re.ASCII`."""
    characters = f"[{token[0]}]" if token[0] in _SPACE_RANGES else token[0]
    return re.sub(r"\\.", lambda escape: _SPACE_RANGES.get(escape[0], escape[0]), characters)
