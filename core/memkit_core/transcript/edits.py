"""Which turns an app took back when it changed a transcript, and which only slid out of its window."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import groupby

from memkit_core.records.base import derived_id
from memkit_core.records.turns import Mark, Turn


def replaced(old: Sequence[Turn], new: Sequence[Turn], edited: Collection[str]) -> Iterator[Turn]:
    """The turns that were edited or regenerated away. Those `edited` were sent again with other words.

    Apps also trim the start of a history, filter it and summarise its middle. So a turn counts only if
    the history now goes on differently from an earlier point, or if a like message stands in its place.
    """
    old, new = ([turn for turn in turns if turn.role != "system"] for turns in (old, new))
    place = {turn.id: n for n, turn in enumerate(new)}
    runs = [list(run) for _, run in groupby(old, lambda turn: turn.id in place)]
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        if run[0].id in place:
            continue
        instead = new[place[before[-1].id] + 1 if before else 0 : place[after[0].id] if after else None]
        if (before and not after) or (after and _roles(run) == _roles(instead)):
            yield from _taken_back(run, instead)
        elif changed := [n for n, turn in enumerate(run) if turn.id in edited]:
            yield from _taken_back(run[changed[0] :] if not after else [run[n] for n in changed], instead)


def withdrawal(turn: Turn, now: datetime) -> Mark:
    """A mark with no spans, which keeps the whole turn out of facts and of prompts."""
    return Mark(
        id=derived_id("replaced", turn.id),
        at=now,
        session=turn.session,
        domains=turn.domains,
        parents=(turn.id,),
        label="withdrawn",
    )


def _taken_back(run: Sequence[Turn], instead: Sequence[Turn]) -> Iterator[Turn]:
    asked = False
    for turn in run:
        asked = asked or turn.role == "user"
        # What a tool said stays true while its question stands.
        if (asked or turn.role != "tool") and not any(
            _is_fitted_copy(other, turn) for other in instead[: len(run)]
        ):
            yield turn


def _is_fitted_copy(copy: Turn, turn: Turn) -> bool:
    """Whether an app has sent back the form that a prompt gave the turn."""
    if copy.text == turn.text or copy.role != turn.role:
        return False
    start, marker, _ = copy.text.partition("[truncated: ")
    words, kept = "".join(turn.text.split()), "".join(start.split())
    return words.startswith(kept) if marker else words == kept


def _roles(turns: Sequence[Turn]) -> list[str]:
    return [turn.role for turn in turns]
