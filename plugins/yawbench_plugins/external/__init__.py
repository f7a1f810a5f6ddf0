"""The recognizer that drives an outside program."""

from yawbench import Recognizer, hookimpl
from yawbench_plugins.external.recognizer import External


@hookimpl
def yawbench_recognizers() -> list[type[Recognizer]]:
    return [External]
