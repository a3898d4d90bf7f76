"""Saving each complete stretch of a log in a form that loads quickly, with its keyword analysis."""

from collections.abc import Callable

from memkit_core.log.log import PAGE, Log
from memkit_core.pacing import give_way
from memkit_core.recall.analysis import analyse
from memkit_core.records.recall import condensed
from memkit_core.records.turns import Turn
from memkit_core.stores import STRETCH, Head


def save_stretches(log: Log, before: Head, now: Head, stopping: Callable[[], bool]) -> bool:
    """Save those that a stage completed between two heads, and any that a deletion took meanwhile."""
    done, end = before.position // STRETCH, now.position // STRETCH
    lost = _unsaved(log, done, now) if now.generation != before.generation else []
    for stretch in [*lost, *range(done, end)]:
        if stopping():
            return False
        records = log.between(stretch * STRETCH, Head(now.generation, (stretch + 1) * STRETCH)).records
        turns = [record for record in records if isinstance(record, Turn)]
        if not log.save(stretch, condensed([*records, analyse(turns)] if turns else records), now.generation):
            break
        give_way()
    return True


def _unsaved(log: Log, end: int, head: Head) -> list[int]:
    # Every lane is saved at once, so the smallest tells.
    pages = (range(end)[start : start + PAGE // STRETCH] for start in range(0, end, PAGE // STRETCH))
    saved = {
        page.reached.position // STRETCH - 1 for some in pages for page in log.saved("gists", some, head)
    }
    return [stretch for stretch in range(end) if stretch not in saved]
