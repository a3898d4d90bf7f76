import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message, ToolCall
from memkit_core.adapters import Native
from memkit_core.packing.report import BudgetError

NATIVE = Native("test", "{}")


def small_talk(exchanges):
    pairs = (
        (Message(f"Tell me about topic {n}"), Message(f"Topic {n} is dull", "assistant"))
        for n in range(exchanges)
    )
    return [message for pair in pairs for message in pair]


def calling(*ids, arguments="{}"):
    return Message(
        "", "assistant", tool_calls=tuple(ToolCall(id_, "look", arguments) for id_ in ids), native=NATIVE
    )


def result(id_, text="done"):
    return Message(text, "tool", tool_call_id=id_, native=NATIVE)


def cut(prompt, reason):
    return [id_ for each in prompt.report.cut if each.reason == reason for id_ in each.ids]


def texts(messages):
    return [message.text for message in messages]


def assert_paired(messages):
    waiting = []
    for message in messages:
        if message.role == "tool":
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [call.id for call in message.tool_calls]
    assert not waiting


def test_a_conversation_that_fits_comes_back_as_it_is(chat):
    chat.add_many([Message("Hello!     \n\n\n\n\n\n\n\n\n", "assistant", native=NATIVE), *small_talk(3)])
    question = Message("Tell me about topic 1 again")
    prompt = chat.prompt([question])
    assert (prompt.messages, prompt.memory) == ([*chat.messages(), question], "")
    assert (prompt.report.cut, prompt.report.saved) == ((), 0)
    assert len(chat.messages()) == 7


def test_an_early_turn_is_recalled_once_it_has_left_the_history(chat):
    ids = chat.add_many([Message("The spare key is under the blue flowerpot"), *small_talk(300)])
    prompt = chat.prompt([Message("Where is the spare key?")], budget=500)
    assert "under the blue flowerpot" in prompt.memory
    assert texts(prompt.messages[-2:]) == ["Topic 299 is dull", "Where is the spare key?"]
    assert prompt.messages[0].role == "user"
    assert prompt.tokens <= 400
    assert cut(prompt, "old") + [message.id for message in prompt.messages[:-1]] == ids
    assert prompt.report.saved == pytest.approx(chat.count_tokens(chat.messages()) - prompt.tokens, rel=0.2)


def test_memory_repeats_nothing_that_the_history_shows(chat):
    chat.add_many([*small_talk(100), Message("Which topic is dull?")])
    prompt = chat.prompt(budget=700)
    assert prompt.report.shown
    assert not {message.id for message in prompt.messages} & set(prompt.report.shown)


def test_a_thread_that_the_app_keeps_is_not_recalled_into_itself(chat):
    chat.add_many(small_talk(3))
    prompt = chat.prompt([*small_talk(3), Message("Which topic is dull?")], history=False)
    assert (len(prompt.messages), prompt.memory) == (7, "")


def test_the_plain_drop_in_recalls_only_past_its_budget(memory, chat):
    memory.session("ana", "sunday").add("The spare key is under the flowerpot")
    chat.add_many([result("orphan"), *small_talk(20)])
    size = chat.count_tokens(chat.messages())
    fits = chat.prompt(query="Where is the spare key? " * 2000, budget=size, recall=False)
    assert (fits.messages, fits.memory) == (chat.messages(), "")
    assert "flowerpot" in chat.prompt(query="the spare key?", budget=size - 30, recall=False).memory


def test_old_history_goes_before_memory(memory, chat):
    memory.session("ana", "sunday").add("The spare key is under the flowerpot")
    chat.add_many([*small_talk(20), Message("Where is the spare key?")])
    prompt = chat.prompt(budget=chat.count_tokens(chat.messages()) + 5)
    assert "flowerpot" in prompt.memory
    assert cut(prompt, "old")


def test_whitespace_goes_before_words_but_not_from_code_or_the_question(chat):
    code = "```\nif x:\n    a   =   1\n```"
    ids = chat.add_many(
        [*small_talk(2), Message("wide" + " \t" * 400 + f"gap\n{code}"), Message("ok", "assistant")]
    )
    prompt = chat.prompt([Message("so" + " " * 20 + "what?")], budget=200)
    assert texts(prompt.messages)[-3:] == [f"wide gap\n{code}", "ok", "so" + " " * 20 + "what?"]
    assert (cut(prompt, "whitespace"), cut(prompt, "shortened")) == ([ids[4]], [])


