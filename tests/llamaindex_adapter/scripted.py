"""A scripted chat model that records what it receives, and real engines and agents around it."""

import re

from llama_index.core.agent.workflow import AgentStream
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    CondenseQuestionChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.llms import ChatMessage, ChatResponse, CompletionResponse, LLMMetadata
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.core.tools import ToolSelection
from tiktoken import get_encoding

ENGINES = ["simple", "context", "condense_plus_context", "condense_question"]
MODES = ["chat", "achat", "stream_chat", "astream_chat"]


class ScriptedLLM(FunctionCallingLLM):
    """Gives its replies in turn, then "Noted.". A request to condense a question takes none."""

    replies: list = []  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    #: Called before each streamed token, with the text so far. An async stream awaits the result.
    before_token: object = None

    def __init__(self, *replies, **fields):
        super().__init__(replies=list(replies), **fields)

    @property
    def metadata(self):
        return LLMMetadata(context_window=32_000, is_chat_model=True, is_function_calling_model=True)

    @property
    def heard(self):
        """All the text of the last call."""
        return "\n".join(message.content or "" for message in self.prompts[-1])

    def chat(self, messages, **kwargs):
        self.prompts.append([message.model_copy(deep=True) for message in messages])
        if "standalone question" in self.heard:
            reply = "the condensed question"
        else:
            reply = self.replies.pop(0) if self.replies else "Noted."
        message = ChatMessage(reply, role="assistant") if isinstance(reply, str) else reply
        return ChatResponse(message=message, raw={"text": message.content})

    def stream_chat(self, messages, **kwargs):
        def chunks():
            for chunk in _chunks(self.chat(messages)):
                if self.before_token:
                    self.before_token(chunk.message.content)
                yield chunk

        return chunks()

    async def achat(self, messages, **kwargs):
        return self.chat(messages)

    async def astream_chat(self, messages, **kwargs):
        async def chunks():
            for chunk in _chunks(self.chat(messages)):
                if self.before_token:
                    await self.before_token(chunk.message.content)
                yield chunk

        return chunks()

    def complete(self, prompt, **kwargs):
        return CompletionResponse(text=self.chat([ChatMessage(prompt)]).message.content)

    async def acomplete(self, prompt, **kwargs):
        return self.complete(prompt)

    stream_complete = astream_complete = complete

    def _prepare_chat_with_tools(self, tools, chat_history=None, tool_required=False, **kwargs):
        return {"messages": chat_history}

    def get_tool_calls_from_response(self, response, **kwargs):
        blocks = [block for block in response.message.blocks if isinstance(block, ToolCallBlock)]
        return [
            ToolSelection(tool_id=b.tool_call_id, tool_name=b.tool_name, tool_kwargs=b.tool_kwargs)
            for b in blocks
        ]


def _chunks(response):
    text = ""
    *tokens, last = re.findall(r".{1,3}", response.message.content or "", re.DOTALL) or [""]
    for token in tokens:
        text += token
        yield ChatResponse(message=ChatMessage(text, role="assistant"), delta=token, raw={"text": text})
    yield ChatResponse(message=response.message, delta=last, raw=response.raw)


class Shelf(BaseRetriever):
    def __init__(self, *documents):
        super().__init__()
        self.documents = documents

    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=text), score=1) for text in self.documents]


def engine(kind, llm, memory, retriever=None, **options):
    retriever = retriever or Shelf("The shop opens daily.")
    if kind == "simple":
        return SimpleChatEngine.from_defaults(llm=llm, memory=memory, **options)
    if kind == "condense_question":
        queries = RetrieverQueryEngine.from_args(retriever, llm=llm)
        return CondenseQuestionChatEngine.from_defaults(queries, llm=llm, memory=memory)
    cls = ContextChatEngine if kind == "context" else CondensePlusContextChatEngine
    return cls.from_defaults(retriever, llm=llm, memory=memory, **options)


async def ask(chat_engine, mode, question, tokens=None, **options):
    """What the user reads. A stream's pieces are added to `tokens` as they come."""
    tokens = [] if tokens is None else tokens
    if mode == "chat":
        return chat_engine.chat(question, **options).response
    if mode == "achat":
        return (await chat_engine.achat(question, **options)).response
    if mode == "stream_chat":
        tokens.extend(chat_engine.stream_chat(question, **options).response_gen)
    else:
        async for token in (await chat_engine.astream_chat(question, **options)).async_response_gen():
            tokens.append(token)
    return "".join(tokens)


async def run(agent, question, events=None, **options):
    """The agent's answer. Its events are added to `events` as they come."""
    handler = agent.run(question, **options)
    async for event in handler.stream_events():
        if events is not None:
            events.append(event)
    return str(await handler)


def streamed(events):
    return "".join(event.delta for event in events if isinstance(event, AgentStream))


def call(tool, id="call_1", **arguments):
    return ChatMessage(
        [ToolCallBlock(tool_call_id=id, tool_name=tool, tool_kwargs=arguments)], role="assistant"
    )


def said(messages):
    return [(message.role.value, message.content) for message in messages]


def tokens(messages):
    """The size of a prompt, counted without memkit."""
    encode = get_encoding("o200k_base").encode
    parts = (
        getattr(block, "text", None) or getattr(block, "content", "") for m in messages for block in m.blocks
    )
    return sum(len(encode(part)) for part in parts) + 4 * len(messages)


def track_order(order: str) -> str:
    """Where an order is."""
    if order == "0":
        raise LookupError("no such order")
    return f"Order {order} left with parcel 70455."
