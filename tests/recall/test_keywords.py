import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message, ToolCall
from memkit_core.recall.excerpt import excerpt

OTHERS = ["The plumber comes on Thursday", "Order 1043 is late", "我每天骑车上班", "KX-205 was refunded"]


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("小林喜欢苏州评弹，订单ＫＸ－２０４", "评弹"),
        ("小林喜欢苏州评弹，订单ＫＸ－２０４", "KX-204"),
        ("My ticket is KX-204", "kx204"),
        ("My ticket is KX204", "ＫＸ－２０４"),
        ("Order #1042 has shipped", "where is order 1042?"),
        ("我家的小猫叫豆豆", "猫"),
        ("The deposit was $12,500", "12500"),
        ("We bought two bicycles", "what did I buy?"),
        ("I had lunch at Café Müller", "cafe muller"),
        ("Write to ana.diaz@example.com", "ana.diaz@example.com"),
        ("Abito a Trento", "trento"),
        ("Я живу в Казани", "КАЗАНИ"),
        ("来週は京都でラーメンを食べます", "ラーメン"),
        ("저는 부산에서 살아요", "부산"),
        ("मैं दिल्ली में रहता हूँ", "दिल्ली"),
    ],
)
def test_a_turn_is_found_by_keyword_as_soon_as_it_is_added(chat, said, query):
    for text in [*OTHERS[:2], said, *OTHERS[2:]]:
        chat.add(text)
    assert chat.search(query)[0].text == said


@pytest.mark.parametrize(
    ("texts", "query"),
    [(["My dog is called Tom", "My cat is called Tom"], "dog"), (["我的狗叫豆豆", "我的猫叫豆豆"], "狗")],
)
def test_a_variant_without_the_word_does_not_overtake_the_turn_with_it(chat, texts, query):
    for text in [*OTHERS, *texts]:
        chat.add(text)
    assert chat.search(query)[0].text == texts[0]


def test_a_neighbour_without_the_word_does_not_overtake_the_turn_with_it(chat):
    chat.add_many([Message("line about bees"), Message("line two", "assistant"), Message("line three")])
    assert chat.search("bees")[0].text == "line about bees"


def test_nothing_is_found_for_words_that_nobody_said(chat):
    assert chat.search("zeppelin") == []
    chat.add("The plumber comes on Thursday")
    assert chat.search("zeppelin") == chat.search("") == chat.search("plumber", k=0) == []


def test_a_long_turn_is_found_by_any_part(chat):
    filler = "The committee met again and went over the figures. " * 1900
    long = chat.add(f"{filler}The vault opens with the brass lever. {filler}")
    chat.add("I like tea")
    assert chat.search("brass lever")[0].id == long
    assert "The vault opens with the brass lever." in chat.context("how does the vault open?").text


def test_tool_calls_are_found_by_their_arguments(chat):
    call = ToolCall("1", "book_table", '{"restaurant": "Zeytin"}')
    chat.add_many([Message("hello"), Message("", "assistant", tool_calls=(call,), id="call")])
    assert chat.search("Zeytin")[0].id == "call"


def test_a_secret_is_neither_shown_nor_searchable(chat):
    chat.add("My database password is plum-Otter-71")
    assert chat.search("database")[0].text == "My database password is [secret]"
    assert chat.search("otter") == []


def test_why_names_the_words_as_they_were_asked(chat):
    chat.add("We adopted two puppies")
    chat.add("小林喜欢苏州评弹")
    assert '"Adopting", "puppy"' in chat.search("Adopting a puppy")[0].why
    assert 'has the words "评弹"' in chat.search("评弹")[0].why


@given(st.lists(st.text(max_size=40), max_size=6), st.text(max_size=40))
def test_any_text_gives_distinct_hits_with_descending_scores(texts, query):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        chat.add_many(Message(text) for text in [*texts, query])
        hits = chat.search(query)
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert all(0 <= hit.score <= 1 and hit.why for hit in hits)
    assert len({hit.id for hit in hits}) == len(hits)


@given(st.text("ab c.\n猫。", max_size=900), st.text("abc 猫", max_size=5), st.integers(0, 400))
def test_an_excerpt_fits_and_is_word_for_word(text, query, size):
    shown = excerpt(text, query, size)
    assert len(shown) <= size
    assert all(part.strip() in text for part in shown.split("…"))