def test_a_window_keeps_a_reserve(chat):
    chat.add_many(small_talk(100))
    assert chat.prompt([Message("And?")], window=1000).report.budget == 800
    assert chat.prompt([Message("And?")], window=1000, tools="word " * 99).report.budget == 700
    assert chat.prompt([Message("And?")], window=1000, budget=300).report.budget == 300
    with pytest.raises(BudgetError, match="reserve"):
        chat.prompt(window=200)


def test_system_prompts_are_counted_and_never_cut(chat):
    chat.add_many([Message("Be brief.", "system"), *small_talk(200)])
    pending = [Message("Answer in Dutch.", "system"), Message("And?")]
    prompt = chat.prompt(pending, budget=400, system="rule " * 250)
    assert (prompt.messages[0].text, prompt.messages[-2:]) == ("Be brief.", pending)
    assert chat.count_tokens(prompt.messages) < 150
    assert [message.role for message in prompt.messages].count("system") == 2


def test_a_question_that_cannot_fit_is_an_error_until_it_is_answered(chat):
    chat.add("long " * 500)
    with pytest.raises(BudgetError, match=r"the question .* 50\d tokens; the budget is 200"):
        chat.prompt(budget=200)
    chat.add("Quite.", "assistant")
    assert chat.prompt(budget=200).tokens <= 200


def test_the_arguments_of_tool_calls_count(chat):
    ids = chat.add_many([Message("Save it"), calling("a", arguments="word " * 900), result("a")])
    with pytest.raises(BudgetError, match="tool calls"):
        chat.prompt(budget=200)
    prompt = chat.prompt([Message("Thanks")], budget=200)
    assert (texts(prompt.messages), cut(prompt, "old")) == (["Save it", "Thanks"], ids[1:])


def test_media_and_unseen_text_count(chat):
    plain = chat.prompt([Message("Look")]).tokens
    assert chat.prompt([Message("Look", media=("a", "b"))]).tokens == plain + 1600
    assert chat.prompt([Message("Look", native=NATIVE)], unseen=lambda _: " hm" * 50).tokens == plain + 50


def test_an_oversized_result_is_shortened_beside_its_parallel_call(chat):
    long = "first " + "row " * 5000 + "last"
    ids = chat.add_many(
        [*small_talk(5), Message("Check both"), calling("a", "b"), result("a", long), result("b")]
    )
    prompt = chat.prompt(budget=300)
    question, call, big, small = prompt.messages[-4:]
    assert (question.text, call.native, small.native) == ("Check both", NATIVE, NATIVE)
    assert (big.native, big.tool_call_id) == (None, "a")
    assert re.fullmatch(r"first .*\n\[truncated: [\d,]+ characters left out\]\n.* last", big.text)
    assert cut(prompt, "shortened") == [ids[-2]]


def test_one_large_result_does_not_cost_the_rest_of_the_history(chat):
    chat.add_many(
        [
            *small_talk(2),
            Message("Fetch"),
            calling("a"),
            result("a", "row " * 9000),
            Message("Got it", "assistant"),
        ]
    )
    prompt = chat.prompt([Message("Thanks")], budget=600)
    assert (len(prompt.messages), len(cut(prompt, "shortened"))) == (9, 1)


def test_a_long_run_of_tools_loses_its_oldest_rounds(chat):
    rounds = [message for n in range(60) for message in (calling(f"c{n}"), result(f"c{n}", f"page {n}"))]
    prompt = chat.prompt([Message("Read it all"), *rounds], budget=400)
    assert (prompt.messages[0].text, prompt.messages[-1].text) == ("Read it all", "page 59")
    assert len(prompt.messages) + len(cut(prompt, "old")) == 121
    assert_paired(prompt.messages)


def test_unanswered_calls_and_orphan_results_are_repaired(chat):
    ids = chat.add_many(
        [Message("Go"), calling("a", "b"), result("a"), result("a"), result("z"), Message("Stop")]
    )
    prompt = chat.prompt()
    assert_paired(prompt.messages)
    assert (prompt.messages[1].native, prompt.messages[3].failed) == (NATIVE, True)
    assert (cut(prompt, "unpaired"), cut(prompt, "unanswered")) == (ids[3:5], [ids[1]])


def test_results_without_ids_are_left_alone(chat):
    chat.add_many([Message("Go"), calling("a"), Message("done", "tool"), Message("more", "tool")])
    assert chat.prompt().messages == chat.messages()


