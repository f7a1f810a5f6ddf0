"""The guard against testing a model on the people that it was trained on."""

from collections.abc import Iterable, Sequence

from yawbench.datasets.model import Sample
from yawbench.errors import YawbenchError
from yawbench.models.trained import ModelRecord
from yawbench.stages.base import Learner, Stage

_MARK_LENGTH = 16


def photograph_mark(sample: Sample) -> str:
    """What a model records of a training photograph: enough to know it again, and nothing of its content."""
    return sample.source.digest()[:_MARK_LENGTH]


def check_unseen(stages: Iterable[Stage], samples: Sequence[Sample], allow: bool = False) -> list[str]:
    """Refuse samples of people whom a model has seen. With `allow`, return what the report must say instead."""
    learners = {part.model_path: part for stage in stages for part in stage.walk() if isinstance(part, Learner)}
    marks = [photograph_mark(sample) for sample in samples] if learners else []
    seen: set[str] = set()
    models = []
    for path, stage in learners.items():
        record = ModelRecord.load(path)
        people, photographs = set(record.people), set(record.photographs)
        known = {s.person for s, mark in zip(samples, marks, strict=True) if s.person in people or mark in photographs}
        seen |= known
        models += [f"{stage.kind} '{stage.name}'"] if known else []
    if not seen:
        return []
    fact = (
        f"{len(seen)} of the {len({sample.person for sample in samples})} people tested, such as {min(seen)}, "
        f"were in the training data of the {', '.join(dict.fromkeys(models))}"
    )
    if not allow:
        raise YawbenchError(
            f"{fact}, so the figures would be too good. Test on other people, or add --allow-training-subjects."
        )
    return [f"Tested on training people: {fact}. These figures are too good for anyone else."]
