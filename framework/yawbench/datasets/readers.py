"""The plugin that offers yawbench's own readers of datasets."""

from collections.abc import Sequence

from yawbench.datasets.known.aflw2000 import Aflw2000
from yawbench.datasets.known.backgrounds import Backgrounds
from yawbench.datasets.known.cfp import Cfp
from yawbench.datasets.known.imm import Imm
from yawbench.datasets.known.london import London
from yawbench.datasets.known.muct import Muct
from yawbench.datasets.known.pointing04 import Pointing04
from yawbench.datasets.model import DatasetReader
from yawbench.plugins.hookspecs import hookimpl


@hookimpl
def yawbench_datasets() -> Sequence[type[DatasetReader]]:
    return [London, Pointing04, Imm, Muct, Aflw2000, Cfp, Backgrounds]
