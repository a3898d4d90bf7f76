"""The optional reranker and expander."""

from types import SimpleNamespace

import pytest
from langchain_core.documents import BaseDocumentCompressor
from langchain_core.language_models import FakeListChatModel
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from memkit_core import Memory

PLAIN = ["green tea", "tea from Assam, with milk and two sugars"]


def scores(query, texts):
    return [float("Assam" in text) for text in texts]


def pairs(given):
    return scores("", [text for _, text in given])


def broken(prompt):
    raise RuntimeError


class Compressor(BaseDocumentCompressor):
    def compress_documents(self, documents, query, callbacks=None):
        return [document for document in documents if "Assam" in document.page_content]


class Postprocessor(BaseNodePostprocessor):
    def _postprocess_nodes(self, nodes, query_bundle=None):
        return [node for node in nodes if "Assam" in node.text]


def search(query, k=10, **models):
    with Memory(embedder=None, background=False, **models) as memory:
        for text in [*PLAIN, "I cycle to work"]:
            memory.session("ana", text).add(text)
        chat = memory.session("ana", "now")
        return chat.search(query, k), chat.context(query).report.missing


@pytest.mark.parametrize(
    "reranker",
    [
        scores,
        SimpleNamespace(rerank=scores),
        SimpleNamespace(predict=pairs),
        SimpleNamespace(score=pairs),
        Compressor(),
        Postprocessor(),
        FakeListChatModel(responses=["The best is [1]."]),
        lambda prompt: "[1, 0, 1]",
    ],
)
def test_a_reranker_reorders_more_hits_than_were_asked_for(reranker):
    (hit,), missing = search("green tea", 1, reranker=reranker)
    assert (hit.text, missing) == (PLAIN[1], ())
    assert "reranker moved it up" in hit.why


@pytest.mark.parametrize(
    "reranker", [broken, lambda prompt: "no idea", lambda prompt: "[7]", lambda q, t: [1]]
)
def test_the_order_stands_if_the_reranker_fails(reranker):
    hits, missing = search("green tea", reranker=reranker)
    assert [hit.text for hit in hits] == PLAIN
    assert "not reranked" in missing[0]


def test_a_reranker_of_the_wrong_type_is_refused_at_once():
    with pytest.raises(TypeError, match="reranker must be"):
        Memory(embedder=None, reranker="bge")


def test_an_expander_finds_what_was_said_in_other_words():
    assert search("my commute")[0] == []
    hits, _ = search("my commute", expander=FakeListChatModel(responses=['["drive or cycle to work"]']))
    assert hits[0].text == "I cycle to work"


@pytest.mark.parametrize("expander", [broken, lambda prompt: '["cut sho'])
def test_the_order_stands_if_the_expander_fails(expander):
    hits, missing = search("green tea", expander=expander)
    assert [hit.text for hit in hits] == PLAIN
    assert "not expanded" in missing[0]
