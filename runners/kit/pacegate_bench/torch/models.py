"""ResNet-50, ResNeXt-50 (32×4d) and EfficientNet-B0 for 1,000 classes, in plain torch."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor, nn


def _convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, activation: type[nn.Module] | None = None
) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *([activation(inplace=True)] if activation else []))


def _classifier(features: int, dropout: float = 0) -> list[nn.Module]:
    pooling = [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return [*pooling, *([nn.Dropout(dropout)] if dropout else []), nn.Linear(features, 1000)]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, stride: int, groups: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            _convolution(inputs, width, 1, activation=nn.ReLU),
            _convolution(width, width, 3, stride, groups, nn.ReLU),
            _convolution(width, outputs, 1),
        )
        self.shortcut = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, 1, stride)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.branch(images)
        return features.add_(self.shortcut(images)).relu_()


def _residual_network(groups: int, first_width: int) -> nn.Module:
    layers: list[nn.Module] = [_convolution(3, 64, 7, 2, activation=nn.ReLU), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            layers.append(_Bottleneck(channels, first_width << stage, 256 << stage, stride, groups))
            channels = 256 << stage
    return nn.Sequential(*layers, *_classifier(channels))


def resnet50() -> nn.Module:
    return _residual_network(groups=1, first_width=64)


def resnext50() -> nn.Module:
    return _residual_network(groups=32, first_width=128)


class _InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, size: int, stride: int) -> None:
        super().__init__()
        width, squeezed = inputs * expansion, inputs // 4
        self.expand = nn.Sequential(
            _convolution(inputs, width, 1, activation=nn.SiLU) if expansion > 1 else nn.Identity(),
            _convolution(width, width, size, stride, groups=width, activation=nn.SiLU),
        )
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(width, squeezed, 1),
            nn.SiLU(inplace=True),
            nn.Conv2d(squeezed, width, 1),
            nn.Sigmoid(),
        )
        self.project = _convolution(width, outputs, 1)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, images: Tensor) -> Tensor:
        wide = self.expand(images)
        features: Tensor = self.project(wide * self.excite(wide))
        return features.add_(images) if self.is_residual else features


_EFFICIENTNET_STAGES = (
    # expansion, kernel size, stride, channels, blocks
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)


def efficientnet_b0() -> nn.Module:
    """Build EfficientNet-B0 without stochastic depth, which only regularises."""
    layers: list[nn.Module] = [_convolution(3, 32, 3, 2, activation=nn.SiLU)]
    channels = 32
    for expansion, size, stride, outputs, blocks in _EFFICIENTNET_STAGES:
        for block in range(blocks):
            layers.append(_InvertedResidual(channels, outputs, expansion, size, stride if block == 0 else 1))
            channels = outputs
    return nn.Sequential(*layers, _convolution(channels, 1280, 1, activation=nn.SiLU), *_classifier(1280, dropout=0.2))


BUILT_IN: dict[str, Callable[[], nn.Module]] = {
    "resnet50": resnet50,
    "resnext50": resnext50,
    "efficientnet_b0": efficientnet_b0,
}
