from dataclasses import dataclass, field
from datetime import date

import pydantic
import pytest

from memkit_core import ConflictError


@dataclass
class Booking:
    guests: int = 1
    day: date | None = None
    rooms: list[str] = field(default_factory=list)


class Order(pydantic.BaseModel):
    guests: int = 1
    day: date | None = None


def test_updates_make_revisions_that_can_be_rolled_back(chat):
    assert (chat.state(), chat.state().revision) == ({}, 0)
    chat.update_state({"step": 1, "cart": ["tea"], "coupon": None})
    assert chat.update_state(lambda s: {"step": s["step"] + 1}, remove="cart") == {"step": 2, "coupon": None}
    state = chat.rollback_state(1)
    assert (state, state.revision) == ({"step": 1, "cart": ["tea"], "coupon": None}, 3)
    assert chat.state(revision=2) == {"step": 2, "coupon": None}
    with pytest.raises(ValueError, match="from 0 to 3"):
        chat.rollback_state(4)


def test_an_update_that_changes_nothing_is_no_revision(chat):
    assert [chat.update_state({"on": value}).revision for value in (1, 1, True)] == [1, 1, 2]


def test_state_is_a_copy(chat):
    cart = ["tea"]
    chat.update_state({"cart": cart})["cart"].append("x")
    cart.append("y")
    chat.state()["cart"].append("z")
    assert chat.state() == {"cart": ["tea"]}


def test_a_function_may_edit_its_argument(chat):
    def add_milk(state):
        state["cart"].append("milk")
        del state["draft"]
        return state

    chat.update_state({"cart": ["tea"], "draft": True})
    assert chat.update_state(add_milk) == {"cart": ["tea", "milk"]}


def test_an_update_can_demand_a_revision(chat):
    chat.update_state({"step": 1}, expected_revision=0)
    with pytest.raises(ConflictError):
        chat.update_state({"step": 2}, expected_revision=0)
    assert chat.state() == {"step": 1}


def test_other_appends_do_not_restart_an_update(chat):
    calls = []
    chat.update_state(lambda state: calls.append(chat.add("hello")) or {"step": 1})
    assert (len(calls), chat.state()) == (1, {"step": 1})


@pytest.mark.parametrize("schema", [Booking, Order])
def test_a_schema_types_the_state(chat, schema):
    chat.update_state(schema(guests=2, day=date(2025, 5, 1)))
    chat.update_state(lambda booking: {"guests": booking.guests + 1}, schema=schema)
    with pytest.raises(TypeError, match="guests"):
        chat.update_state({"guests": "many"}, schema=schema)
    assert chat.state(schema) == schema(guests=3, day=date(2025, 5, 1))


@pytest.mark.parametrize("change", [{"a": object()}, {1: 2}, ["a"], lambda state: None])
def test_a_bad_update_changes_nothing(chat, change):
    with pytest.raises(TypeError):
        chat.update_state(change)
    assert chat.state().revision == 0


def test_an_idle_session_is_archived_and_loses_nothing(chat, clock):
    chat.add("Book a table")
    chat.update_state({"step": 1})
    clock.advance(minutes=29)
    assert not chat.archived()
    clock.advance(minutes=1)
    assert chat.archived()
    assert chat.resume() == {"step": 1}
    assert not chat.archived()
    chat.end()
    assert chat.archived()
    chat.add("For two")
    assert not chat.archived()
    assert len(chat.messages()) == 2


def test_a_new_session_sees_what_was_left_unfinished(memory, chat, clock):
    chat.update_state({"task": "refund for the kettle"})
    later = memory.session("ana", "tuesday")
    assert "kettle" not in later.context("hello").text
    clock.advance(hours=20)
    assert [(left.session, left) for left in later.unfinished()] == [("monday", chat.state())]
    assert "kettle" in later.context("hello").text
    assert later.state() == {}
    assert memory.session("bo", "tuesday").unfinished() == []
    chat.end(done=True)
    assert later.unfinished() == []
    assert "kettle" not in later.context("hello").text


def test_a_long_session_gets_a_recap_every_twenty_minutes(chat, clock):
    chat.update_state({"goal": "book a flight"})
    recaps = []
    for minute in range(5, 65, 5):
        clock.advance(minutes=5)
        chat.add("And then?")
        text = chat.context("And then?").text
        assert "goal: book a flight" in text
        recaps += [minute] * ("Recap" in text)
        chat.add("Next step.", role="assistant")
    assert recaps == [20, 40, 60]
