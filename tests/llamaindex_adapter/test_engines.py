import json
from pathlib import Path

import pytest
from llama_index.core.base.llms.types import TextBlock, ThinkingBlock
from llama_index.core.llms import ChatMessage, MockLLM

from llamaindex_adapter.scripted import ENGINES, MODES, ScriptedLLM, Shelf, ask, engine, said, tokens
from llamaindex_memkit import MemkitMemory
from memkit_core import Memory
from support import run_python

TESTS = Path(__file__).parents[1]
KAYAK = "I keep my kayak in locker 4471 at the marina."
QUESTION = "Which locker is my kayak in?"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ENGINES)
async def test_an_earlier_session_reaches_the_model_and_is_not_stored_again(opened, kind, mode):
    opened("sunday").put(ChatMessage(KAYAK))
    llm, memory = ScriptedLLM("Hello.", "That one."), opened()
    chat = engine(kind, llm, memory, system_prompt="Be brief.")
    await ask(chat, mode, "Good morning")
    assert await ask(chat, mode, QUESTION) == "That one."

    # CondenseQuestion shows history only to the call that rewrites the question.
    prompt = llm.prompts[-2 if kind == "condense_question" else -1]
    text = "\n".join(message.content for message in prompt)
    assert (text.count(KAYAK), text.count(QUESTION), text.count("Good morning")) == (1, 1, 1)
    if kind != "condense_question":
        exchanges = 1 if kind == "simple" else 2  # Memory is one more where the engine adds the question.
        assert [role for role, _ in said(prompt)] == ["system", *["user", "assistant"] * exchanges, "user"]
        assert prompt[-1].content.endswith(QUESTION)
    assert [text for _, text in said(chat.chat_history)] == ["Good morning", "Hello.", QUESTION, "That one."]


@pytest.mark.parametrize("kind", ["simple", "context"])
def test_the_first_question_of_a_session_gets_memory(opened, kind):
    opened("sunday").put(ChatMessage(KAYAK))
    llm = ScriptedLLM()
    engine(kind, llm, opened()).chat(QUESTION)
    assert KAYAK in llm.heard


def test_an_early_turn_of_600_reaches_the_model_in_a_new_process_inside_the_budget(path):
    with Memory(path, embedder=None) as store:
        memory = MemkitMemory(store, user_id="ana", session_id="monday", token_limit=800)
        chat = engine("simple", ScriptedLLM(), memory)
        for n in range(300):
            chat.chat(KAYAK if n == 2 else f"Today I walked {n} minutes and then read chapter {n % 17}.")
        assert len(memory.get_all()) == 600
    script = """
        import json, sys
        sys.path.append(sys.argv[3])
        from llamaindex_adapter.scripted import ScriptedLLM, engine, tokens
        from llamaindex_memkit import MemkitMemory
        from memkit_core import Memory

        store = Memory(sys.argv[1], embedder=None)
        memory = MemkitMemory.from_defaults(store=store, user_id="ana", session_id="monday", token_limit=800)
        llm = ScriptedLLM()
        engine("simple", llm, memory, system_prompt="Answer with care. " * 40).chat(sys.argv[2])
        print(json.dumps([llm.heard, tokens(llm.prompts[-1])]))
    """
    heard, size = json.loads(run_python(script, path, QUESTION, TESTS))
    assert KAYAK in heard
    assert "walked 299 minutes" in heard
    assert heard.endswith(QUESTION)
    assert size <= 800


@pytest.mark.parametrize("kind", ENGINES)
@pytest.mark.parametrize("session", ["monday", "sunday"])
def test_template_variables_in_a_users_text_stay_text(opened, kind, session):
    text = 'My kayak locker template is {context_str} {query_str} {{x}} {"a": 1}'
    opened(session).put_messages([ChatMessage(text), ChatMessage("Noted.", role="assistant")])
    llm = ScriptedLLM()
    engine(kind, llm, opened()).chat("What is my kayak locker template?")
    prompt = llm.prompts[0 if kind == "condense_question" else -1]
    assert any(text in message.content for message in prompt)


@pytest.mark.parametrize("kind", ["simple", "context", "condense_plus_context"])
def test_a_resent_window_of_history_is_stored_once(opened, kind):
    history = []
    for n in range(5):
        question = f"Tell me about walrus {n}"
        answer = engine(kind, ScriptedLLM(f"Reply {n}"), opened()).chat(question, chat_history=history[-4:])
        history += [ChatMessage(question), ChatMessage(answer.response, role="assistant")]
    assert opened().get_all() == history[-6:]
    found = [hit.text for hit in opened().session.search("walrus", k=20, role="user")]
    assert sorted(found) == [message.content for message in history[::2]]


def test_a_stream_that_nobody_reads_is_stored(opened):
    stream = engine("condense_plus_context", ScriptedLLM("Hi."), opened()).stream_chat("Hello")
    stream.write_response_to_history_thread.join()
    assert said(opened().get_all()) == [("user", "Hello"), ("assistant", "Hi.")]


def test_thinking_counts_against_the_limit(opened):
    thought = ThinkingBlock(content="Let me think this through. " * 20)
    llm = ScriptedLLM(
        *(ChatMessage([thought, TextBlock(text=f"Yes {n}")], role="assistant") for n in range(12))
    )
    chat = engine("simple", llm, opened(token_limit=500))
    for n in range(12):
        chat.chat(f"Question {n}")
    assert max(map(tokens, llm.prompts)) <= 500
    assert sum(thought in prompt[-2].blocks for prompt in llm.prompts[1:]) >= 6


def test_an_engine_that_retrieves_nothing_still_stores_the_question(opened):
    llm = ScriptedLLM()
    assert engine("context", llm, opened(), Shelf()).chat(KAYAK).response == "Empty Response"
    assert (llm.prompts, opened().get_all()[0].content) == ([], KAYAK)


def test_the_default_limit_fits_the_window_that_llamaindex_assumes(opened):
    memory, llm = opened(), MockLLM()
    memory.put_messages(
        [ChatMessage(f"I read page {n} today.", role=("user", "assistant")[n % 2]) for n in range(600)]
    )
    assert "page 599" in engine("context", llm, memory).chat("Which page?").response
