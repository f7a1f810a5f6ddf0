"""Recognizers that are neural networks, and the pipeline `deep`."""

from typing import Any

from yawbench import Recognizer, hookimpl
from yawbench_plugins.embedding.dlib import Dlib
from yawbench_plugins.embedding.general import Onnx


@hookimpl
def yawbench_recognizers() -> list[type[Recognizer]]:
    return [Dlib, Onnx]


@hookimpl
def yawbench_pipelines() -> dict[str, dict[str, Any]]:
    deep = {
        "description": "YuNet, five-point similarity, dlib's ResNet: what people deploy today",
        "detector": "yunet",
        "pose": "five-point",
        "aligner": "five-point",
        "normalizer": "similarity",
        "recognizer": "dlib",
    }
    return {"deep": deep}
