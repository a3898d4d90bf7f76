"""Fit the ranker's weights, and score them on histories that they were not fitted on.

    python -m benchmarks.tune FOLDER            prints the weights for recall/formula.py
    python -m benchmarks.tune FOLDER --validate and cross-validates them through the public API

The fit makes the evidence turns as likely as it can among each question's candidates. Every set takes
part twice, with vectors and without, so that one formula serves both.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import SETS, History, load
from benchmarks.recall import BUDGET, Memkit, score
from memkit_core.recall.formula import FITTED, FIXED, WEIGHTS
from memkit_core.recall.signals import Signals, Survey
from memkit_core.recall.tables import Floats

FOLDS = 5

#: How much each set counts. The two that are assembled from parts count least.
_SHARES = {"locomo": 2, "beam": 1.5, "prefeval": 0.5, "memdaily": 0.5}
_WITHOUT_VECTORS = 0.2
_RIDGE = 0.002
#: Evidence that is less likely than this is probably out of reach or mislabelled, and pulls less.
_HOPELESS = 0.002
_STEPS, _LONGEST_STEP = 40, 1.5


class Example(NamedTuple):
    """One question."""

    dataset: str
    fold: int
    #: A line for each candidate, a column for each fitted weight.
    signals: Floats
    #: Each candidate's merit from the weights that are not fitted.
    fixed: Floats
    #: How much each candidate counts as evidence.
    evidence: Floats


def examples(dataset: str, fold: int, history: History, memory: Memkit, share: float) -> list[Example]:
    """The signals that the product measures for each question."""
    measure, measured = Survey.signals, list[Signals]()

    def recording(survey: Survey, limit: int) -> Signals:
        measured.append(measure(survey, limit))
        return measured[-1]

    found, ids = [], np.array([turn.id for turn in history.turns])
    with patch.object(Survey, "signals", recording):
        for question in history.questions:
            memory.search(question.text, 10)
            signals = measured.pop()
            if (keep := signals.related).any():
                columns = np.array([signals.values[name][keep] for name in FITTED], np.float32).T
                fixed = np.array(list(FIXED.values())) @ [signals.values[name][keep] for name in FIXED]
                evidence = np.isin(ids[signals.rows[keep]], question.evidence) / len(question.evidence)
                found.append(Example(dataset, fold, columns, fixed, evidence * share))
    return found


def fit(training: Sequence[Example]) -> dict[str, float]:
    """Newton's method on a softmax over each question's candidates, from weights of zero."""
    signals = np.concatenate([each.signals for each in training])
    fixed = np.concatenate([each.fixed for each in training])
    evidence = np.concatenate([each.evidence for each in training])
    sizes = [len(each.fixed) for each in training]
    starts, question = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    weights = np.zeros(len(FITTED), np.float32)
    for _ in range(_STEPS):
        odds = np.exp(signals @ weights + fixed)
        chance = odds / np.add.reduceat(odds, starts)[question]
        pull = evidence * chance / (chance + _HOPELESS)
        mass = np.add.reduceat(pull, starts)
        weighed = signals * (chance * mass[question]).astype(np.float32)[:, None]
        means = np.add.reduceat(weighed, starts)
        slope = means.sum(axis=0) - pull.astype(np.float32) @ signals + _RIDGE * weights
        curve = weighed.T @ signals - (means / np.maximum(mass, 1e-12)[:, None]).T @ means
        step = np.linalg.solve(curve + _RIDGE * np.eye(len(weights)), slope)
        weights -= step * min(1, _LONGEST_STEP / np.abs(step).max())
        if np.abs(step).max() < 0.02:
            break
    return {name: round(float(weight), 1) for name, weight in zip(FITTED, weights, strict=True)}


def scored(memory: Memkit, history: History, weights: dict[str, float], budgets: Sequence[int]) -> Any:
    with patch.dict(WEIGHTS, weights):
        return score(lambda _: memory, [history], budgets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validate", action="store_true")
    args = parser.parse_args()
    everything, memories = [], []
    for dataset in SETS:
        histories = load(args.folder, dataset)
        share = _SHARES[dataset] / sum(len(history.questions) for history in histories)
        for n, history in enumerate(histories):
            memory, plain = Memkit(history.turns), Memkit(history.turns, vectors=False)
            everything += examples(dataset, n % FOLDS, history, memory, share)
            everything += examples(dataset, n % FOLDS, history, plain, share * _WITHOUT_VECTORS)
            memories.append((dataset, n % FOLDS, history, memory, plain))
    print("FITTED =", json.dumps(fit(everything), indent=4), flush=True)
    if not args.validate:
        return
    by_fold = [fit([each for each in everything if each.fold != fold]) for fold in range(FOLDS)]
    by_set = {dataset: fit([each for each in everything if each.dataset != dataset]) for dataset in SETS}
    figures: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for dataset, fold, history, memory, plain in memories:
        for trial, system, weights in (
            ("cross-validated", memory, by_fold[fold]),
            ("without vectors", plain, by_fold[fold]),
            ("set left out", memory, by_set[dataset]),
        ):
            for figure, values in scored(system, history, weights, [BUDGET]).items():
                figures[dataset, trial, figure] += values
    for key, values in figures.items():
        print(*key, f"{mean(values):.3f}", sep="\t")


if __name__ == "__main__":
    main()
