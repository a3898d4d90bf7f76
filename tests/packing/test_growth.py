"""Each prompt is the last one plus what is new, and tells the model what it cannot see."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message, ToolCall, copy_store
from support import Clock, raw_bytes

KAYAK = "I keep my kayak in locker 4471."
LEFT_OUT = "Earlier messages of this conversation are left out."
LEASE = "\n".join(f"Clause {n}. The tenant shall keep item {n} in good order." for n in range(400))


def sent(prompt):
    return [(part.message.role, part.text) for part in prompt.parts]


def heard(prompt):
    return "\n".join(part.text for part in prompt.parts)


def extends(later, earlier):
    return sent(later)[: len(earlier.parts)] == sent(earlier)


def ask(chat, text, answer="Noted.", **options):
    chat.add(text)
    prompt = chat.prompt(**options)
    chat.add(answer, "assistant")
    return prompt


@pytest.fixture
def sunday(memory):
    session = memory.session("ana", "sunday")
    session.add(KAYAK, id="kayak")
    return session


def test_memory_is_shown_once_and_stays_where_it_is(sunday, chat):
    sunday.remember("user", "allergy", "cashews")
    first, second, third = (
        ask(chat, text) for text in ("Hello", "Where is my kayak?", "And my kayak again?")
    )
    assert extends(second, first)
    assert extends(third, second)
    assert [("cashews" in part.memory, KAYAK in part.memory) for part in third.parts[::2]] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert "cashews" not in str(chat.messages())


def test_another_process_makes_the_same_request(server_url):
    with Memory(server_url, embedder=None) as one, Memory(server_url, embedder=None) as other:
        one.session("ana", "sunday").add(KAYAK, id="kayak")
        first = ask(one.session("ana", "monday"), "Where is my kayak?")
        other.session("ana", "sunday").add("My kayak is red.")
        assert extends(ask(other.session("ana", "monday"), "Thanks"), first)
        other.erase("ana", ids=["kayak"])
        assert "4471" not in heard(ask(one.session("ana", "monday"), "Bye"))


@pytest.mark.parametrize("what", [{"ids": ["kayak"]}, {"containing": "4471"}, {"session": "sunday"}, {}])
def test_what_is_erased_leaves_the_next_prompt_and_the_file(memory, path, sunday, chat, what):
    assert KAYAK in heard(ask(chat, "Where is my kayak?"))
    memory.erase("ana", **what)
    assert b"locker 4471" not in raw_bytes(path)
    assert "4471" not in heard(ask(chat, "Thanks"))


def test_what_is_erased_from_a_shared_space_leaves_its_readers_prompts(memory, path):
    memory.shared("club").add("The kayak shed opens with code 7731.", id="code")
    memory.shared("club").add("The club has a sauna.")
    chat = memory.session("ana", "monday", shared="club")
    first = ask(chat, "What opens the kayak shed?")
    assert "7731" in heard(first)
    assert extends(ask(chat, "Thanks"), first)
    memory.erase("club", shared=True, ids=["code"])
    assert b"code 7731" not in raw_bytes(path)
    assert "7731" not in heard(ask(chat, "Bye"))


@pytest.mark.parametrize("scope", [{"shared": "club"}, {"grants": "boats"}])
def test_a_session_that_may_see_less_is_not_shown_what_an_earlier_one_was(memory, scope):
    memory.shared("club").add(KAYAK)
    memory.session("ana", "sunday", domain="boats").add(KAYAK)
    assert KAYAK in heard(ask(memory.session("ana", "monday", **scope), "Where is my kayak?"))
    assert KAYAK not in heard(ask(memory.session("ana", "monday"), "Thanks"))


def test_a_prompt_alone_makes_no_user(memory, sunday, chat):
    memory.erase("ana")
    for session in chat, memory.session("nobody", "monday"):
        session.prompt([Message("Where is my kayak?")])
    assert memory.users() == []


def test_a_store_with_prompts_can_be_copied_and_exported(memory, path, tmp_path, sunday, chat):
    ask(chat, "Where is my kayak?")
    memory.flush()
    memory.export(tmp_path / "all.jsonl")
    assert (tmp_path / "all.jsonl").read_text().count("locker 4471") == 1
    copy_store(path, tmp_path / "copy.db")
    with Memory(tmp_path / "copy.db", embedder=None) as copy:
        assert KAYAK in heard(ask(copy.session("ana", "monday"), "And the kayak?"))


def test_a_fact_or_state_that_changes_is_added_as_a_change(sunday, chat):
    sunday.remember("order 1042", "status", "in transit")
    chat.update_state({"guests": 2, "table": "window"})
    first = ask(chat, "What is the status of order 1042?")
    sunday.remember("order 1042", "status", "delivered", kind="change")
    chat.update_state({"guests": 3})
    second = ask(chat, "Thanks")
    assert extends(second, first)
    assert second.parts[-1].memory.splitlines()[2:-1] == [
        "Out of date or wrong, though shown above:",
        "- guests: 2",
        "- order 1042 · status: in transit",
        "Changed facts:",
        "- order 1042 · status: delivered",
        "Session state:",
        "- guests: 3",
    ]
    assert ask(chat, "Bye").parts[-1].memory == ""


def test_a_new_day_is_told_without_disturbing_the_start():
    with Memory(embedder=None, clock=(clock := Clock()), background=False) as memory:
        memory.session("ana", "sunday").add(KAYAK)
        chat = memory.session("ana", "monday", timezone="Asia/Shanghai")
        first = ask(chat, "Where is my kayak?")
        clock.advance(hours=8)
        second, third = ask(chat, "Thanks"), ask(chat, "Bye")
    assert "Today is Mon 2025-03-03." in first.memory
    assert extends(second, first)
    assert ("Today is Tue 2025-03-04." in second.parts[-1].memory, third.parts[-1].memory) == (True, "")


def test_a_question_that_is_never_asked_leaves_no_memory_behind(sunday, chat):
    ask(chat, "Hello")
    assert KAYAK in heard(chat.prompt(query="Where is my kayak?"))
    assert KAYAK in heard(chat.prompt(query=""))
    assert KAYAK not in heard(chat.prompt(query="Is it raining?"))


@pytest.mark.parametrize("window", [None, 128_000])
@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_long_message_stays_for_the_follow_ups(chat, window, role):
    ask(chat, *(["Draft a lease", LEASE] if role == "assistant" else [LEASE]), window=window)
    for text in "Translate it", "Now shorter", "And in German":
        assert LEASE in heard(ask(chat, text, window=window))


def test_with_a_window_an_ordinary_chat_is_not_cut(chat):
    prompts = [ask(chat, f"Question {n}", "word " * 250, window=128_000) for n in range(45)]
    assert prompts[-1].messages == chat.messages()[:-1]
    assert prompts[-1].tokens > 11_000


@pytest.mark.parametrize("limit", [{"budget": 600}, {"window": 800}])
def test_a_last_exchange_that_cannot_fit_is_shortened_and_can_still_be_recalled(chat, limit):
    chat.add_many(
        [Message("Hello"), Message("Hi", "assistant"), Message(LEASE), Message("Got it.", "assistant")]
    )
    prompt = ask(chat, "What does clause 217 say?", **limit)
    assert all(
        text in heard(prompt) for text in ("Clause 0.", "characters left out]", "Clause 399.", "Got it.")
    )
    assert "Clause 217." in prompt.memory
    assert prompt.tokens <= 600


def test_a_paste_that_no_model_answered_is_not_sent_again_whole(chat):
    chat.add("word " * 400_000)
    assert ask(chat, "Hello?").tokens < 32_000


def test_a_paste_that_a_small_model_keeps_refusing_does_not_block_the_chat(chat):
    chat.add(LEASE * 2)
    chat.add("Try again")
    assert LEASE * 2 in heard(chat.prompt())
    assert all(ask(chat, "Hello?").tokens <= 4000 for _ in range(5))


@pytest.mark.parametrize("turns", range(44, 58, 3))
def test_a_recent_paste_outlasts_a_compaction(chat, turns):
    for n in range(turns):
        ask(chat, f"Tell me about plant {n}", "It likes sun and water. " * 24, window=128_000)
    for text in LEASE, "Is it fair?", "Any risks?", "Now translate it":
        assert LEASE in heard(ask(chat, text, "I think so. " * 100, window=128_000))


def test_a_full_prompt_is_never_rebuilt_twice_running(sunday, chat):
    sunday.add_many(Message(f"Ferry {n} leaves from pier {n} at noon.") for n in range(400))
    prompts = [
        ask(chat, f"Where does ferry {n} leave?", "I will look. " * 30, budget=8000) for n in range(70)
    ]
    rebuilds = [n for n, (a, b) in enumerate(pairwise(prompts)) if not extends(b, a)]
    assert rebuilds
    assert all(b - a > 1 for a, b in pairwise(rebuilds))


def test_a_chat_that_is_taken_up_later_is_told_both_days():
    with Memory(embedder=None, clock=(clock := Clock()), background=False) as memory:
        chat = memory.session("ana", "monday")
        first = ask(chat, "I saw a heron today")
        clock.advance(days=35)
        later = ask(chat, "Anything from last month?")
    assert extends(later, first)
    assert "Today is Mon 2025-04-07. The messages above are from 2025-03-03 or before." in later.memory


@pytest.mark.parametrize("called", [False, True])
def test_a_query_that_is_stored_already_is_not_followed_by_memory(sunday, chat, called):
    chat.add("Where is my kayak?")
    if called:
        call = Message("", "assistant", tool_calls=(ToolCall("1", "look"),))
        chat.add_many([call, Message("Nothing", "tool", tool_call_id="1")])
    prompt = chat.prompt(query="Where is my kayak?")
    assert KAYAK in prompt.parts[0].memory
    assert [role for role, _ in sent(prompt)] == ["user", *["assistant", "tool"] * called]


def test_a_higher_limit_brings_history_back(chat):
    for n in range(30):
        assert ask(chat, f"Question {n}", "word " * 20, budget=300).tokens <= 300
    assert len(ask(chat, "Thanks", budget=3000).messages) == 61


def test_the_reported_cost_is_what_a_provider_that_caches_would_bill(memory, sunday, chat):
    def bill(requests):
        sizes = [chat.count_tokens([Message(text) for _, text in request]) for request in requests]
        repeated = [size for size, (a, b) in zip(sizes, pairwise(requests), strict=False) if b[: len(a)] == a]
        return sum(sizes) - 0.9 * sum(size for size in repeated if size >= 1024)

    prompts = [ask(chat, f"Is my kayak in shed {n}?", "It may be there, I think. " * 50) for n in range(40)]
    said = [(message.role, message.text) for message in chat.messages()]
    cost, whole = sum(p.report.cost for p in prompts), sum(p.report.whole_cost for p in prompts)
    assert cost == pytest.approx(bill([sent(prompt) for prompt in prompts]), rel=0.02)
    assert whole == pytest.approx(bill([said[:end] for end in range(1, 80, 2)]), rel=0.1)
    activity = memory.health().activity
    assert (activity.cost, activity.whole_cost) == (cost, whole)


def test_the_report_says_why_something_was_not_shown(memory, sunday, chat):
    sunday.remember("user", "home", "Porto")
    sunday.remember("user", "home", "Ghent", kind="change")
    violin = sunday.add("My violin needs strings")
    old = chat.add_many([Message("word " * 200), Message("word " * 200, "assistant")])
    recent = chat.add_many([Message("Hello"), Message("Hi", "assistant")])
    why = chat.prompt([Message("Where is my kayak?")], budget=400).report.why
    was, now = chat.history("user", "home")
    assert why("kayak") == why(now) == "It was shown in memory."
    assert why(was) == "It is not shown as a fact, because it is superseded."
    assert why(old[0]) == "It was left out as old history, to make room."
    assert why(recent[0]) == "It was kept in the history."
    assert "not among the best matches" in why("unknown")
    assert "left out" in chat.context("Where is my kayak?", budget=20).report.why(violin)


steps = st.lists(
    st.tuples(
        st.sampled_from(["kayak ", "violin ", "猫", "ok "]),
        st.integers(1, 120),
        st.sampled_from([0, 0, 1, 40, 900]),
        st.sampled_from(["", "", "", "remember", "erase"]),
    ),
    min_size=1,
    max_size=14,
)


@given(steps, st.integers(450, 2500), st.booleans())
def test_a_request_extends_the_last_unless_it_was_compacted_or_something_was_erased(steps, budget, apart):
    with Memory(embedder=None, background=False) as memory:
        chat, other, last = memory.session("ana", "monday"), memory.session("ana", "sunday"), None
        other.add_many([Message(KAYAK), Message("My violin needs strings")])

        def check(prompt, erased=False):
            assert chat.count_tokens([Message(text) for _, text in sent(prompt)]) <= prompt.tokens <= budget
            changed = {cut.reason for cut in prompt.report.cut if cut.kind == "message"}
            assert (LEFT_OUT in prompt.memory) == bool(changed & {"old", "summarised"})
            # Old blocks of memory leave a full prompt even if all its messages can stay.
            full = last and last.tokens + chat.count_tokens(prompt.messages[-2:]) + 300 > budget
            assert not last or erased or changed or full or extends(prompt, last)
            return prompt

        for n, (word, length, result, event) in enumerate(steps):
            if event == "remember":
                other.remember("user", "home", f"Town {n}", kind="change")
            if event == "erase":
                memory.erase("ana", ids=[other.add("A secret")])
            question = Message(f"Q{n}: {word * length}")
            if apart:
                last = check(chat.prompt(query=question.text, budget=budget), event == "erase")
            chat.add_many([question])
            if not apart:
                last = check(chat.prompt(budget=budget), event == "erase")
            assert not n or f"Q{n - 1}: " in heard(last)
            if result and not apart:
                call = Message("", "assistant", tool_calls=(ToolCall(f"c{n}", "look"),))
                chat.add_many([call, Message("row " * result, "tool", tool_call_id=f"c{n}")])
                last = check(chat.prompt(budget=budget))
            chat.add(f"A{n}", "assistant")
