"""How large a prompt may be, and how large it is let grow before it is compacted."""

from typing import NamedTuple

from memkit_core.packing.report import BudgetError

#: Kept free in a model's window.
RESERVE_TOKENS = 200
#: What history and memory grow to. Where the window is known, `benchmarks/bill.py` chose it.
TARGET_TOKENS, TARGET_WITHOUT_WINDOW = 16_000, 4000
#: The room that a model of unknown window is taken to have, beside what it has just read and written.
ASSUMED_TOKENS = 32_000
#: What has to be shortened takes this much of its room, and leaves the rest to memory and to growth.
SHORTENED = 0.6


class Limits(NamedTuple):
    #: No prompt is larger. None if neither a budget nor a window was given.
    most: int | None
    #: None if the app set a budget, which is then the target too.
    target: int | None

    def allowed(self, needed: int) -> int | None:
        """The size that history and memory may reach, if the current and longest exchanges need this much.

        A long paste thus stays until the rest of the chat has grown to half the target.
        """
        return None if self.target is None else max(self.target, needed + self.target // 2)


def limits_for(budget: int | None, window: int | None, target: int | None, tools: int) -> Limits:
    """`tools` are the tokens of the tools' schemas, which count against the window alone."""
    most = [] if budget is None else [budget]
    if window is not None:
        if window <= RESERVE_TOKENS + tools:
            taken = f"{RESERVE_TOKENS} in reserve" + f" and {tools:,} of tools" * bool(tools)
            raise BudgetError(f"a window of {window} tokens leaves nothing beside {taken}")
        most.append(window - RESERVE_TOKENS - tools)
    if target is None:
        target = TARGET_WITHOUT_WINDOW if window is None else TARGET_TOKENS
    return Limits(min(most, default=None), target if budget is None else None)
