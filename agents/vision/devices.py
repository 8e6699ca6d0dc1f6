"""Where a model runs."""

import logging

from gazeforage.stimuli.errors import GazeforageError


def resolve_device(name: str) -> str:
    """Return `cpu` or `cuda`, given one of them or `auto`. Only `auto` may settle for the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise GazeforageError(f"Unknown device {name!r}. Use auto, cpu or cuda.")
    if name == "cpu":
        return name
    import torch

    has_gpu = torch.cuda.is_available()
    failure = _failure_on_the_gpu() if has_gpu else "it sees none"
    if failure is None:
        return "cuda"
    if name == "cuda":
        raise GazeforageError(
            f"The device cuda was asked for, but PyTorch finds no usable GPU ({failure}). "
            "Check the driver and the PyTorch build.",
            field="device",
            in_terminal="Or use --device cpu.",
        )
    if has_gpu:
        logging.getLogger(__name__).warning("PyTorch cannot use the GPU (%s), so the CPU is used.", failure)
    return "cpu"


def _failure_on_the_gpu() -> str | None:
    """Try what our networks do. torch calls a GPU available even if it was built without code for it."""
    import torch

    try:
        ones = torch.ones(1, 1, 2, 2, device="cuda")
        torch.conv2d(ones @ ones, ones).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def gpu_has_bfloat16() -> bool:
    """An older GPU fails on it, or imitates it slowly."""
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def cpu_unless_asked(name: str) -> str:
    """As `resolve_device`, for work that a GPU makes no faster."""
    return resolve_device("cpu" if name == "auto" else name)
