"""Several normalizers, or several recognizers, as one."""

from yawbench import Normalizer, Recognizer, hookimpl
from yawbench_plugins.fusion.stages import FusedNormalizers, FusedRecognizers, LearnedFusion


@hookimpl
def yawbench_normalizers() -> list[type[Normalizer]]:
    return [FusedNormalizers]


@hookimpl
def yawbench_recognizers() -> list[type[Recognizer]]:
    return [FusedRecognizers, LearnedFusion]
