"""Where Chroma starts to beat the exact scan of a shared space's vectors.

python -m benchmarks.chroma [--sizes 10000 100000 300000]
"""

import argparse
import time
from contextlib import ExitStack
from itertools import islice

import numpy as np

from benchmarks import synthetic
from memkit_core.log.cipher import new_cipher
from memkit_core.projections import open_chroma
from memkit_core.recall.arrays import VectorTable, pack
from memkit_core.records.base import UNSTAMPED, Gap
from scripts import servers

BATCH, NEAREST, QUESTIONS = 2000, 200, 50


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 300_000])
    sizes = parser.parse_args().sizes
    embedder, turns = synthetic.SeedEmbedder(), synthetic.turns("shared")
    questions = embedder.embed_documents(list(islice(synthetic.questions(), QUESTIONS)))
    print("| Vectors | Exact scan ms | Chroma ms | Share of the true ten nearest that Chroma finds |")
    with ExitStack() as stack:
        index, table, held = open_chroma(servers.chroma(stack).url, new_cipher(None)), VectorTable(384), 0
        for size in sizes:
            for start in range(held, size, BATCH):
                held = min(size, start + BATCH)
                records = [Gap(at=UNSTAMPED, position=n) for n in range(start, held)]
                vectors = np.array(embedder.embed_documents([next(turns).text for _ in records]))
                table.add(np.arange(start, held), pack(vectors))
                points = list(zip(records, records, vectors[:, None], strict=True))
                index.add("shared", "model", points, 0, 0)
            exact = [timed(table.cosines, question) for question in questions]
            near = [timed(index.nearest, "shared", "model", q, NEAREST, None) for q in questions]
            found = [
                np.isin(np.argsort(-all_)[:10], some[0])
                for (all_, _), (some, _) in zip(exact, near, strict=True)
            ]
            times = [np.median([ms for _, ms in results]) for results in (exact, near)]
            print(f"| {held:,} | {times[0]:.1f} | {times[1]:.1f} | {np.mean(found):.2f} |", flush=True)


if __name__ == "__main__":
    main()
