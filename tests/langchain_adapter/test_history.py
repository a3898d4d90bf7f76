import copy
import pickle

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory

from langchain_adapter.scripted import filler, texts
from langchain_memkit import MemkitChatMessageHistory

PROMPT = ChatPromptTemplate([("system", "Be brief."), ("placeholder", "{history}"), ("human", "{input}")])
MONDAY = {"configurable": {"session_id": "monday"}}


def with_history(chain, memory, **keys):
    return RunnableWithMessageHistory(
        chain, lambda session: MemkitChatMessageHistory(memory, user_id="ana", session_id=session), **keys
    )


@pytest.fixture(params=["stored", "private"])
def history(request, ids):
    history = MemkitChatMessageHistory(**(ids if request.param == "stored" else {}))
    history.add_messages([HumanMessage("a", id="1"), AIMessage("b", id="2"), HumanMessage("c", id="3")])
    return history


@pytest.mark.parametrize("keyed", [True, False])
async def test_every_way_of_running_stores_each_message_once(memory, chat, llm, keyed):
    keys = {"input_messages_key": "input", "history_messages_key": "history"} if keyed else {}
    chain = with_history(PROMPT | llm if keyed else llm, memory, **keys)
    ask = (lambda text: {"input": text}) if keyed else (lambda text: [HumanMessage(text)])
    chain.invoke(ask("yes"), MONDAY)
    list(chain.stream(ask("yes"), MONDAY))
    await chain.ainvoke(ask("yes"), MONDAY)
    _ = [chunk async for chunk in chain.astream(ask("yes"), MONDAY)]
    assert texts(chat.messages()) == ["yes", "Noted."] * 4
    assert [m.type for m in llm.prompts[-1][keyed:]] == ["human", "ai"] * 3 + ["human"]


def test_a_write_during_the_run_loses_nothing_with_a_history_key(memory, chat, llm):
    def meanwhile(prompt):
        chat.add("from another tab")
        return prompt

    keys = {"input_messages_key": "input", "history_messages_key": "history"}
    with_history(PROMPT | RunnableLambda(meanwhile) | llm, memory, **keys).invoke({"input": "hi"}, MONDAY)
    assert texts(chat.messages()) == ["from another tab", "hi", "Noted."]


def test_fitted_recalls_for_the_question(memory, chat, llm):
    chat.add_many([{"text": "My locker is number 4471."}, *({"text": filler(n)} for n in range(60))])
    fit = RunnablePassthrough.assign(
        history=lambda inputs, config: config["configurable"]["message_history"].fitted(inputs["input"], 400)
    )
    chain = with_history(
        fit | PROMPT | llm, memory, input_messages_key="input", history_messages_key="history"
    )
    chain.invoke({"input": "Which locker is mine?"}, MONDAY)
    assert "4471" in llm.seen
    assert chat.count_tokens(llm.seen) < 420
    assert len(chat.messages()) == 63


@pytest.mark.parametrize(
    "change",
    [
        "m.append(new)",
        "m.extend([new, new.model_copy(update={'id': '5'})])",
        "m.insert(1, new)",
        "m.pop()",
        "m.pop(0)",
        "m.remove(m[1])",
        "m.reverse()",
        "m.sort(key=lambda message: message.type)",
        "m.clear()",
        "m[1] = new",
        "m[:2] = []",
        "del m[-2:]",
        "m += [new]",
        "m[1].content = 'edited'",
        "m[1].additional_kwargs['rating'] = 5",
        "m[1] = m[1].model_copy(update={'name': 'bot'})",
    ],
)
def test_changing_the_list_changes_the_transcript(history, change):
    expected = copy.deepcopy(history.messages)
    for messages in expected, history.messages:
        exec(change, {"m": messages, "new": AIMessage("new", id="4")})
    assert history.messages == expected
    assert texts(history.session.messages()) == texts(expected)


def test_assigning_sets_the_transcript(history):
    history.messages = history.messages[-1:]
    history.messages += [AIMessage("d")]
    assert texts(history.messages) == ["c", "d"]


