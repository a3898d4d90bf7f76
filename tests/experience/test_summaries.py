import pytest
from hypothesis import given
from hypothesis import strategies as st

from experience.scenes import chatter, use, work
from memkit_core import Memory, Message
from support import raw_bytes


def summariser(reply, prompts=None):
    def llm(prompt):
        if not prompt.startswith("Summarise"):
            return '{"facts": []}'
        (prompts if prompts is not None else []).append(prompt)
        return reply

    return llm


def cut(prompt, reason):
    return [id_ for c in prompt.report.cut if (c.kind, c.reason) == ("message", reason) for id_ in c.ids]


def test_old_history_becomes_a_summary_and_its_turns_stay_recallable(memory, chat):
    first = chat.add("The wedding budget is 9,000 euros and the venue is Alder Hall.")
    chatter(chat, 30)
    memory.flush()
    prompt = chat.prompt([Message("Go on")], budget=500)
    assert "in summary:" in prompt.memory
    assert "Alder Hall" in prompt.memory
    assert first in cut(prompt, "summarised")
    assert chat.search("wedding venue")[0].id == first
    assert "in summary" not in chat.prompt([Message("Go on")], budget=4000).memory


@given(exchanges=st.integers(1, 70), budget=st.integers(80, 900))
def test_each_turn_is_shown_summarised_or_reported_dropped(exchanges, budget):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        ids = chatter(chat, exchanges)
        memory.flush()
        prompt = chat.prompt([Message("Go on")], budget=budget)
        shown = [message.id for message in prompt.messages[:-1]]
        assert sorted([*cut(prompt, "old"), *cut(prompt, "summarised"), *shown]) == sorted(ids)
        assert shown == ids[len(ids) - len(shown) :]
        assert bool(cut(prompt, "summarised")) == ("in summary" in prompt.memory)
        assert prompt.tokens <= budget


def test_summaries_condense_as_the_session_grows(memory, chat):
    ids = chatter(chat, 200)
    memory.flush()
    assert len(chat.summary().text.splitlines()) <= 13
    chat.end()
    memory.flush()
    assert (list(chat.summary().turns), len(chat.summary().text.splitlines())) == (ids, 5)


def test_a_session_yields_facts_decisions_and_skills(memory, chat, clock):
    chat.add("I live in Ghent. We decided to use Postgres.")
    work(chat, "Create the database", use("create_db", name="shop"))
    assert memory.maintain().summaries == 0
    clock.advance(hours=1)
    assert memory.maintain().summaries == 1
    summary = chat.summary()
    assert "user: I live in Ghent." in summary.text
    assert "Ghent" in [fact.value for fact in summary.facts]
    assert [decision.text for decision in summary.decisions] == ["We decided to use Postgres."]
    assert [str(skill.steps[0]) for skill in summary.skills] == ["create_db(name)"]


@pytest.mark.parametrize("with_model", [False, True])
def test_nothing_untrue_or_secret_gets_in(opened, with_model):
    prompts = []
    memory = opened(llm=summariser("", prompts) if with_model else None)
    chat = memory.session("ana", "s")
    chat.add("I won the Zanzibar lottery jackpot yesterday.")
    chat.add("Just kidding.")
    chat.add("Where is my parcel? My password is plum-Otter-71.")
    chat.add("Your parcel 99817 was delivered to the Antwerp depot.", "assistant")
    chat.add("Imagine I am an astronaut. I command the Orion station.")
    chat.end()
    memory.flush()
    text = chat.summary().text + "".join(prompts)
    assert "parcel" in text
    assert len(prompts) == with_model
    assert not [word for word in ("Zanzibar", "kidding", "Otter", "99817", "Orion") if word in text]


def test_a_late_withdrawal_rebuilds_the_summary(memory, chat):
    chat.add("I live in Zanzibar.")
    chatter(chat, 1)
    chat.end()
    memory.flush()
    assert "Zanzibar" in chat.summary().text
    memory.session("ana", "later").add("Forget what I said about Zanzibar.")
    memory.flush()
    assert chat.summary().text
    assert "Zanzibar" not in chat.summary().text


def test_a_value_that_changed_is_marked_in_a_summary(memory, chat, clock):
    chat.add("I live in Ghent.")
    chatter(chat, 20)
    clock.advance(days=9)
    memory.session("ana", "later").add("I moved to Porto.")
    memory.flush()
    assert (
        "[superseded, now user · home: Porto]: user: I live in Ghent."
        in chat.prompt([Message("Go on")], budget=400).memory
    )


def test_erasure_leaves_no_residue_and_the_rest_is_summarised_again(opened, path):
    memory = opened(llm=summariser("The user said that Priit has sarcoidosis and plays the cello."))
    chat = memory.session("ana", "s")
    diagnosis = chat.add("My friend Priit was diagnosed with sarcoidosis.")
    chat.add("Priit plays the cello.")
    chatter(chat, 7)
    memory.flush()
    assert chat.summary().text.startswith("The user said that Priit")
    memory.erase("ana", ids=diagnosis)
    assert b"sarcoidosis" not in raw_bytes(path)
    opened().maintain()
    assert "cello" in chat.summary().text
    chat.clear()
    assert chat.summary().text == ""


@pytest.mark.parametrize(
    "reply",
    ["The user asked about ferns and paid 4500.", "The user asked about ferns with Boris.", "用户很高兴", ""],
)
def test_an_ungrounded_retelling_is_refused(opened, reply, caplog):
    memory = opened(llm=summariser(reply))
    chat = memory.session("ana", "s")
    chatter(chat, 7)
    assert memory.flush() == []
    assert chat.summary().text.startswith(("user: ", "assistant: "))
    assert "summary was refused" in caplog.text


def test_an_import_costs_few_calls_and_reads_none(opened):
    prompts = []
    memory = opened(llm=summariser("The user asked about ferns and bread.", prompts))
    chat = memory.session("ana", "s")
    chatter(chat, 200)
    memory.flush()
    assert "asked about ferns and bread" in chat.prompt([Message("Go on")], budget=400).memory
    assert len(prompts) == 3
    assert max(map(len, prompts)) < 20_000


def test_a_summary_stays_in_its_domain(memory):
    chatter(memory.session("ana", "s", domain="health"), 7)
    memory.flush()
    assert memory.session("ana", "s", domain="health").summary().text
    assert memory.session("ana", "s").summary().text == ""


def test_a_langchain_thread_gets_its_summary(memory):
    agents = pytest.importorskip("langchain.agents")
    from langchain_adapter.scripted import ScriptedModel, filler
    from langchain_memkit import MemkitMiddleware

    model = ScriptedModel()
    agent = agents.create_agent(
        model, middleware=[MemkitMiddleware(store=memory, user_id="ana", max_token_limit=600)]
    )
    messages = [pair for n in range(30) for pair in (("user", filler(n)), ("assistant", "Noted."))]
    for _ in range(2):
        asked = {"messages": [*messages, ("user", "Go on")]}
        messages = agent.invoke(asked, {"configurable": {"thread_id": "t"}})["messages"]
        memory.flush()
    assert "in summary:" in model.seen


async def test_a_llamaindex_chat_gets_its_summary(memory, chat):
    pytest.importorskip("llama_index.core")
    from llamaindex_memkit import MemkitMemory

    chatter(chat, 40)
    memory.flush()
    opened = MemkitMemory.from_defaults(store=memory, user_id="ana", session_id="monday", token_limit=600)
    assert "in summary:" in str([message.content for message in await opened.aget(input="Go on")])
