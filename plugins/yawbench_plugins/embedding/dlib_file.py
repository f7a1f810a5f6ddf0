"""dlib's face ResNet, read from its `.dat` file and rebuilt as an ONNX graph, so that no C++ build is needed."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from yawbench import Floats

SIDE = 150
_GROUPS = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))
"""The channels and the number of residual blocks of each group."""
_LAYER_NAME = re.compile(rb"\x01(?:\x05con_\d|\x07affine_|\x04fc_2)")


def parameters(data: bytes) -> Iterator[Floats]:
    """The parameters of each convolution, affine and fully connected layer, from input to output."""
    stream = BytesIO(data)
    while name := _LAYER_NAME.search(data, stream.tell()):
        stream.seek(name.end())
        if name.group().endswith(b"fc_2"):
            _integer(stream), _integer(stream)  # its numbers of outputs and inputs
        _version, *shape = (_integer(stream) for _ in range(5))
        yield np.frombuffer(stream.read(4 * int(np.prod(shape))), "<f4")


def to_onnx(data: bytes) -> bytes:
    """The network, from scaled pixels (n, 3, 150, 150) to embeddings (n, 128)."""
    graph = _Graph(parameters(data))
    x = graph.add("Relu", graph.convolution("pixels", 32, kernel=7, stride=2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    side, depth = 35, 32
    for group, (channels, blocks) in enumerate(_GROUPS):
        if group:
            x = graph.halving_block(x, side, depth, channels)
            side, depth = side // 2, channels
        for _ in range(blocks - bool(group)):
            x = graph.add("Relu", graph.add("Add", graph.branch(x, channels, stride=1), x))
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    return graph.serialised(graph.add("MatMul", pooled, next(graph.layers).reshape(256, 128)))


class _Graph:
    """Builds nodes in order, taking the layers' parameters as it goes."""

    def __init__(self, layers: Iterator[Floats]) -> None:
        self.layers = layers
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, source: str, *others: Any, **attributes: Any) -> str:
        """Append a node whose further inputs are names or arrays, and return the name of its output."""
        inputs = [source]
        for other in others:
            if not isinstance(other, str):
                self.constants.append(numpy_helper.from_array(other, f"constant{len(self.constants)}"))
            inputs.append(other if isinstance(other, str) else self.constants[-1].name)
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def convolution(self, x: str, channels: int, kernel: int = 3, stride: int = 1) -> str:
        """A convolution with the affine layer after it folded in. dlib pads only where the stride is 1."""
        filters, biases = np.split(next(self.layers), [-channels])
        scales, offsets = next(self.layers).reshape(2, channels)
        weights = filters.reshape(channels, -1, kernel, kernel) * scales[:, None, None, None]
        pads = [kernel // 2 if stride == 1 else 0] * 4
        return self.add("Conv", x, weights, biases * scales + offsets, strides=[stride, stride], pads=pads)

    def branch(self, x: str, channels: int, stride: int) -> str:
        return self.convolution(self.add("Relu", self.convolution(x, channels, stride=stride)), channels)

    def halving_block(self, x: str, side: int, depth: int, channels: int) -> str:
        """The first block of a group. dlib sums unequal tensors as if the smaller ended in zeros."""
        branch = self.branch(x, channels, stride=2)
        shortcut = self.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        if side % 2 == 0:
            branch = self.add("Pad", branch, np.array([0, 0, 0, 0, 0, 0, 1, 1]))
        if channels > depth:
            # Unlike Pad, a convolution keeps ONNX Runtime in its fast layout, where it fuses the later sums.
            shortcut = self.add("Conv", shortcut, np.eye(channels, depth, dtype=np.float32)[..., None, None])
        return self.add("Relu", self.add("Add", branch, shortcut))

    def serialised(self, output: str) -> bytes:
        pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["n", 3, SIDE, SIDE])
        embeddings = helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", 128])
        graph = helper.make_graph(self.nodes, "dlib_face_resnet", [pixels], [embeddings], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())


def _integer(stream: BytesIO) -> int:
    """One byte whose low four bits count the little-endian bytes that follow."""
    return int.from_bytes(stream.read(stream.read(1)[0] & 15), "little")
