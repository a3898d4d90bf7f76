import pytest

from memkit_core import Memory


@pytest.fixture
def say():
    """Adds turns to a new session in RAM and returns it. A pair is (role, text)."""
    with Memory(embedder=None, background=False) as memory:

        def say(*turns, flushing=False):
            chat = memory.session(f"user {len(memory.users())}", "monday")
            for turn in turns:
                role, text = turn if isinstance(turn, tuple) else ("user", turn)
                chat.add(text, role)
                if flushing:
                    assert memory.flush() == []
            assert memory.flush() == []
            return chat

        yield say


@pytest.fixture
def learned(say):
    """The facts that some turns leave, as "home=Ghent" or, of someone else, "Maren.job=pilot"."""

    def learned(*turns, **options):
        facts = say(*turns, **options).facts()
        return {f"{f.subject}.{f.attribute}={f.value}".removeprefix("user.") for f in facts}

    return learned
