"""A person who doesn't exist: a draw from the head's modes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yawbench import Floats
from yawbench_plugins.head.model import Head

_LIMIT = 2.2  # Standard deviations.
_SHARED = 0.6  # The correlation between the shape's and the skin's coefficients.
_ASYMMETRY = 0.22  # How far each side strays from the middle, in standard deviations.


@dataclass(frozen=True, eq=False)
class Person:
    """Someone on one day. `moves` (68, 3) bend the mean mesh, and `skin` (2, k) are the coefficients of the left and
    the right side. `usual` (k,) and `fairness`, from 0 for the darkest tone to 1, are the same on every day."""

    moves: Floats
    skin: Floats
    usual: Floats
    fairness: float

    @classmethod
    def draw(cls, head: Head, rng: np.random.Generator, drift: float) -> Self:
        """`drift` mixes in a second draw, from 0 for none to 1 for a stranger with the same tone."""
        fairness = rng.uniform()
        usual, other = np.clip(rng.standard_normal((2, 4, len(head.shape_modes))), -_LIMIT, _LIMIT)
        skin, own, *strays = np.sqrt(1 - drift**2) * usual + drift * other
        # Tone is far from normal, and a normal draw would give skin brighter than white.
        skin[0] = np.interp(fairness, np.linspace(0, 1, len(head.tones)), head.tones)
        shape = _SHARED * skin + np.sqrt(1 - _SHARED**2) * own
        shape[0], strays[0][0], strays[1][0] = skin[0], 0, 0
        moves, stray = np.tensordot([shape, _ASYMMETRY * strays[0]], head.shape_modes, 1)
        lopsided = stray * np.tanh(head.mesh.landmarks[:, :1] / 25)
        return cls(moves + lopsided, skin + _ASYMMETRY * np.outer([-1, 1], strays[1]), usual[0], fairness)

    def landmarks(self, head: Head) -> Floats:
        """The 68 points (68, 3) in the head's frame."""
        return head.mesh.landmarks + head.mesh.landmark_pull @ self.moves
