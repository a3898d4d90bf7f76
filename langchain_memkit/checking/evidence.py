"""What an answer may rest on: all that the model was given, less its own earlier words."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from langchain_memkit.blocks import with_tool_messages
from langchain_memkit.messages import is_summary, plain, text_of
from memkit_core import Message
from memkit_core.adapters import without_frames

_SHORT = 40


class Evidence:
    """Gathers one run's prompts. `known` messages are left out, since the core judges those itself."""

    def __init__(self, known: Iterable[Message], question: str = "", histories: Iterable[str] = ()) -> None:
        self._known = dict.fromkeys(turn.text for turn in known if turn.text)
        self._question = question
        #: Text to take out of prompts: rendered histories, and what models have said in this run.
        self._hearsay = list(histories)
        self._system: dict[str, None] = {}
        self._documents: dict[str, None] = {}
        self._exchange: dict[object, Message] = {}
        #: What tools and retrievers gave that no prompt has held yet, as with a `return_direct` tool.
        self._unprompted: list[str] = []

    def prompted(self, prompt: str | Sequence[BaseMessage]) -> None:
        self._unprompted = []
        if isinstance(prompt, str):
            self._documents[self._firsthand(prompt)] = None
            return
        for message in with_tool_messages(prompt):
            turn = plain(message)
            if turn.role == "system":
                self._system[self._firsthand(turn.text)] = None
            elif without_frames(turn.text) in self._known or is_summary(message):
                continue
            elif turn.role == "user":
                self._documents[self._firsthand(turn.text)] = None
            elif turn.role == "tool" or turn.tool_calls:
                self._exchange[turn.tool_calls, turn.tool_call_id, turn.text] = turn

    def answered(self, text: str) -> None:
        self._hearsay.append(text.strip())

    def tool_returned(self, output: object) -> None:
        self._unprompted.append(text_of(output) if isinstance(output, BaseMessage) else str(output))

    def retrieved(self, documents: Sequence[Document]) -> None:
        for document in documents:
            own_words = document.metadata.get("role") == "assistant"
            (self._hearsay if own_words else self._unprompted).append(document.page_content)

    def arguments(self) -> dict[str, Any]:
        """The evidence, as `Session.screen()` takes it."""
        question = [Message(self._question)] if self._question else []
        return {
            "system": "\n\n".join(self._system),
            "documents": [text for text in [*self._documents, *self._unprompted] if text != self._question],
            "messages": [*question, *self._exchange.values()],
        }

    def _firsthand(self, text: str) -> str:
        for said in filter(None, self._hearsay):
            if len(said) > _SHORT:
                text = text.replace(said, "")
            else:  # "42" must not be cut out of "1042".
                text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(said)}(?![0-9A-Za-z])", "", text)
        text = without_frames(text) + "\n"
        for said in self._known:
            if said in text:
                # Only where a history is spelt out: a document may well say the same thing.
                text = text.replace(f": {said}\n", ":\n").replace(f"content={said!r}", "")
        return text[:-1]
