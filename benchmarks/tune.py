"""Fit the ranker's weights, and print them for recall/formula.py.

    python -m benchmarks.tune FOLDER

The fit makes the evidence turns as likely as it can among each question's candidates. Every question
takes part twice, with vectors and without, so that one formula serves both.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import SETS, LabelledHistory, load
from benchmarks.recall import MemkitRecall
from memkit_core.recall.arrays import Floats
from memkit_core.recall.formula import FITTED, FIXED, REASONS
from memkit_core.recall.signals import CandidateScorer, CandidateSignals

FOLDS = 5

#: Each set has this share in the fit. The two that are assembled from parts count least.
_SHARES = {"locomo": 2, "beam": 2.5, "prefeval": 0.5, "memdaily": 0.5}
_WITHOUT_VECTORS = 0.2
_RIDGE = 0.002
#: Evidence that is less likely than this is probably out of reach or mislabelled, and pulls less.
_OUTLIER_CHANCE = 0.002
_STEPS, _LONGEST_STEP = 40, 1.5
#: A match never counts against a turn. Where one set suggests that it does, that fails on the other sets.
_MATCHES = np.array([any(name in names for names in REASONS.values()) for name in FITTED])


class Example(NamedTuple):
    """The candidates of one question, as training data."""

    #: There is a row for each candidate, and a column for each fitted weight.
    signals: Floats
    #: Each candidate gets this score from the weights that are not fitted.
    fixed: Floats
    #: Each candidate counts this much as evidence.
    evidence: Floats


class StoredHistory(NamedTuple):
    """One history, stored in a memory."""

    dataset: str
    fold: int
    history: LabelledHistory
    memory: MemkitRecall
    examples: list[Example]


def stored_histories(folder: Path) -> list[StoredHistory]:
    found = []
    for dataset in SETS:
        histories = load(folder, dataset)
        share = _SHARES[dataset] / sum(len(history.questions) for history in histories)
        for n, history in enumerate(histories):
            memory = MemkitRecall(history.turns)
            examples = _examples(history, memory, share)
            with without_vectors():
                examples += _examples(history, memory, share * _WITHOUT_VECTORS)
            found.append(StoredHistory(dataset, n % FOLDS, history, memory, examples))
    return found


@contextmanager
def without_vectors() -> Iterator[None]:
    """Make recall go by keyword alone, for turns and for past experience."""
    with (
        patch("memkit_core.recall.reads.embed_query", lambda *_: None),
        patch("memkit_core.experience.reads.embed_query", lambda *_: None),
    ):
        yield


def _examples(history: LabelledHistory, memory: MemkitRecall, share: float) -> list[Example]:
    """Return the signals that recall measures for each question."""
    measure, measured = CandidateScorer.signals, list[CandidateSignals]()

    def recording(scorer: CandidateScorer, limit: int) -> CandidateSignals:
        measured.append(measure(scorer, limit))
        return measured[-1]

    found, ids = [], np.array([turn.id for turn in history.turns])
    with patch.object(CandidateScorer, "signals", recording):
        for question in history.questions:
            memory.search(question.text, 10)
            signals = measured.pop()
            if (keep := signals.related).any():
                columns = np.array([signals.values[name][keep] for name in FITTED], np.float32).T
                fixed = np.array(list(FIXED.values())) @ [signals.values[name][keep] for name in FIXED]
                evidence = np.isin(ids[signals.rows[keep]], question.evidence) / len(question.evidence)
                found.append(Example(columns, fixed, evidence * share))
    return found


def fit(chosen: Sequence[StoredHistory]) -> dict[str, float]:
    """Fit a softmax over each question's candidates by Newton's method, from weights of zero."""
    training = [example for case in chosen for example in case.examples]
    signals = np.concatenate([each.signals for each in training])
    fixed = np.concatenate([each.fixed for each in training])
    evidence = np.concatenate([each.evidence for each in training])
    sizes = [len(each.fixed) for each in training]
    starts, question = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    weights = np.zeros(len(FITTED), np.float32)
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights + fixed)
        chance = odds / np.add.reduceat(odds, starts)[question]
        pull = evidence * chance / (chance + _OUTLIER_CHANCE)
        mass = np.add.reduceat(pull, starts)
        weighed = signals * (chance * mass[question]).astype(np.float32)[:, None]
        means = np.add.reduceat(weighed, starts)
        slope = means.sum(axis=0) - pull.astype(np.float32) @ signals + _RIDGE * weights
        curve = weighed.T @ signals - (means / np.maximum(mass, 1e-12)[:, None]).T @ means
        free = ~(_MATCHES & (weights == 0) & (slope > 0))
        step = np.linalg.solve(curve[free][:, free] + _RIDGE * np.eye(free.sum()), slope[free])
        weights[free] -= step * min(1, _LONGEST_STEP / np.abs(step).max())
        weights[_MATCHES] = weights[_MATCHES].clip(0)
        if np.abs(step).max() < 0.02:
            break
    return {name: round(float(weight), 1) for name, weight in zip(FITTED, weights, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    print("FITTED =", json.dumps(fit(stored_histories(parser.parse_args().folder)), indent=4))


if __name__ == "__main__":
    main()
