"""The secrets of one log. A value that was announced once is a secret wherever it is said again."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from memkit_core.language.cues import SECRETS
from memkit_core.records import Record
from memkit_core.records.experience import Episode, Note, Summary, SummaryRewrite, ToolRun
from memkit_core.records.facts import Evidence
from memkit_core.records.turns import Turn
from memkit_core.text.escapes import however_written, plainly_spaced, unescaped
from memkit_core.text.indexable import opening
from memkit_core.text.normalize import lowered
from memkit_core.text.secrets import mask_spans, merge_spans, secret_spans
from memkit_core.text.secrets.announced import secrets_in_reply, unasked_secrets
from memkit_core.text.secrets.appearance import Look, is_syntax, look
from memkit_core.text.secrets.cues import find_cues
from memkit_core.text.secrets.known_values import KnownSecrets, is_distinctive
from memkit_core.text.secrets.near_cue import obvious_secrets

#: A longer value, such as a private key, is known by its shape.
_LONGEST_VALUE = 500
_SHORTEST_VALUE = 3
_RARE_WORD = 6
_LONGEST_WORD, _OPEN_TURNS = 100, 6
_LONGEST_REPLY, _QUESTION = 400, 300
_GOES_ON = 3
_EDGES = ".,;:!?"


class LogSecrets:
    """The secret values that one log has announced. It must be shown the log's turns in order."""

    def __init__(self) -> None:
        self.values = KnownSecrets()
        #: A value that might as well be a plain word or number is kept with the sessions that said it.
        self._sessions: dict[str, set[str]] = {}
        #: Evidence that the store holds unmasked is kept here by id, with the values masked in it.
        self.in_evidence: dict[str, tuple[Evidence, list[str]]] = {}

    def learn(self, values: Iterable[str], session: str, *, from_answer: bool = False) -> None:
        """Add secret values, but no plain word from an assistant's long answer, which is too often prose."""
        for value in values:
            if from_answer and (look(value) == Look.WORD or is_syntax(value)):
                continue
            self.values.add(value)
            if not is_distinctive(value):
                self._sessions.setdefault(lowered(value), set()).add(session)

    def held_by(self, turn: Turn, earlier: Sequence[Turn]) -> tuple[str, ...]:
        """Return the values that a turn announces, repeats, or gives in reply to the `earlier` turns."""
        text = opening(turn)
        found = {*announced_in(text), *self.repeated_in(text, turn)}
        if earlier and (question := _still_open(earlier, turn) or _question(earlier[-1], turn)):
            spans = however_written(partial(secrets_in_reply, question), turn.text)
            found.update(form for start, end in spans for form in _forms(turn.text[start:end]))
        if turn.role == "user" and earlier:
            # A correction or a second password often follows without a cue of its own.
            # A cue must be near too, or each id that was masked would mask the next.
            goes_on = any(other.secrets for other in earlier[-_GOES_ON:]) and any(
                find_cues(_ending(other)) for other in earlier[-_GOES_ON - 1 :]
            )
            spans = (
                obvious_secrets(turn.text, passwords=True)
                if goes_on
                else unasked_secrets(_ending(earlier[-1]), turn.text)
            )
            found.update(form for start, end in spans for form in _forms(turn.text[start:end]))
        return tuple(sorted(found))

    def repeated_in(self, text: str, turn: Turn) -> list[str]:
        """Return the known values in some of a turn's text."""
        found = self.values.within(text) if self.values else ()
        on_topic = any(value in self._sessions for value in found) and bool(find_cues(text))
        return [value for value in found if on_topic or self._is_echo(value, turn)]

    def remove_from(self, record: Record) -> None:
        """Mask what was derived from turns before their secrets were known for secrets."""
        if isinstance(record, Episode | Note | SummaryRewrite | ToolRun | Summary):
            record.text = self._without(record.text, record.session)
        if isinstance(record, ToolRun):
            errors = (step.error and self._without(step.error, record.session) for step in record.steps)
            record.steps = tuple(
                replace(s, error=error) for s, error in zip(record.steps, errors, strict=True)
            )
        if isinstance(record, Evidence) and record.parents and isinstance(record.value, str):
            stored, record.value = record.value, self._without(record.value, record.session)
            if record.value != stored:
                self.in_evidence[record.id] = record, list(self.values.within(stored))

    def _without(self, text: str, session: str) -> str:
        known = [
            value for value in self.values.within(text) if session in self._sessions.get(value, [session])
        ]
        return mask_spans(text, merge_spans(KnownSecrets(known).spans(text))) if known else text

    def _is_echo(self, value: str, turn: Turn) -> bool:
        """Return whether a turn means a value as the secret, since "sunshine" may also be the weather."""
        sessions = self._sessions.get(value)
        if sessions is None or turn.session in sessions:
            return True
        return turn.role != "user" and (len(value) >= _RARE_WORD or f'"{value}"' in lowered(opening(turn)))


def announced_in(text: str) -> set[str]:
    """Return the values that a text itself shows to be secrets, in each form that an echo may take."""
    return {form for start, end in secret_spans(text) for form in _forms(text[start:end])}


def _still_open(earlier: Sequence[Turn], turn: Turn) -> str:
    """Return the question before "one moment" or "try again", if a lone password may answer it."""
    text = turn.text
    if turn.role != "user" or len(text) > _LONGEST_WORD or " " in text or look(text) < Look.LIKELY:
        return ""
    for other in reversed(earlier[-_OPEN_TURNS:]):
        ending = _ending(other)
        if other.role != "tool" and find_cues(ending):
            return ending
        if other.role == "assistant" and not SECRETS.RETRY.search(ending):
            break
    return ""


def _question(previous: Turn, turn: Turn) -> str:
    """Return the question that a short turn answers, or "" if there is none."""
    if len(turn.text) > _LONGEST_REPLY or "system" in (previous.role, turn.role):
        return ""
    if turn.role == "tool":
        # A tool's name asks as a person would, "get_password", and a record is read by its own fields.
        names = (f"{call.name}?" for call in previous.tool_calls if call.id == turn.tool_call_id)
        return "" if turn.text.startswith(("{", "[")) else next(names, "")
    # People send "here is my password" and the password as two messages. An assistant's answer is prose.
    if previous.role != "assistant" and len(turn.text.split()) > (1 if previous.role == turn.role else 8):
        return ""
    return "" if previous.role == "tool" else _ending(previous)


def _ending(turn: Turn) -> str:
    return plainly_spaced(turn.text[-_QUESTION:])


def _forms(value: str) -> set[str]:
    """Return the forms of a value, with and without a last "!", which may belong to its sentence."""
    value = value[:_LONGEST_VALUE]
    forms = {value, plain := unescaped(value), unescaped(plain), plainly_spaced(plain)}
    if len(bare := plain.strip(_EDGES)) >= _RARE_WORD:
        forms.add(bare)
    if re.fullmatch(r"[\d -]+", value):
        forms.add(re.sub(r"\D", "", value))
    return {lowered(form) for form in forms if len(form) >= _SHORTEST_VALUE} or {lowered(value)}
