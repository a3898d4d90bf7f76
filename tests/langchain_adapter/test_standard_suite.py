import pytest

from langchain_memkit import MemkitRetriever

suites = pytest.importorskip("langchain_tests.integration_tests")


class TestRetriever(suites.RetrieversIntegrationTests):
    retriever_constructor = MemkitRetriever
    retriever_query_example = "bees"

    @pytest.fixture(autouse=True)
    def _memory(self, memory, chat):
        for text in "I keep bees", "My bees swarmed", "The bees like lime trees", "Two bees stung me":
            chat.add(text)
        self.memory = memory

    @property
    def retriever_constructor_params(self):
        return {"store": self.memory, "user_id": "ana"}
