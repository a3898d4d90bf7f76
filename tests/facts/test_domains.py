import pytest


@pytest.fixture
def finance(memory, clock):
    finance = memory.session("ana", "money", domain="finance")
    finance.add("My income is 84000")
    finance.remember("user", "income", 84000, core=True)
    finance.update_state({"income": 84000})
    memory.flush()
    clock.advance(hours=1)
    return finance


def everything(chat):
    question = "What is my income?"
    reads = chat.facts(), chat.history(), chat.related(), chat.state(), chat.unfinished(), chat.messages()
    return f"{reads} {chat.profile()} {chat.search(question)} {chat.context(question).text}"


@pytest.mark.parametrize("domain", ["games", None])
@pytest.mark.parametrize("session", ["money", "other"])
def test_a_domain_reaches_no_other(memory, finance, domain, session):
    other = memory.session("ana", session, domain=domain)
    assert "84000" in everything(finance)
    assert "84000" not in everything(other)
    assert finance.verify("Your income is 84000.").ok
    assert not other.verify("Your income is 84000.").ok


def test_a_grant_is_for_one_conversation(memory, finance):
    granted = memory.session("ana", "help", domain="games", grants="finance")
    assert "84000" in granted.context("What is my income?").text
    granted.add("Your income is 84000.", role="assistant")
    granted.update_state({"income": 84000})
    granted.rollback("user", "income", 1)
    assert "84000" not in everything(memory.session("ana", "later", domain="games"))


def test_a_domains_value_replaces_a_global_one_only_there(memory, chat):
    games = memory.session("ana", "play", domain="games")
    chat.remember("user", "name", "Ana")
    games.remember("user", "name", "Shadow")
    games.remember("user", "allergy", "cashews", everywhere=True)
    assert [fact.value for fact in games.facts()] == ["cashews", "Shadow"]
    assert [fact.value for fact in chat.history()] == ["cashews", "Ana"]


def test_a_name_from_another_domain_is_not_lent(memory, chat, finance):
    chat.remember("my sister", "job", "pilot")
    finance.remember("user", "sister", "Maren")
    assert "Maren" not in everything(chat)
    assert finance.facts(attribute="job")[0].subject == "Maren"


def test_shared_facts_are_read_only_where_granted(memory, chat):
    memory.shared("acme").remember("Apollo", "deadline", "9 June")
    memory.shared("acme").remember("user", "name", "The editor")
    member = memory.session("ana", "work", shared="acme")
    assert [(f.subject, f.shared) for f in member.facts()] == [("acme", "acme"), ("Apollo", "acme")]
    assert "9 June" in member.context("When is Apollo due?").text
    member.remember("user", "project", "Apollo")
    assert "9 June" in member.context("What is the deadline of my project?").text
    member.remember("Apollo", "deadline", "never")
    assert "9 June" not in everything(chat)
    assert memory.shared("acme").facts(subject="Apollo")[0].value == "9 June"
