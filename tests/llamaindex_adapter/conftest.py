import pytest

from llamaindex_memkit import MemkitMemory


@pytest.fixture
def opened(memory):
    """Opens a MemkitMemory on the test's store."""

    def open_(session_id="monday", user_id="ana", **options):
        return MemkitMemory.from_defaults(store=memory, user_id=user_id, session_id=session_id, **options)

    return open_
