"""The published recall figures: the ranker on histories that its weights were not fitted on, and baselines.

python -m benchmarks.validate FOLDER [--plot docs/recall.svg]
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks.baselines import BaselineSearch
from benchmarks.datasets import SETS
from benchmarks.recall import BUDGET, score
from benchmarks.tune import FOLDS, StoredHistory, fit, stored_histories, without_vectors
from memkit_core.recall.formula import WEIGHTS

_BUDGETS = (300, 600, BUDGET, 2400)
_CONTEXT = f"context@{BUDGET}"
_TITLES = {"locomo": "LoCoMo", "beam": "BEAM", "prefeval": "PrefEval", "memdaily": "MemDaily (Chinese)"}

#: Each question's score is kept by trial, and then by measure.
Scores = dict[str, dict[str, list[float]]]


def trials(
    case: StoredHistory, by_fold: dict[str, float], by_set: dict[str, float], budgets: Sequence[int]
) -> Scores:
    ours = partial(score, lambda _: case.memory, [case.history])
    scores: Scores = {}
    with patch.dict(WEIGHTS, by_fold):
        scores["memkit"] = ours(budgets)
        with without_vectors():
            scores["memkit, no embedder"] = ours()
    with patch.dict(WEIGHTS, by_set):
        scores["memkit, set left out"] = ours()
    for question, found in zip(case.history.questions, scores["memkit"][_CONTEXT], strict=True):
        scores.setdefault("memkit, by kind", {}).setdefault(question.kind, []).append(found)
    scores["hybrid"] = score(BaselineSearch, [case.history], budgets)
    scores["BM25"] = score(partial(BaselineSearch, vectors=False), [case.history])
    scores["vectors"] = score(partial(BaselineSearch, keywords=False), [case.history])
    return scores


def plot(results: dict[str, Scores], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False})
    figure, panels = plt.subplots(1, len(results), figsize=(10, 2.8), sharey=True, layout="constrained")
    for panel, (dataset, scores) in zip(panels, results.items(), strict=True):
        for trial, colour in (("memkit", "tab:blue"), ("hybrid", "tab:gray")):
            recall = [mean(scores[trial][f"context@{budget}"]) for budget in _BUDGETS]
            panel.plot([f"{budget:,}" for budget in _BUDGETS], recall, "o-", color=colour, label=trial)
        panel.set(title=_TITLES[dataset], xlabel="Token budget", ylim=(0, 1.03))
    panels[0].set_ylabel("Evidence in the context")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="draw recall against token budget; needs matplotlib")
    args = parser.parse_args()
    everything = stored_histories(args.folder)
    by_fold = [fit([case for case in everything if case.fold != fold]) for fold in range(FOLDS)]
    results: dict[str, Scores] = {}
    for dataset in SETS:
        by_set = fit([case for case in everything if case.dataset != dataset])
        results[dataset] = pooled = defaultdict(lambda: defaultdict(list))
        for case in (case for case in everything if case.dataset == dataset):
            found = trials(case, by_fold[case.fold], by_set, _BUDGETS if args.plot else [BUDGET])
            for trial, scores in found.items():
                for name, values in scores.items():
                    pooled[trial][name] += values
        for trial, scores in pooled.items():
            means = (f"{name}={mean(values):.3f}" for name, values in scores.items())
            print(f"{dataset:9}{trial:21}", *means, flush=True)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
