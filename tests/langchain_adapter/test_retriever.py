import pickle

import pytest

from langchain_memkit import MemkitRetriever


@pytest.fixture(autouse=True)
def _said(memory):
    memory.session("ana", "monday").add("My locker is number 4471.", metadata={"channel": "sms"})
    memory.session("ana", "tuesday").add("The locker room is closed.", "assistant")
    memory.session("bo", "monday").add("My locker is number 12.")


def test_documents_say_where_they_came_from(memory):
    [found] = MemkitRetriever(memory, user_id="ana", search_kwargs={"role": "user"}).invoke("locker")
    assert found.page_content == "My locker is number 4471."
    assert {
        "role": "user",
        "session": "monday",
        "channel": "sms",
        "id": found.id,
    }.items() <= found.metadata.items()


async def test_the_user_can_come_from_the_run(memory):
    retriever = pickle.loads(pickle.dumps(MemkitRetriever(store=memory)))
    found = await retriever.ainvoke("locker", {"configurable": {"user_id": "bo"}})
    assert [document.page_content for document in found] == ["My locker is number 12."]
    with pytest.raises(ValueError, match="user_id is missing"):
        retriever.invoke("locker")


def test_a_run_cannot_replace_a_fixed_user(memory):
    with pytest.raises(ValueError, match="another user_id"):
        MemkitRetriever(memory, user_id="ana").invoke("locker", {"configurable": {"user_id": "bo"}})


def test_a_misspelt_keyword_is_an_error(memory):
    with pytest.raises(ValueError, match="top_k"):
        MemkitRetriever(memory, user_id="ana", top_k=3)


@pytest.mark.parametrize("checked", [False, True])
def test_an_invented_answer_is_never_a_document(memory, chat, checked):
    chat.add("Where is my order?")
    chat.add("Your order 88213 has shipped.", "assistant")
    if checked:
        memory.flush()
    found = MemkitRetriever(memory, user_id="ana", k=1).invoke("order 88213 shipped")
    assert len(found) == 1
    assert "88213" not in found[0].page_content


def test_a_turn_that_no_longer_holds_says_so(memory, chat):
    for text in "I live in Ghent", "I moved to Lyon", "I own a yacht", "just kidding":
        chat.add(text)
    memory.flush()
    retriever = MemkitRetriever(memory, user_id="ana", k=1)
    assert retriever.invoke("Ghent")[0].page_content.startswith("I live in Ghent\n[superseded")
    assert retriever.invoke("yacht")[0].page_content.startswith("I own a yacht\n[withdrawn")
