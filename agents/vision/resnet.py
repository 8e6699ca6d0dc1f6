"""The default backbone, ResNet-18 (He et al., 2016), without timm, whose import takes longer than torch's.

Its layers have timm's names, so that it takes timm's weights.
"""

from itertools import pairwise

from torch import Tensor, nn

MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""Of red, green and blue in its training pictures."""


class _Block(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        stride = n_out // n_in
        self.conv1 = nn.Conv2d(n_in, n_out, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(n_out)
        self.conv2 = nn.Conv2d(n_out, n_out, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(n_out)
        shrinking = [nn.Conv2d(n_in, n_out, 1, stride, bias=False), nn.BatchNorm2d(n_out)]
        self.downsample = nn.Sequential(*(shrinking if stride > 1 else []))

    def forward(self, before: Tensor) -> Tensor:
        halfway = self.bn1(self.conv1(before)).relu_()
        change: Tensor = self.bn2(self.conv2(halfway))
        return change.add_(self.downsample(before)).relu_()


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(n_in, n_out), _Block(n_out, n_out))
            for n_in, n_out in ((64, 64), (64, 128), (128, 256), (256, 512))
        )
        self.fc = nn.Linear(512, 1000)  # never run, but the weights hold it

    def fold_norms(self) -> None:
        """Once the weights are loaded, let each convolution do the work of the batch norm after it."""
        for part in list(self.eval().modules()):
            for (first, before), (second, after) in pairwise(list(part.named_children())):
                if isinstance(before, nn.Conv2d) and isinstance(after, nn.BatchNorm2d):
                    setattr(part, first, nn.utils.fuse_conv_bn_eval(before, after))
                    setattr(part, second, nn.Identity())

    def stages(self) -> list[nn.Module]:
        """Return the parts that end at strides 4, 8, 16 and 32."""
        stem = [self.conv1, self.bn1, nn.MaxPool2d(3, 2, padding=1), nn.ReLU(inplace=True)]
        return [nn.Sequential(*stem, self.layer1), self.layer2, self.layer3, self.layer4]
