"""Every reader of text shares one language layer, so they agree with each other."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core.language import LANGUAGES, cues
from memkit_core.language.base import singular_names
from memkit_core.language.notation import Cue
from memkit_core.text.parser import Parser
from memkit_core.text.sentences import sentences as cut


def all_cues(value):
    if isinstance(value, Cue):
        return [value]
    return [cue for each in (value.values() if isinstance(value, dict) else value) for cue in all_cues(each)]


@pytest.mark.parametrize("topic", cues.__annotations__)
def test_every_cue_compiles_and_matches_no_empty_text(topic):
    declared = cues.__annotations__[topic].__origin__.__annotations__
    for name in (name for name, kind in declared.items() if "~P" in str(kind)):
        for cue in all_cues(getattr(getattr(cues, topic), name)):
            assert re.compile(cue.source)
            # These three may be left out of what they stand around.
            assert not cue.is_in("") or name in ("TOPIC_FRAME", "ASKS", "BARE"), name


@pytest.mark.parametrize("flags", [0, re.ASCII])
@pytest.mark.parametrize("source", [r"\s", r"\S", r"[\s,]", r"[^\s,]", r"[^\S\n]", r"[]\S-]", r"\\s|\[\s"])
def test_a_cue_finds_in_ascii_text_what_its_pattern_does(source, flags):
    text = "".join(map(chr, range(128))) + "\\s[\x1f"
    assert Cue([source], [], flags).findall(text) == re.findall(source, text, flags)


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.word)
def test_every_rule_names_shapes_that_exist(language):
    parser, tables = Parser(language), language.statements
    rules = [*tables.STATES, *tables.CHANGES, *tables.ENDINGS, *tables.THERE, *tables.NEGATED]
    rules += [*tables.INTRODUCTIONS, *(rule for each in tables.ON_TOPIC.values() for rule in each)]
    shapes = re.findall(r"<\w+:([A-Z_]+)", " ".join([*rules, *tables.ANSWERS.values()]))
    assert [shape for shape in shapes if not hasattr(language.shapes, shape)] == []
    assert parser.predicate("?") == ("statement", {})


@pytest.mark.parametrize("relative", sorted(set(singular_names(LANGUAGES[0].lexicon.RELATIVES)) - {"pet"}))
def test_extraction_and_the_firewall_know_the_same_relatives(memory, chat, relative):
    claim = f"Your {relative} lives in Oslo."
    assert not chat.verify(claim).ok
    chat.add(f"My {relative} lives in Oslo.")
    memory.flush()
    assert chat.verify(claim).ok
    assert not chat.verify("You live in Oslo.").ok
    assert [fact.subject for fact in chat.facts(attribute="home") if fact.subject == "user"] == []


@pytest.mark.parametrize(
    ("first", "second"), [("Liège", "Liege"), ("Sao Paulo", "São Paulo"), ("Malmö", "MALMO")]
)
def test_accents_make_no_other_value(memory, chat, first, second):
    chat.add(f"I live in {first}")
    chat.add(f"I live in {second}")
    memory.flush()
    assert [fact.status for fact in chat.history()] == ["current"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["We meet on Oct. 3 at noon."],
        ["Call me at 5 p.m. on Friday."],
        ["Call me at 5 p.m.", "Then we can talk."],
        ["Dr. Lee and J. K. Smith live on St. Mary Ave. near us."],
        ["I take vitamin D.", "It helps."],
        ["No.", "It costs $12.50, e.g. at no. 4."],
        ['I love "Mamma Mia!" and jazz.'],
        ['She said "stop."', "We did."],
        ["1. Boil water.", "2. Add tea."],
        ["我住在上海。", "你呢?", "我也是"],
    ],
)
def test_where_sentences_end(chat, sentences):
    text = ("" if sentences[0] > "一" else " ").join(sentences)
    screen = chat.screen(policy="redact")
    shown = [*filter(None, map(screen.feed, text)), screen.finish()]
    assert [piece.strip() for piece in shown] == sentences


@given(
    st.lists(st.sampled_from(["a", "D", "It", "p.m", "Dr", "1", ".", ". ", "!", '"', " ", "\n", "好", "。"]))
)
def test_a_stream_is_cut_at_the_same_places_however_it_arrives(pieces):
    text = "".join(pieces)
    whole = list(cut(text))
    for length in range(len(text)):
        early = list(cut(text[:length], complete=False))
        assert early == whole[: len(early)]
