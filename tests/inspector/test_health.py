import json
from datetime import timedelta

import msgspec
import pytest

from memkit_core import FactPolicy, Memory, Message, Retention


def notes(count, start=0):
    return [Message(f"Note {n:04}.", "system") for n in range(start, start + count)]


def test_an_empty_store(memory):
    health = memory.health()
    assert (health.users, health.alerts, health.latency, health.backlog) == (0, (), {}, {})
    assert {(layer.size, layer.growth) for layer in health.layers.values()} == {(0, None)}
    assert health.conflicts.automatic_share is health.freshness.last_write is None


@pytest.mark.parametrize(("added", "alert"), [(14, False), (16, True)])
def test_growth_above_15_percent_a_month_is_an_alert(memory, chat, clock, added, alert):
    chat.add_many(notes(100))
    assert memory.health().layers["session"].growth is None
    clock.advance(days=30)
    chat.add_many(notes(added, 100))

    health = memory.health()
    layer = health.layers["session"]
    assert layer.growth == pytest.approx(added / 100)
    assert layer.kinds == {"turn": 100 + added}
    assert layer.weeks[0] == 0 < layer.weeks[-2] < layer.weeks[-1] == layer.size
    assert layer.alert == alert == ("The session layer grew 16% in 30 days." in health.alerts)


def test_a_store_that_retention_holds_steady_does_not_grow(memory, chat, clock):
    for week in range(14):
        clock.advance(days=7)
        chat.add_many(notes(5, 5 * week))
        memory.maintain(Retention(ttl={"turn": timedelta(days=45)}))
    layer = memory.health().layers["session"]
    assert layer.kinds["turn"] == 35
    assert layer.growth == pytest.approx(0, abs=0.01)


def test_users_and_their_days(memory, clock):
    memory.session("ana", "s").add("hello")
    clock.advance(days=40)
    memory.session("ben", "s").add_many(notes(3))
    memory.shared("acme").add("hello")
    clock.advance(days=1)

    health = memory.health()
    assert (health.users, health.active_users, health.shared_spaces) == (2, 1, 1)
    assert health.activity.turns == health.days[clock.now.date() - timedelta(1)].turns == 4
    assert health.latency["add"].calls == 2


def test_freshness(memory, chat, clock):
    chat.remember("user", "home", "Porto")
    chat.remember("user", "job", "pilot")
    clock.advance(days=200)
    chat.remember("user", "home", "Ghent")

    fresh = memory.health().freshness
    assert (fresh.facts, fresh.stale, fresh.last_write) == (2, 1, clock.now)
    assert [name for name, count in fresh.ages.items() if count] == ["under a week", "under a year"]


def test_the_gate_is_counted_as_it_decides(memory, chat):
    for text in "I live in Ghent", "ok", "Where is my order?", "我对花生过敏":
        chat.add(text)
        chat.add("Noted.", role="assistant")
    gate = memory.health().gate
    assert gate.promoted == {"states a fact": 2}
    assert gate.refused == {"question": 1, "small talk": 1}


def test_conflicts_by_outcome(clock):
    with Memory(embedder=None, clock=clock, facts=FactPolicy(conflicts={"place": "latest"})) as memory:
        chat = memory.session("ana", "monday")
        for n, confidence in enumerate([0.95, 0.8, 0.5, 0.95]):
            chat.remember(f"order {n}", "status", "delivered", source="carrier", confidence=0.99)
            chat.remember(f"order {n}", "status", "lost", source="support", confidence=confidence)
        chat.resolve("order 3", "status", "lost")
        chat.remember("order 4", "place", "depot", source="carrier")
        chat.remember("order 4", "place", "van", source="driver")
        for status in "packed", "shipped":  # A source's own news is no conflict, and nor is a correction.
            chat.remember("order 5", "status", status, source="carrier")
        chat.correct("order 5", "status", "returned")

        health = memory.health()
    found = health.conflicts
    assert (found.disputed, found.pending, found.automatic, found.by_person) == (1, 1, 2, 1)
    assert found.automatic_share == 0.4
    assert health.alerts == ("A person needs to decide 1 disputed fact.",)


def test_domains_neither_conflict_nor_count_twice(memory, chat):
    chat.remember("user", "name", "Ana")
    memory.session("ana", "a", domain="work").remember("user", "color", "blue", source="hr")
    memory.session("ana", "b", domain="games").remember("user", "color", "red", source="shop")
    health = memory.health()
    assert (health.freshness.facts, health.conflicts.automatic_share) == (3, None)


def test_the_firewall(memory, chat):
    chat.remember("order 1042", "status", "shipped")
    assert chat.verify("Order 1042 has shipped.").ok
    refused = chat.verify("Your code is QX-99812.", policy="block")
    chat.add("Your code is ZZ-12345.", role="assistant")
    memory.flush()

    health = memory.health()
    assert (health.activity.checked, health.activity.refused) == (2, 1)
    assert (health.firewall.policies, health.firewall.marked) == ({"block": 1}, 1)
    assert health.firewall.claims["unsupported"] == len(refused.claims)


def test_truncations_and_tokens(memory, chat):
    chat.add_many(Message(f"Day {n} was quiet, so I watered the ferns.") for n in range(60))
    reports = [chat.prompt(budget=budget).report for budget in (200, 4000)]

    health = memory.health()
    assert (health.activity.calls, health.activity.truncated) == (2, 1)
    assert health.activity.tokens_saved == sum(report.saved for report in reports) > 0
    assert health.layers["working"].size == round(sum(report.tokens for report in reports) / 2)


def test_latency_agrees_with_the_trail(memory, chat):
    for _ in range(20):
        chat.search("ferns")
    times = sorted(float(f"{event.figures['ms']:.2g}") for event in memory.audit("ana"))
    found = memory.health().latency["search"]
    assert (found.calls, found.p50, found.p95, found.p99) == (20, times[9], times[18], times[19])


def test_the_backlog_names_no_user_and_quotes_no_error():
    def broken(prompt):
        raise RuntimeError("cannot read: I take warfarin")

    with Memory(embedder=None, llm=broken, background=False) as memory:
        memory.session("anastasia", "monday").add("I take warfarin")
        assert memory.health().backlog["analyse"].records == 1
        memory.flush()
        health = memory.health()
    assert health.backlog["extract"].failing + health.backlog["extract"].set_aside == 1
    assert '"extract" stage' in health.alerts[0]
    text = json.dumps(msgspec.to_builtins(health))
    assert "warfarin" not in text
    assert "anastasia" not in text


async def test_looking_changes_nothing(memory, chat):
    chat.add("I live in Ghent")
    trail, first = memory.audit("ana"), memory.health()
    assert await memory.ahealth() == first
    assert memory.audit("ana") == trail


def test_an_erased_user_leaves_only_their_trail(path):
    with Memory(path, embedder=None, key="at least sixteen characters") as memory:
        memory.session("ana", "monday").add("I live in Ghent")
        memory.flush()
        assert memory.health().freshness.facts == 1
        memory.erase("ana")
        health = memory.health()
    assert (health.users, health.freshness.facts, health.layers["session"].size) == (0, 0, 0)
    assert health.layers["meta"].kinds == {"audit": 2}


def test_on_a_server(server_url):
    with Memory(server_url, embedder=None) as memory:
        memory.session("ana", "monday").add("I live in Ghent")
        memory.flush()
        health = memory.health()
    assert (health.users, health.freshness.facts, health.latency["add"].calls) == (1, 1, 1)