def test_copies_of_the_list_are_plain(history):
    for copied in history.messages.copy(), history.messages[:], copy.copy(history.messages):
        copied.pop()
    assert len(history.messages) == 3


def test_trimming_by_clearing_and_adding_again(history):
    kept = history.messages[-2:]
    history.clear()
    history.add_messages(kept)
    assert history.messages == kept


def test_clear_keeps_facts_only_with_a_store(ids):
    stored, private = MemkitChatMessageHistory(**ids), MemkitChatMessageHistory()
    for history in stored, private:
        history.add_user_message("I ordered a kettle")
        history.session.remember("order 7", "status", "packed")
        history.clear()
        assert not history.session.search("kettle")
    assert [fact.value for fact in stored.session.facts()] == ["packed"]
    assert private.session.facts() == []


def test_a_retry_is_harmless_and_a_reused_answer_is_kept(ids):
    history, ok = MemkitChatMessageHistory(**ids), AIMessage("ok", id="always")
    for n in "1", "1", "2", "2", "3":
        history.add_messages([HumanMessage(n, id=n), ok])
    assert texts(history.messages) == ["1", "ok", "2", "ok", "3", "ok"]


def test_one_id_may_be_used_in_two_sessions_and_for_two_texts(memory):
    for session in "monday", "tuesday":
        history = MemkitChatMessageHistory(memory, user_id="ana", session_id=session)
        history.add_message(HumanMessage("hello", id="1"))
        history.add_message(HumanMessage("goodbye", id="1"))
        assert texts(history.messages) == ["hello", "goodbye"]


def test_erased_messages_cannot_be_sent_again(ids, memory):
    history = MemkitChatMessageHistory(**ids)
    history.add_messages([HumanMessage("I live at 8 Alder Row", id="1"), AIMessage("Noted.", id="2")])
    old = list(history.messages)
    memory.erase("ana")
    old[0].content += "!"
    assert history.messages == []
    old[0].content = old[0].content[:-1]
    history.add_messages(old)
    history.messages = [*(type(m)(m.content) for m in old), HumanMessage("hello")]
    assert texts(history.messages) == ["hello"]


@pytest.mark.parametrize("missing", ["user_id", "session_id"])
def test_a_store_needs_both_ids(ids, missing):
    with pytest.raises(ValueError, match=missing):
        MemkitChatMessageHistory(**{**ids, missing: None})


def test_anything_but_a_message_is_refused(history):
    with pytest.raises(TypeError, match="LangChain message"):
        history.messages.append("hello")


def test_it_can_be_pickled(history):
    assert pickle.loads(pickle.dumps(history)).messages == history.messages


@pytest.mark.parametrize("way", ["invoke", "stream", "ainvoke", "astream"])
async def test_a_write_during_the_run_loses_nothing_without_a_history_key(memory, chat, llm, way):
    def meanwhile(messages):
        chat.add("from another tab")
        return messages

    result = getattr(with_history(RunnableLambda(meanwhile) | llm, memory), way)([HumanMessage("hi")], MONDAY)
    if way == "astream":
        _ = [chunk async for chunk in result]
    else:
        _ = await result if way == "ainvoke" else list(result)
    assert texts(chat.messages()) == ["from another tab", "hi", "Noted."]


def test_a_history_that_is_kept_after_a_failed_run_is_read_afresh(ids, chat, llm):
    history = MemkitChatMessageHistory(**ids)
    chain = RunnableWithMessageHistory(llm, lambda: history)
    llm.replies = [TimeoutError()]
    with pytest.raises(TimeoutError):
        chain.invoke([HumanMessage("lost")])
    chat.add("from another tab")
    assert texts(history.messages) == ["from another tab"]
    chain.invoke([HumanMessage("hi")])
    assert llm.seen == "from another tab\nhi"
    assert texts(chat.messages()) == ["from another tab", "hi", "Noted."]
