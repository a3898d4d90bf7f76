"""The stages that a memory runs, in the order in which flush() drives them."""

from functools import partial

from memkit_core.background.checking import check_answers
from memkit_core.background.indexing import embed, save_index
from memkit_core.background.projecting import chroma_stage, neo4j_stage
from memkit_core.background.promotion import promote, promote_by_model
from memkit_core.background.stage import Stage
from memkit_core.engine import Engine


def stages(engine: Engine) -> list[Stage]:
    window = engine.confirmation_window
    # What needs no model shares one stage, because each stage costs store queries for every write.
    plan = [
        Stage("analyse", [partial(s, engine) for s in (promote, check_answers, save_index)], delay=window)
    ]
    if engine.llm:
        plan.append(Stage("extract", [partial(promote_by_model, engine)], delay=window, batch=64, lease=300))
    if embedder := engine.embedder:
        steps = [partial(embed, engine)]
        plan.append(Stage("embed", steps, lambda: embedder.name, embedder.prepare, batch=64, lease=30))
        if engine.chroma:
            plan.append(chroma_stage(engine.chroma, embedder))
    if engine.neo4j:
        plan.append(neo4j_stage(engine.neo4j, engine))
    return plan
