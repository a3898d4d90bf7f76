import pytest

from models.serving import Server


@pytest.fixture
def server():
    with Server() as serving:
        yield serving
