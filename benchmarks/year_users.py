"""The people of the simulated year. Each knows what is true, and checks memory against that."""

import json
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from benchmarks import synthetic
from memkit_core import Memory, Message, Session, ToolCall

SESSION_TURNS = 20
BUDGET = 1200

_MARK = re.compile("superseded|may have changed")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_RELATIVES = ["sister", "brother", "boss", "cousin"]
_MOVES = ["I moved to {}.", "I live in {} now.", "We just relocated to {}."]
_JOBS = ["I work at {} now.", "I just joined {}.", "I now work for {}."]
#: Each pair gives a detail as it is mentioned, and as it is asked for months later.
_DETAILS = [
    ("The booking reference for the {} trip is {}.", "Which reference did I get when I booked {}?"),
    ("For the {} workshop they gave us room {}.", "Where was the {} workshop held again?"),
    ("The quote from {} came with number {}.", "Can you dig up the number on that {} quote?"),
]
_HABITS = ["I run every morning.", "Every morning I go for a run.", "I go jogging each morning."]
_EVENTS = ["The {} deployment failed again.", "We decided to drop {}.", "I finally finished {}!"]


@dataclass
class Month:
    tokens: list[int] = field(default_factory=list)
    #: The times are milliseconds of CPU, by operation.
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    #: Each list says whether each check of one kind passed.
    checks: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    megabytes: float = 0
    turns: int = 0


