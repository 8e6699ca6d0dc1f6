"""Where a model runs."""

import torch

from gazeforage.stimuli.errors import GazeforageError


def resolve_device(name: str) -> torch.device:
    """Return the device for `auto`, `cpu` or `cuda`. Only `auto` may settle for the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise GazeforageError(f"Unknown device {name!r}. Use auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise GazeforageError(
            "The device cuda was asked for, but PyTorch finds no usable GPU. "
            "Check the driver and the PyTorch build, or use --device cpu."
        )
    return torch.device("cpu")
