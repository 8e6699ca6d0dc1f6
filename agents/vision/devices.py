"""Where a model runs."""

from gazeforage.stimuli.errors import GazeforageError


def resolve_device(name: str) -> str:
    """Return `cpu` or `cuda`, given one of them or `auto`. Only `auto` may settle for the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise GazeforageError(f"Unknown device {name!r}. Use auto, cpu or cuda.")
    if name == "cpu":
        return name
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if name == "cuda":
        raise GazeforageError(
            "The device cuda was asked for, but PyTorch finds no usable GPU. "
            "Check the driver and the PyTorch build, or use --device cpu."
        )
    return "cpu"


def cpu_unless_asked(name: str) -> str:
    """As `resolve_device`, for work that a GPU makes no faster."""
    return resolve_device("cpu" if name == "auto" else name)
