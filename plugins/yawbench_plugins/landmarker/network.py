"""The network: the first stages of MobileNetV2, whose cells vote for each landmark. It needs PyTorch."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from yawbench.toolkit.shape3d import mean_shape
from yawbench_plugins.landmarker.reading import MARGIN, SIZE

# Each stage of MobileNetV2 as (channels, blocks, stride). The last is cut to one block.
_STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 1, 2))
_CELLS = SIZE // 8
_WIDTH, _FINE_WIDTH, _SUMMARY = 128, 64, 192
_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


class _Strided(nn.Conv2d):  # type: ignore[misc]
    """A depthwise convolution of stride 2. On a CPU its gradient is far quicker as stride 1 and a subsampling."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.weight.requires_grad):
            return super().forward(x)
        return functional.avg_pool2d(functional.conv2d(x, self.weight, None, 1, 1, 1, self.groups), 1, 2)


def _convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    kind = _Strided if stride > 1 else nn.Conv2d
    convolution = kind(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Block(nn.Module):  # type: ignore[misc]
    """An inverted residual (Sandler et al., 2018)."""

    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        layers = [_convolution(inputs, wide)] if expansion > 1 else []
        self.layers = nn.ModuleList([*layers, _convolution(wide, wide, 3, stride, wide), _convolution(wide, outputs)])
        self.residual = stride == 1 and inputs == outputs

    def forward(self, given: Tensor) -> Tensor:
        x = given
        for layer in self.layers[:-1]:
            x = functional.relu6(layer(x), inplace=True)
        x = self.layers[-1](x)
        return x + given if self.residual else x


class Net(nn.Module):  # type: ignore[misc]
    """Crops (n, 3, SIZE, SIZE) of 0 to 255, to points in crop widths from the centre and a quality."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(3, 32, 3, 2)
        self.stages, inputs = nn.ModuleList(), 32
        for stage, (outputs, count, stride) in enumerate(_STAGES):
            first = _Block(inputs, outputs, stride, 6 if stage else 1)
            self.stages.append(nn.Sequential(first, *(_Block(outputs, outputs, 1, 6) for _ in range(count - 1))))
            inputs = outputs
        coarse = inputs * (-(-SIZE // 32)) ** 2
        self.summary = nn.Sequential(nn.Flatten(), nn.Linear(coarse, _SUMMARY), nn.BatchNorm1d(_SUMMARY), nn.ReLU())
        self.context = nn.Linear(_SUMMARY, _WIDTH)
        self.lateral = _convolution(_STAGES[-2][0], _WIDTH)
        self.place = nn.Parameter(torch.zeros(1, _WIDTH, SIZE // 16, SIZE // 16))
        self.mix = _Block(_WIDTH, _WIDTH, 1, 2)
        self.narrow, self.detail = _convolution(_WIDTH, _FINE_WIDTH), _convolution(_STAGES[2][0], _FINE_WIDTH)
        self.refine = _Block(_FINE_WIDTH, _FINE_WIDTH, 1, 1)
        self.votes = nn.Linear(_FINE_WIDTH, 68 * 3)
        self.whole = nn.Linear(_SUMMARY, 68 * 2 + 2)
        for head in (self.votes, self.whole):
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)
        nn.init.constant_(self.whole.bias[-1:], -3.0)
        steps = (torch.arange(_CELLS) + 0.5) / _CELLS - 0.5
        cells = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)
        mean = torch.tensor(mean_shape()[:, :2, None] / (1 + 2 * MARGIN), dtype=torch.float32)
        self.register_buffer("cells", cells)
        # Each landmark starts by listening to the cells near its mean place.
        self.register_buffer("nearness", -8 * ((mean - cells) ** 2).sum(dim=1))
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / torch.tensor(_IMAGENET_SPREAD).view(1, 3, 1, 1))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points as people label them (n, 68, 2); points as a 3D model's fit has them; and (n, 2) the logit
        that this is a face, with the log of the expected error.
        """
        fine = functional.relu6(self.stem((crops - self.mean) * self.gain), inplace=True)
        fine = self.stages[2](self.stages[1](self.stages[0](fine)))
        middle = self.stages[4](self.stages[3](fine))
        # The heads read channels last, or their gradients would come back in a layout that is ten times slower.
        summary = self.summary(self.stages[5](middle).permute(0, 2, 3, 1))
        cells = self.mix(self.lateral(middle) + self.context(summary)[:, :, None, None] + self.place)
        cells = functional.interpolate(self.narrow(cells), scale_factor=2.0)
        cells = self.refine(functional.relu(cells + self.detail(fine)))
        # Eight bits of mantissa are too few for a coordinate.
        with torch.autocast("cpu", enabled=False):
            votes = self.votes(functional.relu(cells).permute(0, 2, 3, 1).float())
            logits, across, down = votes.flatten(1, 2).transpose(1, 2).contiguous().split(68, dim=1)
            whole = self.whole(summary.float())
            attention = torch.softmax(logits + self.nearness, dim=2)
            offsets = torch.stack([(attention * across).sum(dim=2), (attention * down).sum(dim=2)], dim=2)
            points = attention @ self.cells.T + 0.1 * offsets
            fitted = points + 0.02 * whole[:, :136].reshape(-1, 68, 2)
        return points, fitted, whole[:, 136:]

    def start_from(self, weights: Mapping[str, Tensor]) -> None:
        """Take over the ImageNet weights, which have timm's names."""
        pairs = [(self.stem, "conv_stem", "bn1")]
        for s, stage in enumerate(self.stages):
            names = ("conv_pw", "conv_dw", "conv_pwl") if s else ("conv_dw", "conv_pw")
            for b, block in enumerate(stage):
                for i, (layer, name) in enumerate(zip(block.layers, names, strict=True)):
                    pairs.append((layer, f"blocks.{s}.{b}.{name}", f"blocks.{s}.{b}.bn{i + 1}"))
        for layer, *prefixes in pairs:
            for module, name in zip(layer, prefixes, strict=True):
                module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})

    def freeze(self, blocks: int) -> None:
        """Fix the stem and the first blocks, whose large maps would take most of the time to train."""
        for part in (self.stem, *[block for stage in self.stages for block in stage][:blocks]):
            for layer in [m for m in part.modules() if isinstance(m, nn.Sequential) and isinstance(m[0], nn.Conv2d)]:
                layer[0], layer[1] = nn.utils.fuse_conv_bn_eval(layer[0].eval(), layer[1].eval()), nn.Identity()
            part.requires_grad_(False)

    def exported(self) -> bytes:
        """The ONNX graph for one crop. Its weights are rounded to 11 bits, so that the file compresses by half."""
        file = io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.onnx.export(self.eval(), (torch.zeros(1, 3, SIZE, SIZE),), file, opset_version=17, dynamo=False)
        graph = onnx.load_from_string(file.getvalue())
        for tensor in graph.graph.initializer:
            values = numpy_helper.to_array(tensor)
            if values.ndim > 1 and values.dtype == np.float32:
                tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16).astype(np.float32), tensor.name))
        return bytes(graph.SerializeToString())
