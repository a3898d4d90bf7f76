import html
import os
import re
import shutil
import stat
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector_sample import chromium
from memkit_core import Memory

MARKUP = "<script>document.title='run'</script><img src=x.png></q></svg></style>{{ 7*7 }}"


def section(page, name):
    """The words of a section, without its markup."""
    markup = re.search(rf'<section id="{name}">.*?</section>', page, re.S)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def assert_inert(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "img", "link", "iframe", "object", "form"} & {tag for tag, _ in found}
    for _, attributes in found:
        assert attributes.get("href", "#").startswith("#")
        assert not [name for name in attributes if name in ("src", "style") or name.startswith("on")]


@pytest.fixture
def report(memory, tmp_path):
    def written(**options):
        memory.flush()
        return memory.report(tmp_path / "report.html", **options).read_text(encoding="utf-8")

    return written


def test_an_empty_store_says_so(report):
    assert "This store is empty" in section(report(), "health")


def test_without_a_user_it_holds_nobodys_content(memory, report):
    chat = memory.session("anastasia", "clinic-visit", domain="oncology", actor="doctor-who")
    chat.add("I take warfarin")
    chat.remember("user", "home", "Ghent", source="registry")
    chat.context("warfarin")
    page, trail = report(), memory.audit("anastasia")
    assert not re.search("anastasia|clinic|oncology|doctor|warfarin|Ghent|registry", page)
    assert [event.action for event in trail] == ["add", "remember", "context"]


def test_timelines_and_the_graph(memory, chat, clock, report):
    chat.add("I live in Porto. My sister Maren is a pilot.")
    clock.advance(days=50)
    chat.add("I moved to Ghent")
    memory.session("ana", "budget", domain="finance").remember("user", "income", 84000)
    memory.session("ben", "monday").add("I live in Oslo")

    page = report(user_id="ana")
    facts = section(page, "facts")
    assert re.search("home Ghent .* I moved to Ghent Porto superseded .* 3 Mar 2025 to 22 Apr 2025", facts)
    assert "user · income finance 84000" in facts
    assert facts.count("user · home") == 1
    assert "user · sister: Maren" in section(page, "graph")
    assert "Oslo" not in page


def test_a_value_that_was_outdated_when_stated_is_not_said_never_to_have_held(chat, report):
    chat.add("I live in Porto")
    chat.add("I moved to Ghent last week")
    chat.remember("user", "job", "pilot")
    chat.retract("user", "job")

    facts = section(report(user_id="ana"), "facts")
    assert "Porto superseded Version 1 · until 3 Mar 2025" in facts
    assert "pilot retracted Version 1 · never held" in facts


def test_a_question_shows_what_was_recalled_why_and_what_was_cut(memory, chat, report):
    chat.add("The spare key to the boathouse is under the blue flowerpot.")
    for n in range(12):
        chat.add(f"Boathouse job {n}: sand the deck, oil the hinges and coil every rope before winter.")
    question = "Where is the spare key to the boathouse?"

    text = section(report(user_id="ana", question=question, budget=100), "question")
    recalled, cut = re.split(r" Cut \d+ ", text)
    assert re.search('blue flowerpot. turn .* "spare"', recalled)
    assert "winter. turn no room" in cut
    assert " ".join(memory.session("ana", "new").context(question, 100).text.split()) in text


def test_a_question_sees_what_its_session_would(memory, report):
    memory.session("ana", "budget", domain="finance").add("My savings account is at Triodos.")
    memory.shared("acme").add("The savings scheme closes in June.")
    ask = {"user_id": "ana", "question": "savings"}
    assert "Nothing was recalled" in section(report(**ask), "question")
    assert re.search(
        "(?=.*Triodos).*June", section(report(**ask, domain="finance", shared="acme"), "question")
    )


def test_a_look_is_on_the_trail_but_is_not_use(memory, chat, report):
    chat.add("I live in Ghent")
    memory.flush()
    before = memory.health()
    report(user_id="ana", question="Where do I live?")
    assert [(event.action, event.ids) for event in memory.audit("ana")[1:]] == [("inspect", ())]
    assert memory.health() == before


def test_secrets_are_masked(chat, report):
    key = "sk-abcdefghij0123456789"
    chat.add("I live in Ghent and my database password is plum-Otter-71")
    chat.remember("user", "password", "hunter-22")
    chat.remember("user", "uses", key, source=key, context=key)
    chat.remember(key, key, "x")
    page = report(user_id="ana", question=f"Is my database password {key}?")
    assert not re.search("(?i)plum|hunter|abcdefghij", page)
    assert "password is [secret]" in page


def test_what_is_erased_is_gone(memory, chat, report):
    chat.add("I live in Ghent")
    turn = chat.add("I take warfarin")
    assert "warfarin" in report(user_id="ana")
    memory.erase("ana", ids=[turn])
    assert "warfarin" not in report(user_id="ana", question="What do I take?")
    memory.erase("ana")
    with pytest.raises(ValueError, match="no memory of a user 'ana'"):
        report(user_id="ana")


async def test_only_its_owner_can_read_it(memory, tmp_path):
    (folder := tmp_path / "reports").mkdir()
    (old := folder / "report.html").touch(0o644)
    assert await memory.areport(str(old)) == old
    assert stat.S_IMODE(old.stat().st_mode) == 0o600
    assert list(folder.iterdir()) == [old]


def test_slips_are_refused(memory, path):
    with pytest.raises(ValueError, match=r"must end in \.html"):
        memory.report(path)
    with pytest.raises(ValueError, match="needs the user_id"):
        memory.report(path.with_suffix(".html"), question="Where?")
    with pytest.raises(FileNotFoundError, match="no folder"):
        memory.report(path.parent / "missing/report.html")


def test_a_large_graph_is_bounded_and_every_fact_is_listed(chat, report):
    for n in range(60):
        chat.remember("user", "owns", f"box {n}")
        chat.remember(f"box {n}", "next", f"box {(n + 1) % 60}")
    page = report(user_id="ana")
    assert page.count('class="version"') == 120
    assert 12 < page.count('class="node') <= 40


@given(st.text(min_size=1).filter(str.strip) | st.sampled_from([MARKUP, '" onload="x', "' onload='x"]))
def test_any_text_stays_text(tmp_path, text):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session(f"u{text}", "s", domain=f"d{text}")
        chat.add(text)
        chat.remember("user", f"a{text}", f"e{text}", source=f"s{text}", context=f"c{text}")
        chat.remember(f"e{text}", "note", {text: [text]})
        page = memory.report(tmp_path / "r.html", user_id=chat.user_id, question=text, domain=chat.domain)
    assert_inert(page.read_text(encoding="utf-8"))


def test_in_a_browser(chat, report, tmp_path):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    chat.add(f"我喜欢苏州评弹。{MARKUP}")
    chat.remember("user", "owns", MARKUP)
    chat.remember(MARKUP, "产地", "苏州")
    report(user_id="ana", question=f"我喜欢什么评弹？{MARKUP}")

    browser = chromium(tmp_path / "report.html", "--dump-dom", "--enable-logging=stderr")
    assert "CONSOLE" not in browser.stderr  # It would tell of a refused style or request, or of bad SVG.
    assert_inert(browser.stdout)
    assert "<title>memkit · 3 Mar 2025</title>" in browser.stdout
    assert f"我喜欢苏州评弹。{MARKUP}" in section(browser.stdout, "question")
    assert MARKUP in section(browser.stdout, "facts")
