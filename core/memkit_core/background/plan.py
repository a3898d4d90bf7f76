"""The stages that a memory runs, in the order in which flush() drives them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from memkit_core.background.checking import check_answers
from memkit_core.background.consolidation import (
    reconsider_recalled,
    reflect,
    reflect_by_model,
    retell,
    summarise,
)
from memkit_core.background.embedding import embed
from memkit_core.background.learning import learn
from memkit_core.background.masking import note_secrets
from memkit_core.background.projecting import chroma_stage, neo4j_stage
from memkit_core.background.promotion import promote, promote_by_model
from memkit_core.background.saving import save_stretches
from memkit_core.background.sections import index_sections
from memkit_core.background.stage import Stage, Step
from memkit_core.engine import Engine
from memkit_core.log.log import Log
from memkit_core.records import Record


def stages(engine: Engine) -> list[Stage]:
    def given(*steps: Callable[[Engine, Log, Sequence[Record]], Iterable[Sequence[Record]]]) -> list[Step]:
        return [partial(step, engine) for step in steps]

    window = engine.confirmation_window
    # What needs no model shares one stage, because each stage costs store queries for every write.
    steps = given(note_secrets, promote, check_answers, learn, summarise, reflect, index_sections)
    plan = [Stage("analyse", steps, delay=window, finish=partial(save_stretches, engine))]
    if engine.llm:
        plan.append(
            Stage("extract", given(promote_by_model, reconsider_recalled), delay=window, batch=64, lease=300)
        )
        plan.append(Stage("consolidate", given(retell, reflect_by_model), batch=64, lease=300))
    if embedder := engine.embedder:
        steps = given(embed)
        plan.append(Stage("embed", steps, embedder.cursor, embedder.prepare, batch=64, lease=30))
        if engine.chroma:
            plan.append(chroma_stage(engine.chroma, embedder, engine.logs.store))
    if engine.neo4j:
        plan.append(neo4j_stage(engine.neo4j, engine))
    return plan
