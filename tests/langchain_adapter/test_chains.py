import pytest
from langchain_core.documents import Document
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool

from langchain_adapter.scripted import calling, classic, filler, texts
from langchain_memkit import ConversationBufferMemory, MemkitRetriever
from support import run_python

chains, agents, memories = classic("chains"), classic("agents"), classic("memory")

pytestmark = pytest.mark.filterwarnings("ignore")


class Manual(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("Returns are free.")]


@pytest.fixture(params=["private", "stored"])
def where(request, ids):
    return ids if request.param == "stored" else {}


async def test_conversation_chain(llm, where):
    chain = chains.ConversationChain(llm=llm, memory=ConversationBufferMemory(**where))
    chain.predict(input="I keep {bees}")
    await chain.ainvoke("What do I keep?")
    assert llm.seen.endswith("Human: I keep {bees}\nAI: Noted.\nHuman: What do I keep?\nAI:")
    assert len(chain.memory.buffer_as_messages) == 4


def test_llm_chain_with_several_inputs(llm, where):
    prompt = ChatPromptTemplate(
        [("system", "Be {tone}."), MessagesPlaceholder("history"), ("human", "{ask}")]
    )
    memory = ConversationBufferMemory(return_messages=True, input_key="ask", **where)
    chain = chains.LLMChain(llm=llm, prompt=prompt, memory=memory)
    for ask in "one", "two":
        chain.invoke({"tone": "kind", "ask": ask})
    assert texts(llm.prompts[-1]) == ["Be kind.", "one", "Noted.", "two"]


@pytest.mark.parametrize("return_messages", [False, True])
def test_retrieval_chain_with_sources_and_either_kind_of_history(llm, where, return_messages):
    llm.replies = ["They are free.", "Are returns free abroad?", "Yes."]
    memory = ConversationBufferMemory(memory_key="chat_history", return_messages=return_messages, **where)
    chain = chains.ConversationalRetrievalChain.from_llm(
        llm, Manual(), memory=memory, return_source_documents=True
    )
    chain.invoke("What do returns cost?")
    result = chain.invoke("And abroad?")
    assert "Human: What do returns cost?" in texts(llm.prompts[1])[0]
    assert result["source_documents"] == [Document("Returns are free.")]
    assert texts(memory.chat_memory.messages) == [
        "What do returns cost?",
        "They are free.",
        "And abroad?",
        "Yes.",
    ]


def test_the_retriever_brings_memory_to_the_retrieval_chains_answering_call(llm, memory, chat):
    chat.add("My locker is number 4471.")
    chain = chains.ConversationalRetrievalChain.from_llm(llm, MemkitRetriever(memory, user_id="ana"))
    chain.invoke({"question": "Which locker is mine?", "chat_history": []})
    assert "4471" in llm.seen


async def test_agent_executor_invoked_and_streamed(llm, where):
    @tool
    def weather(city: str) -> str:
        """The weather."""
        return "rain"

    llm.replies = [calling("weather", city="Ghent"), "It rains."]
    prompt = ChatPromptTemplate(
        [("placeholder", "{history}"), ("human", "{input}"), ("placeholder", "{agent_scratchpad}")]
    )
    executor = agents.AgentExecutor(
        agent=agents.create_tool_calling_agent(llm, [weather], prompt),
        tools=[weather],
        memory=ConversationBufferMemory(return_messages=True, **where),
        return_intermediate_steps=True,
    )
    executor.invoke({"input": "Weather?"})
    _ = [step async for step in executor.astream({"input": "Thanks"})]
    await executor.ainvoke({"input": "Bye"})
    assert texts(llm.prompts[-1]) == ["Weather?", "It rains.", "Thanks", "Noted.", "Bye"]


def test_combined_and_read_only_memories(llm, where):
    ours = ConversationBufferMemory(input_key="input", **where)
    last = memories.ConversationBufferWindowMemory(k=1, memory_key="last", input_key="input")
    prompt = PromptTemplate.from_template("{history}|{last}|{input}")
    chain = chains.ConversationChain(
        llm=llm, prompt=prompt, memory=memories.CombinedMemory(memories=[ours, last])
    )
    chain.invoke("a")
    chain.invoke("b")
    assert llm.seen == "Human: a\nAI: Noted.|Human: a\nAI: Noted.|b"
    chains.ConversationChain(llm=llm, memory=memories.ReadOnlySharedMemory(memory=ours)).invoke("c")
    assert texts(ours.buffer_as_messages) == ["a", "Noted.", "b", "Noted."]


def test_an_early_turn_of_600_reaches_the_model_in_a_new_process(path, chat, llm, request):
    script = """
        import sys
        sys.path.insert(0, sys.argv[2])
        from langchain_memkit import ConversationBufferMemory
        from langchain_adapter.scripted import ScriptedModel, classic, filler
        from memkit_core import Memory

        llm, store = ScriptedModel(), Memory(sys.argv[1], embedder=None)
        memory = ConversationBufferMemory(store=store, user_id="ana", session_id="monday")
        chain = classic("chains").ConversationChain(llm=llm, memory=memory)
        for n in range(300):
            chain.predict(input="The spare key is under the blue heron statue." if n == 2 else filler(n))
    """
    run_python(script, path, request.config.rootpath / "tests")
    memory = ConversationBufferMemory(store=path, user_id="ana", session_id="monday")
    chains.ConversationChain(llm=llm, memory=memory).predict(input="Where is the spare key?")
    history = llm.seen.partition("Current conversation:\n")[2].rpartition("\nHuman:")[0]
    assert "The spare key is under the blue heron statue." in history
    assert filler(299) in history
    assert chat.count_tokens(history) <= 4000 < chat.count_tokens(memory.buffer)
    assert len(chat.messages()) == 602
