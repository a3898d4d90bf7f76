"""What `health()` gives back. None of it is a user's content, or names a user."""

from dataclasses import dataclass, field
from datetime import date, datetime

#: Activity and growth are over this many days, by the UTC calendar, today included.
PERIOD_DAYS = 30
#: A layer that grows by more than this in the period raises an alert.
GROWTH_LIMIT = 0.15


@dataclass(frozen=True)
class Layer:
    """The size of a layer: in bytes, or for the working layer in tokens a call."""

    size: int
    unit: str
    #: Against its size a period ago; None if it had none.
    growth: float | None
    alert: bool
    #: Its size in each of the last weeks, oldest first.
    weeks: tuple[int, ...]
    #: How many records it has of each kind, most first.
    kinds: dict[str, int]


@dataclass(frozen=True)
class Freshness:
    #: The facts that hold, and those of them that have gone unconfirmed for `recheck_after`.
    facts: int
    stale: int
    #: How many facts were last confirmed within each stretch of time.
    ages: dict[str, int]
    last_write: datetime | None


@dataclass(frozen=True)
class Gate:
    """Users' turns, counted by the reason for the gate's decision."""

    promoted: dict[str, int]
    refused: dict[str, int]


@dataclass(frozen=True)
class Conflicts:
    """Attributes on which sources have ever disagreed, by how that stands now."""

    disputed: int
    pending: int
    automatic: int
    by_person: int
    #: The share of them all that was settled without a person; None if there are none.
    automatic_share: float | None


@dataclass(frozen=True)
class Checks:
    """The firewall's work."""

    #: The claims of the answers that `verify()` checked, by verdict.
    claims: dict[str, int]
    #: The answers that it refused, by the policy that was applied.
    policies: dict[str, int]
    #: Answers that were stored unchecked, and that the background check marked.
    marked: int


@dataclass
class Activity:
    """Counts over a day or more."""

    #: Turns stored.
    turns: int = 0
    #: Contexts and prompts built, their tokens, and how many more whole histories would have taken.
    calls: int = 0
    tokens: int = 0
    tokens_saved: int = 0
    #: What the prompts cost in full-price tokens at a provider that caches, and what whole histories would.
    cost: int = 0
    whole_cost: int = 0
    #: Calls that cut the conversation, that had no room for all they recalled, and that lacked a model.
    truncated: int = 0
    crowded: int = 0
    degraded: int = 0
    #: Answers that `verify()` checked, and refused.
    checked: int = 0
    refused: int = 0

    def __add__(self, other: "Activity") -> "Activity":
        return Activity(**{name: count + vars(other)[name] for name, count in vars(self).items()})


@dataclass
class Backlog:
    """One stage's unfinished work."""

    #: Records that it has yet to look at.
    records: int = 0
    #: The logs in which it is being retried, and in which it was given up until `retry()`.
    failing: int = 0
    set_aside: int = 0


@dataclass(frozen=True)
class Latency:
    """Milliseconds, to two significant figures."""

    calls: int
    p50: float
    p95: float
    p99: float


@dataclass(frozen=True)
class Health:
    at: datetime
    users: int
    #: The users with a turn stored in the period.
    active_users: int
    shared_spaces: int
    #: What needs a person's attention, in sentences.
    alerts: tuple[str, ...]
    #: "working", "session", "long-term" and "meta".
    layers: dict[str, Layer]
    freshness: Freshness
    gate: Gate
    conflicts: Conflicts
    firewall: Checks
    #: By stage, and by operation.
    backlog: dict[str, Backlog]
    latency: dict[str, Latency]
    #: The whole period, and each of its days.
    activity: Activity
    days: dict[date, Activity] = field(repr=False)
