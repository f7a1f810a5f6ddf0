"""The arrays of several recognizers, of any shapes, as the one array that a feature or a template must be.

Each row starts with its member's number, its own width and its type's character code, and ends in zeros.
"""

from collections.abc import Sequence

import numpy as np

from yawbench import Array, Stack

_HEADER = 3


def pack(parts: Sequence[Array]) -> Array:
    """One array (Σk, 3 + the largest d) from each member's (k, d), in a type that loses nothing."""
    shape = sum(map(len, parts)), _HEADER + max(part.shape[1] for part in parts)
    packed = np.zeros(shape, np.result_type(np.float32, *parts))
    start = 0
    for member, part in enumerate(parts):
        rows = packed[start : start + len(part)]
        rows[:, :_HEADER] = member, part.shape[1], ord(part.dtype.char)
        rows[:, _HEADER : _HEADER + part.shape[1]] = part
        start += len(part)
    return packed


def unpack(packed: Stack, member: int) -> Stack:
    """That member's part of each item."""
    own = packed.rows[:, 0] == member
    width, code = packed.rows[own.argmax(), 1:_HEADER].astype(int)
    rows = packed.rows[own, _HEADER : _HEADER + width].astype(chr(code), copy=False)
    return Stack(rows, np.concatenate([[0], np.cumsum(own)])[packed.starts])
