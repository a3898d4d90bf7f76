"""What counts as evidence, and what does not."""

import json

import pytest

from memkit_core import Message, ToolCall
from memkit_core.tools import memory_tools

SHIPPED = "Your order 88213 has shipped."
RECORD = '{"order_id": "88213", "status": "shipped"}'


@pytest.mark.parametrize(
    "given",
    [
        {"system": "The customer's order 88213 has shipped."},
        {"documents": ["Order 88213 was shipped from Leeds."]},
        {"documents": "Order 88213 was shipped from Leeds."},
        {"messages": [Message(RECORD, "tool")]},
        {"messages": [{"text": "My order 88213 has shipped at last."}]},
    ],
)
def test_what_the_app_passes_in_counts_for_that_call_only(chat, given):
    assert chat.verify(SHIPPED, **given).ok
    assert not chat.verify(SHIPPED).ok


def test_the_assistants_words_and_arguments_do_not_count(chat):
    call = ToolCall("1", "look_up", '{"order_id": "88213"}')
    chat.add_many([Message(SHIPPED, "assistant"), Message("", "assistant", tool_calls=(call,))])
    assert not chat.verify(SHIPPED).ok


def test_a_fact_that_only_the_model_wrote_does_not_count(chat):
    chat.add("Hello")
    tools = {tool.__name__: tool for tool in memory_tools(lambda: chat)}
    chat.add(tools["remember_fact"]("locker", "number 4471"), role="tool")
    chat.add(tools["search_memory"]("locker"), role="tool")
    assert not chat.verify("Your locker is number 4471.").ok


def test_injected_memory_does_not_count(chat, memory):
    memory.session("ana", "earlier").add(SHIPPED, role="assistant")
    recalled = chat.context("has order 88213 shipped?").text
    assert "88213" in recalled
    assert not chat.verify(SHIPPED, system=recalled, documents=[recalled], messages=[Message(recalled)]).ok


def test_a_question_shows_that_it_was_asked_and_no_more(chat):
    chat.add("Was my return 88213 processed?")
    chat.add("Is my balance $500?")
    assert chat.verify("You asked about return 88213.").ok
    assert not chat.verify("Your return 88213 was processed.").ok
    assert not chat.verify("Your balance is $500.").ok


def test_remembered_facts_count_until_they_are_superseded(chat):
    chat.remember("order 1042", "status", "pending", source="carrier")
    chat.remember("order 1043", "status", "delivered", source="carrier")
    assert not chat.verify("Your order 1042 was delivered.").ok
    chat.remember("order 1042", "status", "delivered", source="carrier", kind="change")
    assert chat.verify("Your order 1042 has shipped and was delivered.").ok
    stale = chat.verify("Your order 1042 is pending.")
    assert [claim.verdict for claim in stale.claims] == ["contradicted"]
    assert "delivered" in stale.claims[0].evidence[0].text


def test_the_sessions_state_counts(chat):
    chat.update_state({"cart_total": 74.2})
    assert chat.verify("Your cart total is $74.20.").ok
    assert not chat.verify("Your cart total is $47.20.").ok


@pytest.mark.parametrize("flushed", [False, True])
def test_changes_and_withdrawals_count_before_and_after_promotion(memory, chat, flushed):
    chat.add("I work at Norvik.")
    chat.add("I now work at Halden.")
    chat.add("My locker is number 4471.")
    assert chat.verify("Your locker is number 4471.").ok
    chat.add("Scratch that.")
    if flushed:
        memory.flush()
    assert chat.verify("You work at Halden. You used to work at Norvik.").ok
    assert not chat.verify("You work at Norvik.").ok
    assert not chat.verify("Your locker is number 4471.").ok


def test_only_what_the_session_may_see_counts(memory):
    memory.session("ana", "clinic", domain="health").add("I take 50 mg of sertraline.")
    memory.shared("shop").add("The hotline is 415-555-0199.")
    memory.flush()
    dose, hotline = "You take 50 mg of sertraline.", "Call us on 415-555-0199."
    assert memory.session("ana", "s", grants="health").verify(dose).ok
    assert memory.session("ana", "s", shared="shop").verify(hotline).ok
    for outsider in (memory.session("ana", "clinic"), memory.session("bo", "clinic", domain="health")):
        for answer in (dose, hotline, "You take 20 mg of sertraline."):
            result = outsider.verify(answer)
            assert not result.ok
            assert not any(claim.evidence for claim in result.claims)


def test_what_is_erased_stops_counting(memory, chat):
    turn = chat.add(RECORD, role="tool")
    assert chat.verify(SHIPPED).ok
    memory.erase("ana", ids=[turn])
    assert not chat.verify(SHIPPED).ok


def test_evidence_is_shown_with_its_secrets_masked(chat):
    chat.add("My card is 4111 1111 1111 1111 and my password is plum-Otter-71 for order 5512.")
    result = chat.verify("Your card ending in 1111 is on order 5512.")
    shown = " ".join(citation.text for claim in result.claims for citation in claim.evidence)
    assert result.ok
    assert "[secret]" in shown
    assert "4111" not in shown
    assert "Otter" not in shown


def test_the_end_of_a_huge_result_counts(chat):
    rows = [{"sku": f"S{n:05}", "note": "plain " * 40, "price": n + 0.25} for n in range(900)]
    chat.add(json.dumps(rows), role="tool")
    assert chat.verify("S00899 costs $899.25.").ok
    assert not chat.verify("S00899 costs $12.25.").ok


def test_a_stored_system_prompt_holds_in_a_long_conversation(chat):
    chat.add("Returns are accepted within 30 days.", role="system")
    chat.add_many([Message("Tell me more.")] * 70)
    assert not chat.verify("Returns are accepted within 60 days.").ok


def test_an_old_value_is_found_among_the_many_of_one_attribute(chat):
    for city in ["Lyon", *(f"Town{letter}" for letter in "abcdefghijklmnopqrst")]:
        chat.remember("user", "city", city, kind="change")
    assert chat.verify("You live in Townt.").ok
    assert [claim.verdict for claim in chat.verify("You live in Lyon.").claims] == ["contradicted"]
