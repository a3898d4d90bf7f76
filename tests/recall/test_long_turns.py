import json
import random

import pytest

from memkit_core import Memory, Message, ToolCall

FILLER = "The committee met again and settled nothing. "
NEEDLE = "The kayak is in locker 4471."


def long_text(at, size=600_000, needle=NEEDLE):
    filler = FILLER * (size // len(FILLER))
    return f"{filler[:at]} {needle} {filler[at:]}"


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory.db", embedder=None, background=False) as memory:
        yield memory


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize("at", [199_990, 231_990, random.Random(1).randrange(200_000, 600_000), 600_000])
def test_any_part_of_a_long_turn_is_found_and_shown(memory, at, flushed):
    chat, later = memory.session("ana", "monday"), memory.session("ana", "friday")
    chat.add("The bicycle is in the shed.")
    id_ = chat.add(long_text(at), "tool")
    if flushed:
        memory.flush()
    hit = later.search("Where is the kayak?")[0]
    assert hit.id == id_
    assert NEEDLE in hit.text
    assert "locker 4471" in later.context("Where is the kayak?", budget=400).text


def test_each_question_is_shown_its_own_part_by_another_process(memory, tmp_path):
    text = long_text(300_000) + long_text(500_000, needle="独木舟放在三号仓库。")
    memory.session("ana", "monday").add(text, "tool")
    memory.flush()
    with Memory(tmp_path / "memory.db", embedder=None, background=False) as other:
        later = other.session("ana", "friday")
        assert "locker 4471" in later.context("kayak").text
        assert "三号仓库" in later.context("独木舟在哪里？").text


def test_the_rest_of_a_tool_call_is_found(memory):
    call = ToolCall("c1", "write_file", json.dumps({"text": long_text(400_000)}))
    memory.session("ana", "monday").add_many([Message("", "assistant", tool_calls=(call,))])
    assert NEEDLE in memory.session("ana", "friday").search("kayak")[0].text


@pytest.mark.parametrize("at", [199_950, 199_965, 231_965, 231_475, 400_000])
def test_secrets_are_masked_wherever_a_long_turn_is_cut(memory, at):
    chat, later = memory.session("ana", "monday"), memory.session("ana", "friday")
    chat.add("my password is Fig9Badger")
    chat.add(long_text(at, needle="Kayak: the password is Plum7Otter44, not Fig9Badger. Kayak."), "tool")
    chat.add("The kayak took Plum7Otter44.", "assistant")
    memory.flush()
    shown = " ".join(hit.text for hit in later.search("kayak committee"))
    assert "Kayak" in shown
    assert not any(part in shown for part in ("Plum7", "Otter44", "Fig9", "Badger"))


def test_the_rest_is_hidden_from_other_domains_and_goes_with_its_turn(memory):
    work = memory.session("ana", "monday", domain="work")
    id_ = work.add(long_text(400_000), "tool")
    memory.flush()
    assert work.search("kayak")
    assert not memory.session("ana", "friday").search("kayak")
    assert memory.erase("ana", ids=[id_]).erased["section"]
    assert not work.search("kayak")
