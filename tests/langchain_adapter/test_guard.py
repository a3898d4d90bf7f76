import pytest
from langchain_core.callbacks import AsyncCallbackHandler, StreamingStdOutCallbackHandler
from langchain_core.documents import Document
from langchain_core.language_models import FakeStreamingListLLM
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool

from langchain_adapter.scripted import calling, classic, texts
from langchain_memkit import ConversationBufferMemory, MemkitChatMessageHistory, MemkitRetriever, guard
from memkit_core import UnverifiedError

pytestmark = pytest.mark.filterwarnings("ignore")

chains, agents = classic("chains"), classic("agents")

PROMPT = ChatPromptTemplate([("placeholder", "{history}"), ("human", "{input}")])
ASK = {"input": "Where is my order?"}
INVENTED = "Thanks for waiting. Your order 88213 has shipped. Anything else?"
REDACTED = "Thanks for waiting. Anything else?"
SECOND = "Could you give me the number?"
REFUSAL = "I don't have that information"
WAYS = ["invoke", "ainvoke", "stream", "astream"]


async def run(runnable, way, input=ASK, config=None):
    """The output, added up if it is streamed."""
    result = getattr(runnable, way)(input, config)
    if "invoke" in way:
        return result if way == "invoke" else await result
    first, *rest = result if way == "stream" else [chunk async for chunk in result]
    return sum(rest, first) if not isinstance(first, str) else first + "".join(rest)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", ["message", "string", "dict"])
@pytest.mark.parametrize("policy", ["flag", "redact", "block", "retry", "raise"])
async def test_each_policy_around_a_runnable(llm, ids, policy, shape, way):
    llm.replies, verifications = [INVENTED, SECOND], []
    string = PROMPT | llm | StrOutputParser()
    chain = {"message": PROMPT | llm, "string": string, "dict": RunnablePassthrough.assign(answer=string)}[
        shape
    ]
    guarded = guard(chain, policy=policy, on_verification=verifications.append, **ids)
    if policy == "raise":
        with pytest.raises(UnverifiedError):
            await run(guarded, way)
        return
    output = await run(guarded, way)
    shown = output.content if shape == "message" else output["answer"] if shape == "dict" else output
    blocked = "Thanks for waiting. " * ("stream" in way) + REFUSAL
    assert shown.startswith({"flag": INVENTED, "redact": REDACTED, "block": blocked, "retry": SECOND}[policy])
    assert [verification.text for verification in verifications] == [shown]
    assert ("88213" in repr(output)) is (policy == "flag")


def test_sentences_are_released_as_they_complete(llm):
    llm.replies = [INVENTED]
    stream = guard(PROMPT | llm | StrOutputParser(), policy="redact").stream(ASK)
    assert next(stream).strip() == "Thanks for waiting."
    assert "shipped" not in "".join(llm.sent)


@pytest.mark.parametrize("completion_model", [False, True])
async def test_no_event_holds_a_refused_token(llm, completion_model):
    llm.replies = [INVENTED]
    model = FakeStreamingListLLM(responses=[INVENTED]) if completion_model else llm
    guarded = guard(PROMPT | model | StrOutputParser(), policy="redact")
    events = [event async for event in guarded.astream_events(ASK, version="v2")]
    assert "shipped" not in repr(events)
    for kind in ["on_chain_stream"] + ["on_chat_model_stream"] * (not completion_model):
        chunks = [event["data"]["chunk"] for event in events if event["event"] == kind]
        assert "".join(getattr(chunk, "content", chunk) for chunk in chunks) == REDACTED


def test_memory_and_the_prompt_are_evidence(llm, memory, chat):
    chat.add("My order number is 88213.")
    answer = "Your order number is 88213. Call us on 0800 555 0199."
    llm.replies = [answer] * 2
    prompt = ChatPromptTemplate([("system", "From the manual: {context}"), ("human", "{input}")])
    guarded = guard(prompt | llm, policy="raise", store=memory)
    inputs = {**ASK, "context": [Document("Our phone number is 0800 555 0199.")]}
    assert guarded.invoke(inputs, {"configurable": {"user_id": "ana"}}).content == answer
    with pytest.raises(UnverifiedError):
        guarded.invoke(inputs, {"configurable": {"user_id": "bo"}})


def test_a_models_draft_is_no_evidence_for_the_next_step(llm):
    llm.replies = [INVENTED, "Your order 88213 has shipped."]
    chain = PROMPT | llm | StrOutputParser() | PromptTemplate.from_template("Shorten: {draft}") | llm
    with pytest.raises(UnverifiedError):
        guard(chain, policy="raise").invoke(ASK)


def test_the_assistants_retrieved_words_are_no_evidence(llm, memory, chat):
    chat.add_many([{"text": "Your order 88213 has shipped.", "role": "assistant", "unverified": ()}])
    llm.replies = [INVENTED]
    found = MemkitRetriever(memory, user_id="ana") | (lambda documents: documents[0].page_content)
    with pytest.raises(UnverifiedError):
        guard(found | PromptTemplate.from_template("Notes. {notes}") | llm, policy="raise").invoke(
            "My order?"
        )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("policy", ["flag", "redact", "retry"])
