"""The plugin that offers yawbench's own readers of datasets."""

from collections.abc import Sequence

from yawbench.datasets.folders import Folders
from yawbench.datasets.imglab import Imglab
from yawbench.datasets.known import READERS
from yawbench.datasets.lfw import LfwPairs
from yawbench.datasets.manifest import Manifest
from yawbench.datasets.model import DatasetReader
from yawbench.datasets.pattern import Pattern
from yawbench.plugins.hookspecs import hookimpl


@hookimpl
def yawbench_datasets() -> Sequence[type[DatasetReader]]:
    return [*READERS, Manifest, Folders, Pattern, LfwPairs, Imglab]