class User:
    def __init__(self, name: str) -> None:
        self.name = name
        self._chance = random.Random(name)
        self._filler = synthetic.turns(name)
        self._sessions = 0
        self._words: set[str] = set()
        self._relatives = {role: self._word() for role in _RELATIVES}
        #: These hold the true value of each subject and attribute, and every value that is no longer true.
        self._truth: dict[tuple[str, str], str] = {}
        self._stale: set[str] = set()
        self._details: list[tuple[str, str]] = []
        self._states: dict[str, dict] = {}

    def visit(self, memory: Memory, month: Month) -> None:
        """Play one session: a question about the past, new facts, a task for an agent, and small talk."""
        chat = memory.session(self.name, f"s{self._sessions}")
        asked = self._ask(chat, month) if self._sessions else []
        said = [*asked, *self._new_facts(), *self._task()]
        said += [
            Message(t.text.partition(". ")[0], t.role)
            for t in islice(self._filler, SESSION_TURNS - len(said))
        ]
        for start in range(0, SESSION_TURNS, 4):
            began = time.process_time()
            chat.add_many(said[start : start + 4])
            month.times["add"].append(1000 * (time.process_time() - began))
        month.turns += SESSION_TURNS
        if not self._sessions:
            chat.remember("user", "locker", "K-17")
            chat.pin(chat.facts(attribute="locker")[0])
        self._states[chat.session_id] = state = {"task": self._word(), "step": self._chance.randint(1, 9)}
        chat.update_state(state)
        self._conflict(chat, month)
        chat.end(done=self._chance.random() < 0.8)
        self._sessions += 1

    def keeps_protected_facts(self, memory: Memory) -> bool:
        chat = memory.session(self.name, "check")
        found = [fact.value for name in ("allergy", "locker") for fact in chat.facts(attribute=name)]
        return found == ["cashews", "K-17"] and "cashews" in chat.context("Hello!").text

    def _ask(self, chat: Session, month: Month) -> list[Message]:
        """Ask one question, about a detail from any earlier session, a relative or the user."""
        known = [role for role, name in self._relatives.items() if (name, "employer") in self._truth]
        check = self._chance.choice(["history", "history", "current", "entities" if known else "current"])
        if check == "history":
            question, answer = self._chance.choice(self._details)
        elif check == "entities":
            name = self._relatives[role := self._chance.choice(known)]
            question = f"Where does my {role} work these days?"
            answer = f"{name} · employer: {self._truth[name, 'employer']}"
        else:
            attribute, verb = self._chance.choice([("home", "live"), ("employer", "work")])
            question, answer = f"Where do I {verb}?", f"user · {attribute}: {self._truth['user', attribute]}"
        month.checks[check].append(answer in self._memory(chat, question, month))
        return [Message(question), Message("Let me look that up.", "assistant")]

    def check_state(self, memory: Memory, month: Month) -> None:
        if self._states:
            session = self._chance.choice(list(self._states))
            month.checks["state"].append(memory.session(self.name, session).state() == self._states[session])

    def _memory(self, chat: Session, question: str, month: Month) -> str:
        began = time.process_time()
        context = chat.context(question, BUDGET)
        month.times["context"].append(1000 * (time.process_time() - began))
        month.tokens.append(chat.count_tokens(context.text))
        # An entry's own lines are indented.
        unmarked = " ".join(e for e in re.split(r"\n(?! )", context.text) if not _MARK.search(e))
        month.checks["fresh"].append(self._stale.isdisjoint(re.findall(r"\w+", unmarked)))
        return context.text

    def _new_facts(self) -> list[Message]:
        chance, first = self._chance, not self._sessions
        told, asked = chance.choice(_DETAILS)
        place, code = self._word(), f"Q{chance.randint(10_000, 99_999)}"
        self._details.append((asked.format(place), code))
        statements = ["I am allergic to cashews."] * first
        for attribute, wordings in ("home", _MOVES), ("employer", _JOBS):
            if first or chance.random() < 0.08:
                statements.append(chance.choice(wordings).format(self._change("user", attribute)))
        if self._sessions % 2 == 0 and self._sessions < 2 * len(_RELATIVES):
            role = _RELATIVES[self._sessions // 2]
            statements.append(f"My {role} is called {self._relatives[role]}.")
        elif self._sessions == 1 or chance.random() < 0.3:
            name = chance.choice(list(self._relatives.values())[: self._sessions // 2 + 1])
            statements.append(f"{name} works at {self._change(name, 'employer')} now.")
        else:
            statements.append(chance.choice([*_HABITS, *_EVENTS]).format(self._word()))
        texts = told.format(place, code), " ".join(statements)
        return [m for text in texts for m in (Message(text), Message("Noted.", "assistant"))]

    def _task(self) -> list[Message]:
        order, failed = str(self._chance.randint(1000, 9999)), self._chance.random() < 0.15
        call = ToolCall(f"call{self._sessions}", "track_order", json.dumps({"order": order}))
        return [
            Message(f"Track order {order} for me."),
            Message("", "assistant", tool_calls=(call,)),
            Message("timed out" if failed else "in transit", "tool", tool_call_id=call.id, failed=failed),
            Message("I could not find out." if failed else "It is in transit.", "assistant"),
        ]

    def _conflict(self, chat: Session, month: Month) -> None:
        """Record the carrier's true status of a parcel, and a false one from a source of any strength."""
        parcel = f"parcel {self._word()}"
        claims = [("delivered", "carrier", 0.99), ("lost", "shop", round(self._chance.uniform(0.4, 0.95), 2))]
        for value, source, confidence in self._chance.sample(claims, 2):
            chat.remember(parcel, "status", value, source=source, confidence=confidence)
        (fact,) = chat.facts(subject=parcel)
        month.checks["conflicts"].append(fact.value == "delivered" and fact.status != "disputed")
        if fact.status != "current":
            chat.resolve(parcel, "status", "delivered")

    def _change(self, subject: str, attribute: str) -> str:
        if old := self._truth.get((subject, attribute)):
            self._stale.add(old)
        self._truth[subject, attribute] = new = self._word()
        return new

    def _word(self) -> str:
        """Return a name that nothing else has, so that finding it in a context is no accident."""
        while (word := "".join(self._chance.choices(_SYLLABLES, k=3)).title() + "x") in self._words:
            pass
        self._words.add(word)
        return word
