import pytest

from memkit_core.stores import open_store
from memkit_core.stores.conformance import StoreConformance


class TestSqlite(StoreConformance):
    @pytest.fixture
    def connect(self, path):
        return lambda: open_store(path)


class TestServers(StoreConformance):
    @pytest.fixture
    def connect(self, server_url):
        return lambda: open_store(server_url)
