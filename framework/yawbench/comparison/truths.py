"""For blame: a pipeline with one stage replaced by the dataset's labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from yawbench.datasets.model import Sample
from yawbench.errors import YawbenchError
from yawbench.pipeline.pipeline import Pipeline
from yawbench.plugins.registry import Registry
from yawbench.stages.base import LABELS, Stage

_LABEL_OF = {"detector": "box", "pose": "yaw", "aligner": "landmarks"}


def truth_stages(probes: Sequence[Sample], registry: Registry) -> list[Stage]:
    """The stages that return labels, for those labels that every probe has."""
    return [
        registry.stage(kind, LABELS)()
        for kind, label in _LABEL_OF.items()
        if all(getattr(sample.labels, label) is not None for sample in probes)
    ]


def with_truth(pipeline: Pipeline, truth: Stage, gallery: Sequence[Sample]) -> Pipeline | None:
    """The gallery's side changes too if it is all labelled. None when a later stage needs what labels lack."""
    change: dict[str, Any] = {truth.kind: truth}
    labelled = all(getattr(sample.labels, _LABEL_OF[truth.kind]) is not None for sample in gallery)
    try:
        sides = replace(pipeline.probe, **change), replace(pipeline.gallery, **change) if labelled else pipeline.gallery
    except YawbenchError:
        return None
    return Pipeline(pipeline.name, *sides)
