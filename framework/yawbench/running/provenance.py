"""The record of a run that is enough to repeat it."""

import platform
from collections.abc import Sequence
from typing import Any

from yawbench.pipeline.pipeline import Pipeline
from yawbench.running.fingerprints import Fingerprints


def provenance(pipelines: Sequence[Pipeline]) -> dict[str, Any]:
    """The resolved pipelines, with the versions, hashes and ONNX providers that they ran on."""
    from importlib.metadata import version

    stages = [stage for pipeline in pipelines for stage in pipeline.stages()]
    found = Fingerprints().portable(stages)
    models = {name.removeprefix("model "): value for name, value in found.items() if name.startswith("model ")}
    versions = {name: value for name, value in sorted(found.items()) if not name.startswith("model ")}
    providers = {f"{stage.kind} {stage.name}": stage.spec().get("provider") for stage in stages}
    return {
        "pipelines": {pipeline.name: pipeline.spec() for pipeline in pipelines},
        "models": models,
        "providers": {stage: provider for stage, provider in providers.items() if provider},
        "versions": {"yawbench": version("yawbench"), "python": platform.python_version()} | versions,
        "machine": f"{platform.system()} {platform.machine()}",
    }
