"""Spares a prompt from reading or sizing a whole session."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile

from memkit_core.packing.sizes import guess_message
from memkit_core.records import Record
from memkit_core.records.base import Domains
from memkit_core.records.turns import Arrangement, Message, Turn
from memkit_core.transcript.turns import OnTurns, Turns

_PAGE = 64


class Transcript:
    """One session's turns as one set of domains sees them."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        #: The guessed tokens of the turns before each index.
        self.sums = [0]
        #: How many system messages it starts with.
        self.head = 0

    def append(self, turn: Turn) -> None:
        self.head += turn.role == "system" and self.head == len(self.ids)
        self.ids.append(turn.id)
        self.sums.append(self.sums[-1] + guess_message(turn))


class Transcripts(OnTurns):
    """A view's part: each session's transcript."""

    kinds = (Arrangement,)

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.nbytes = 0
        self._arrangements: dict[str, list[Record]] = defaultdict(list)
        #: Each with the position up to which it has followed the log.
        self._folded: dict[tuple[str, Domains], tuple[Transcript, int]] = {}

    def extend(self, records: Sequence[Record], /) -> None:
        for record in records:
            self._arrangements[record.session].append(record)

    def of(self, session: str, domains: Domains, by_id: Callable[[str], Record | None]) -> Transcript:
        """It only ever grows at its end, so what has been read of it stays true outside the view."""
        transcript, seen = self._folded.get((session, domains)) or (Transcript(), 0)
        records = self._turns.among(session, self._arrangements.get(session, ()), seen)
        if not records:
            return transcript
        fresh: list[Record | None] = []
        for record in records:
            if isinstance(record, Arrangement) and record.domains <= domains:
                transcript, fresh = Transcript(), [by_id(id_) for id_ in record.turns]
            else:
                fresh.append(record)
        for turn in fresh:
            if isinstance(turn, Turn) and turn.domains <= domains:
                transcript.append(turn)
        self.nbytes += 60 * len(records)
        self._folded[session, domains] = transcript, records[-1].position
        return transcript


class Conversation:
    """A stored transcript and the pending messages after it, loaded from the end and only as needed."""

    def __init__(
        self, stored: Transcript, pending: Sequence[Message], load: Callable[[Sequence[str]], list[Message]]
    ) -> None:
        self._stored, self._start, self._end = stored, stored.head, len(stored.ids)
        self._load = load
        leading = takewhile(lambda m: m.role == "system", pending if self._start == self._end else ())
        self._leading = list(leading)
        self.pending = pending[len(self._leading) :]

    def system(self) -> list[Message]:
        """The system messages that it starts with, which are the app's system prompt."""
        return self._load(self._stored.ids[: self._start]) + self._leading

    def newest_first(self) -> Iterator[Message]:
        """The rest."""
        ends = range(self._end, self._start, -_PAGE)
        pages = (self._load(self._stored.ids[max(self._start, end - _PAGE) : end]) for end in ends)
        return chain(reversed(self.pending), chain.from_iterable(map(reversed, pages)))

    def before(self, kept: int) -> tuple[tuple[str | None, ...], int]:
        """The ids and guessed tokens of all but the system prompt and the last `kept` messages."""
        pending = self.pending[: max(0, len(self.pending) - kept)]
        end = max(self._start, self._end - max(0, kept - len(self.pending)))
        tokens = self._stored.sums[end] - self._stored.sums[self._start] + sum(map(guess_message, pending))
        return (*self._stored.ids[self._start : end], *(message.id for message in pending)), tokens