def test_doubtful_answers_stay_unedited_and_are_named_in_memory(chat):
    answers = [
        Message("Order 1043 has shipped", "assistant", unverified=((6, 10),)),
        Message("The three steps are", "assistant", cut_short=True, unverified=()),
    ]
    chat.add_many([Message("News?"), *answers, Message("Go on")])
    prompt = chat.prompt()
    assert prompt.messages == chat.messages()
    assert '"Order 1043 has shipped" [unverified: "1043"]' in prompt.memory
    assert '"The three steps are" [cut short]' in prompt.memory


def test_secrets_stay_in_the_history_and_are_masked_in_memory(memory, chat):
    chat.add("My database password is plum-Otter-71")
    question = [Message("What is the database password?")]
    assert "plum-Otter-71" in chat.prompt(question).messages[0].text
    elsewhere = memory.session("ana", "tuesday").prompt(question).memory
    assert "database password" in elsewhere
    assert "plum" not in elsewhere


def test_it_follows_a_transcript_that_is_set_cleared_or_in_another_domain(memory, chat):
    chat.add_many(small_talk(3))
    assert len(chat.prompt().messages) == 6
    chat.set_messages(small_talk(3)[2:])
    memory.session("ana", "monday", domain="bank").add("My income is 90,000")
    chat.add("And?")
    assert chat.prompt().messages == chat.messages()
    assert len(chat.messages()) == 5
    chat.clear()
    assert chat.prompt().messages == []


def test_a_long_session_is_not_tokenized_whole():
    seen = []
    with Memory(
        embedder=None, tokenizer=lambda text: seen.append(text) or text.split(), background=False
    ) as memory:
        chat = memory.session("ana", "monday")
        chat.add_many([*small_talk(1500), Message("huge " * 400_000), *small_talk(5)])
        assert len(cut(chat.prompt([Message("And?")], budget=500), "old")) == 3001
    assert sum(map(len, seen)) < 50_000


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"budget": -1}, ValueError),
        ({"window": "8k"}, TypeError),
        ({"system": None}, TypeError),
        ({"pending": "hello"}, TypeError),
        ({"pending": [Message("hello", "robot")]}, ValueError),
    ],
)
def test_bad_input_is_refused(chat, options, error):
    with pytest.raises(error):
        chat.prompt(**options)


words = st.builds(
    lambda word, n: word * n, st.sampled_from(["topic ", "猫", "  \n", "\ud83d"]), st.integers(0, 150)
)
ids = st.sampled_from("abc")
messages = st.one_of(
    st.builds(Message, words, st.sampled_from(["user", "user", "assistant", "system"])),
    st.builds(lambda some: calling(*some), st.lists(ids, min_size=1, max_size=3)),
    st.builds(result, ids, words),
)


@given(
    st.lists(messages, max_size=14),
    st.integers(0, 14),
    st.integers(0, 900),
    st.sampled_from(["o200k_base", len]),
)
def test_any_conversation_fits_or_says_that_it_cannot(conversation, stored, budget, tokenizer):
    with Memory(embedder=None, tokenizer=tokenizer, background=False) as memory:
        memory.session("ana", "sunday").add("That topic was about a 猫")
        chat = memory.session("ana", "monday")
        chat.add_many(conversation[:stored])
        question = Message("Which topic?")
        try:
            prompt = chat.prompt([*conversation[stored:], question], budget=budget)
        except BudgetError:
            assert (
                chat.count_tokens([m for m in conversation if m.role == "system"] + [question]) + 3 > budget
            )
            return
        assert chat.count_tokens(prompt.messages) + chat.count_tokens(prompt.memory) < prompt.tokens <= budget
    assert prompt.messages[-1] is question
    assert_paired(prompt.messages)
    own = [message for message in prompt.messages if not message.failed]
    assert len(own) + len(cut(prompt, "old")) + len(cut(prompt, "unpaired")) == len(conversation) + 1
    if cut(prompt, "old"):
        assert next(message for message in own if message.role != "system").role == "user"


def test_memory_makes_way_for_the_last_exchange(memory, chat):
    memory.session("ana", "sunday").add_many(Message(f"Essay {n} was about rivers") for n in range(80))
    chat.add_many([*small_talk(20), Message("Write it"), Message("rivers " * 700, "assistant")])
    prompt = chat.prompt([Message("Shorten that essay")], budget=1000)
    assert prompt.messages[-3].text == "Write it"
    assert "Essay" in prompt.memory


def test_the_only_hit_is_kept_whatever_room_the_history_takes_back(chat):
    chat.add_many([Message("My kayak is in locker 4471"), *small_talk(100), Message("Where is the kayak?")])
    assert all("4471" in chat.prompt(budget=budget).memory for budget in range(200, 240))
