"""Public datasets in their publishers' layouts, with fixed splits."""

from yawbench.datasets.known.aflw2000 import Aflw2000
from yawbench.datasets.known.backgrounds import Backgrounds
from yawbench.datasets.known.base import KnownReader
from yawbench.datasets.known.cfp import Cfp
from yawbench.datasets.known.imm import Imm
from yawbench.datasets.known.london import London
from yawbench.datasets.known.muct import Muct
from yawbench.datasets.known.pointing04 import Pointing04

READERS: tuple[type[KnownReader], ...] = (London, Pointing04, Imm, Muct, Aflw2000, Cfp, Backgrounds)
