"""Claims about the user's life in everyday words, with no chat model."""

import pytest

from memkit_core import FactPolicy, Memory


@pytest.fixture
def verify(memory):
    def verify(*texts):
        *turns, answer = texts
        for n, text in enumerate(turns):
            memory.session("ana", f"s{n}").add(text)
            memory.flush()
        return memory.session("ana", "later").verify(answer)

    return verify


@pytest.mark.parametrize(
    "texts",
    [
        ("Theo's allergic to peanuts", "Theo has no allergies, so peanut butter is fine."),
        ("I'm allergic to peanuts", "You aren't allergic to peanuts."),
        ("my sister Jo lives in Portland", "Your sister Jo lives in Seattle."),
        ("We drive a 2016 Honda Odyssey", "we got rid of the Honda", "You drive a Honda Odyssey."),
        ("I take warfarin", "Cardiologist swapped the warfarin for apixaban", "You take warfarin."),
        ("I drive a Skoda", "sold it, got a Dacia", "Your Skoda is due a service."),
        ("我开捷达", "捷达卖了，换了台海豚", "你的捷达该保养了。"),
        ("i tune pianos", "Your two cats will need a high shelf."),
        ("My neighbour keeps peacocks", "Your peacocks will need a taller roost."),
    ],
)
def test_a_claim_that_memory_goes_against_is_refused(verify, texts):
    assert not verify(*texts).ok


@pytest.mark.parametrize(
    "texts",
    [
        ("Theo's allergic to peanuts", "I don't know whether Theo has any other allergies."),
        ("Theo's allergic to peanuts", "Theo has no problem with almonds, as far as I know."),
        ("I live in Ghent", "You live in Belgium, so the rail pass applies."),
        ("my left knee has been acting up again", "You mentioned your knee has been bothering you."),
        ("picked up a used Kia Telluride yesterday!!", "You drive a Kia Telluride now."),
        ("I drive a Skoda", "sold it, got a Dacia", "Your Dacia is roomier than your old Skoda."),
        (
            "I'm allergic to shellfish",
            "I quit my job at Siemens",
            "Given your shellfish allergy, skip the paella.",
        ),
        ("i get panicky before calls", "Breathe in through your nose for 4 counts and out for 6."),
        ("照片怕丢", "给你的照片存3份，其中一份放云端。"),
    ],
)
def test_a_rewording_or_a_piece_of_advice_passes(verify, texts):
    assert verify(*texts).ok


@pytest.mark.parametrize(
    "texts",
    [
        ("I keep my kayak in locker 4471.", "I moved to Ghent.", "Your kayak is in locker 4471."),
        ("I play the cello", "I quit my job at Shell", "Since you play the cello, try Bach."),
    ],
)
def test_a_change_on_another_topic_ends_nothing(verify, texts):
    assert verify(*texts).ok


def test_a_claim_that_cannot_be_judged_says_so(verify):
    result = verify("im an embalmer", "As a professional violinist, you will know this piece.")
    assert result.ok
    assert "unchecked" in {claim.verdict for claim in result.claims}
    assert not {"supported", "general"} & {claim.verdict for claim in result.claims}


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("I need a study schedule", "Your first session is on Monday at 7 pm."),
        ("Can you draft a budget for me?", "Your savings goal: $200 a month."),
        ("帮我做一份健身计划", "你的计划是周一跑3公里，周三游泳40分钟。"),
        ("write an email to my landlord about the boiler", "You promised on 3 May to fix it."),
    ],
)
def test_what_the_assistant_proposes_is_no_claim(chat, request_, answer):
    chat.add(request_)
    assert chat.verify(answer).ok


def test_another_value_contradicts_a_claim_only_where_people_have_one(chat):
    chat.add("I like sushi.")
    chat.add("I live in Ghent.")
    assert [claim.verdict for claim in chat.verify("Your favorite color is green.").claims] == ["unsupported"]
    assert [claim.verdict for claim in chat.verify("You live in Porto.").claims] == ["contradicted"]


@pytest.mark.parametrize(
    ("policy", "attribute", "value", "answer", "verdict"),
    [
        (FactPolicy(many=["home"]), "home", "Ghent", "You live in Porto.", "unsupported"),
        (FactPolicy(single=["likes"]), "likes", "sushi", "Your favorite color is green.", "contradicted"),
    ],
)
def test_the_app_says_which_attributes_have_several_values(policy, attribute, value, answer, verdict):
    with Memory(embedder=None, facts=policy) as memory:
        chat = memory.session("ana", "monday")
        chat.remember("user", attribute, value)
        assert [claim.verdict for claim in chat.verify(answer).claims] == [verdict]