async def test_inside_a_message_history_what_was_seen_is_stored(llm, ids, chat, policy, way):
    llm.replies = [INVENTED, SECOND]
    chain = RunnableWithMessageHistory(
        guard(PROMPT | llm, policy=policy),
        lambda session_id: MemkitChatMessageHistory(**ids),
        input_messages_key="input",
        history_messages_key="history",
    )
    answer = await run(chain, way, config={"configurable": {"session_id": "monday"}})
    assert texts(chat.messages()) == [ASK["input"], answer.content]
    assert len(chat.messages()[-1].unverified) == (policy == "flag")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["stored", "private", "original"])
@pytest.mark.parametrize(("policy", "shown"), [("redact", REDACTED), ("block", REFUSAL), ("retry", SECOND)])
async def test_a_classic_chain_saves_what_was_seen(llm, ids, kind, policy, shown, way):
    memory = {
        "stored": lambda: ConversationBufferMemory(**ids),
        "private": ConversationBufferMemory,
        "original": classic("memory").ConversationBufferMemory,
    }[kind]()
    memory.save_context({"input": "Hi"}, {"output": "Your order 88213 has shipped."})
    llm.replies = [INVENTED, SECOND]
    output = await run(
        guard(chains.ConversationChain(llm=llm, memory=memory), policy=policy), way, ASK["input"]
    )
    assert output["response"].startswith(shown)
    assert output["input"] == ASK["input"]
    assert texts(memory.chat_memory.messages[2:]) == [ASK["input"], output["response"]]


@pytest.mark.parametrize("policy", ["flag", "raise"])
def test_a_classic_chain_marks_or_saves_nothing(llm, ids, chat, policy):
    llm.replies = [INVENTED]
    guarded = guard(chains.ConversationChain(llm=llm, memory=ConversationBufferMemory(**ids)), policy=policy)
    [output] = guarded.batch([ASK], return_exceptions=True)
    assert isinstance(output, UnverifiedError) is (policy == "raise")
    assert [bool(message.unverified) for message in chat.messages()] == [False, True] * (policy == "flag")


async def test_a_classic_chains_token_handler_hears_only_what_is_verified(llm):
    class Socket(AsyncCallbackHandler):
        async def on_llm_new_token(self, token, **kwargs):
            heard.append(token)

    llm.replies, heard = [INVENTED], []
    chain = chains.ConversationChain(llm=llm, memory=ConversationBufferMemory(), llm_kwargs={"stream": True})
    output = await guard(chain, policy="block").ainvoke(ASK, {"callbacks": [Socket()]})
    assert "".join(heard) == output["response"]
    assert output["response"].startswith(f"Thanks for waiting. {REFUSAL}")


@pytest.mark.parametrize("way", ["invoke", "astream"])
@pytest.mark.parametrize(("number", "shown"), [(88213, "Thanks"), (10429, REFUSAL)])
async def test_an_agent_executor_is_held_to_its_tools_and_never_rerun(llm, ids, chat, number, shown, way):
    @tool
    def ship() -> str:
        """Ship the order."""
        return f"Order {number} has shipped."

    llm.replies = [calling("ship"), INVENTED]
    agent = agents.create_tool_calling_agent(llm, [ship], PROMPT + [("placeholder", "{agent_scratchpad}")])  # noqa: RUF005
    executor = agents.AgentExecutor(
        agent=agent, tools=[ship], memory=ConversationBufferMemory(**ids, return_messages=True)
    )
    output = await run(guard(executor, policy="retry"), way)
    assert output["output"].startswith(shown)
    assert ("88213" in repr(texts(output.get("messages", [])))) is (number == 88213 and way == "astream")
    assert texts(chat.messages()) == [ASK["input"], output["output"]]
    assert len(llm.prompts) == 2


def test_a_parsers_snapshots_are_held_back_and_checked_whole(llm):
    llm.replies = [f'{{"reply": "{INVENTED}", "mood": "good"}}']
    guarded = guard(llm | JsonOutputParser(), policy="redact", output_key="reply")
    assert list(guarded.stream("Where is my order?")) == [{"reply": REDACTED, "mood": "good"}]


def test_an_answer_under_an_unknown_key_is_never_streamed(llm):
    llm.replies = [INVENTED]
    stream = guard(RunnablePassthrough.assign(reply=PROMPT | llm), policy="block").stream(ASK)
    with pytest.raises(ValueError, match="output_key"):
        next(stream)


def test_what_cannot_be_guarded_is_refused(llm):
    with pytest.raises(TypeError, match="string or a message"):
        guard(RunnableLambda(lambda _: 7)).invoke("hi")
    with pytest.raises(ValueError, match="inside RunnableWithMessageHistory"):
        guard(RunnableWithMessageHistory(llm, MemkitChatMessageHistory), policy="block")
    with pytest.raises(ValueError, match="directly around"):
        guard(chains.ConversationChain(llm=llm) | (lambda output: output["response"]), policy="block")
    with pytest.raises(ValueError, match="unchecked tokens"):
        guard(PROMPT | llm.with_config(callbacks=[StreamingStdOutCallbackHandler()]), policy="block")
    with pytest.raises(ValueError, match="store="):
        guard(llm, user_id="ana")
