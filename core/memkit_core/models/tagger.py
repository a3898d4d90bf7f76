"""A small convolutional network that tags what a user tells of their life. `training/` rebuilds its weights.

One set of weights reads only the tokens, in English and Chinese. The other also reads the default embedder's
token vectors, and joins in for English where that embedder is used.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from memkit_core.text.normalize import fold
from memkit_core.text.tags import COLUMNS, Role, Tags, token_spans

Floats = NDArray[np.float32]

#: Each layer looks at a token and at the two that are this far from it.
DILATIONS = 1, 2, 1, 4
#: This token opens a sentence of the assistant's.
ANSWER = "» "
ROLES = len(get_args(Role))
# Matrices are multiplied in tiles of this size. BLAS would start threads for a larger product, and on a busy
# machine those are 100 times slower.
_TILE_ROWS, _TILE_COLUMNS = 12, 32
# BLAS works on this many rows at once, so a tile of seven rows would take longer than one of eight.
_ROWS_AT_ONCE = 4


def tag(text: str, vectors_of: Callable[[Sequence[str]], Floats] | None = None) -> Tags:
    """Tag a few sentences. `vectors_of` gives the default embedder's vector for each token."""
    spans = token_spans(text)
    if not (tokens := [text[start:end] for start, end in spans]):
        return Tags([], np.zeros((0, len(COLUMNS)), np.float32))
    scores = _scores(_weights("characters"), tokens)
    if vectors_of:
        # The two networks make different mistakes, so their mean does better than either.
        scores = (scores + _scores(_weights("vectors"), tokens, vectors_of(tokens))) / 2
    odds = np.exp(np.clip(scores, -30, 30))
    roles, labels = odds[:, :ROLES], odds[:, ROLES:]
    return Tags(spans, np.hstack([roles / roles.sum(axis=1, keepdims=True), labels / (1 + labels)]))


def tag_answer(text: str, tag: Callable[[str], Tags] = tag) -> Tags:
    """Tag a sentence of the assistant's. A value "holds" if it is claimed to hold for the user."""
    spans, chances = tag(f"{ANSWER}{text}")
    return Tags(spans[1:], chances[1:]).moved(-len(ANSWER))


def _scores(weights: Mapping[str, Floats], tokens: Sequence[str], vectors: Floats | None = None) -> Floats:
    def times(rows: Floats, name: str) -> Floats:
        if len(rows) == 1:
            return (rows @ weights[name]).reshape(1, -1)
        count = -(-len(rows) // _TILE_ROWS)
        height = -(-len(rows) // (count * _ROWS_AT_ONCE)) * _ROWS_AT_ONCE
        tiles = np.zeros((count, height, rows.shape[1]), np.float32)
        tiles.reshape(-1, rows.shape[1])[: len(rows)] = rows
        products = (tiles @ weights[name]).transpose(1, 2, 0, 3)
        return products.reshape(count * height, -1)[: len(rows)]

    looked_up = weights["table"][features(tokens, len(weights["table"]))] * weights["table.scale"]
    state = times(looked_up.sum(axis=1), "widen")
    if vectors is not None:
        state += times(vectors, "project") + times(vectors.mean(axis=0, keepdims=True), "gist")
    for n, step in enumerate(DILATIONS):
        seen, around = _normalised(state), np.zeros((len(state), 3, state.shape[1]), np.float32)
        around[step:, 0], around[:, 1], around[:-step, 2] = seen[:-step], seen, seen[step:]
        near = times(around.reshape(len(state), -1), f"near{n}")
        whole = times(seen.max(axis=0, keepdims=True), f"whole{n}")
        state += np.maximum(near + whole + weights[f"bias{n}"], 0)
    return times(_normalised(state), "out") + weights["out_bias"]


def features(tokens: Sequence[str], rows: int) -> NDArray[np.int64]:
    """Return the table's rows for each token itself, its pair with the next, its end and its case."""
    words = ["0" * min(len(token), 5) if token.isdigit() else fold(token) for token in tokens]
    names = (
        (word, f"{word} {following}", f"-{word[-3:]}", f"^{token.istitle()}{token.isupper()}{word.isascii()}")
        for token, word, following in zip(tokens, words, [*words[1:], ""], strict=False)
    )
    hashes = [zlib.crc32(name.encode(errors="replace")) % rows for four in names for name in four]
    return np.array(hashes, np.int64).reshape(-1, 4)


def _normalised(state: Floats) -> Floats:
    scaled: Floats = state / np.sqrt((state * state).sum(axis=1, keepdims=True) / state.shape[1] + 1e-5)
    return scaled


@cache
def _weights(name: str) -> Mapping[str, Floats]:
    """Load one set of weights. Each array is stored as bytes, beside the scale that restores it."""
    with (files(__package__) / "weights" / f"{name}.npz").open("rb") as file, np.load(file) as saved:
        # The table is the largest by far and few of its rows are read at once, so it stays in bytes.
        weights = {key: saved[key] for key in ("table", "table.scale")}
        for key in (key for key in saved if key not in weights and not key.endswith(".scale")):
            array = saved[key] * saved[f"{key}.scale"]
            weights[key] = np.ascontiguousarray(array if "bias" in key else _in_tiles(array))
    return weights


def _in_tiles(matrix: Floats) -> Floats:
    """Cut a matrix into groups of columns, stacked so that each is multiplied by every tile of rows."""
    return np.stack(np.hsplit(matrix, max(1, matrix.shape[1] // _TILE_COLUMNS)))[:, None]
