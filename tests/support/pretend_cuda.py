"""A GPU that is not there, so that device mistakes show on any computer.

Whatever is sent to `cuda` stays on the CPU, with a tag on its storage. Tags spread to results, and a call
that mixes tagged with untagged tensors fails as it would on a real GPU. It says nothing of speed, of
memory, or of how CUDA rounds.
"""

import threading
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.optim import Adam
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from gazeforage.agents.vf import networks

CUDA = torch.device("cuda")
_MAY_MIX = {"copy_", "__set__", "expand_as", "view_as", "_has_compatible_shallow_copy_type", "_parse_to"}
_INDEXING = {"__getitem__", "__setitem__"}


class DeviceFault(RuntimeError):
    pass


def is_tagged(tensor):
    return getattr(tensor.untyped_storage(), "on_cuda", False)


def _tag(result):
    for each in tree_leaves(result):
        if isinstance(each, Tensor):
            each.untyped_storage().on_cuda = True
    return result


def _names_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.pretended = torch.device(device)
        return generator

    def __init__(self, device="cpu"):
        pass

    @property
    def device(self):
        return self.pretended


def _moved(name, tensor, args, kwargs):
    if name == "to":
        given = [each for each in (*args, *kwargs.values()) if isinstance(each, str | torch.device | Tensor)]
        wanted = is_tagged(tensor)
        if given:
            wanted = is_tagged(given[0]) if isinstance(given[0], Tensor) else _names_cuda(given[0])
        args, kwargs = tree_map(lambda each: "cpu" if _names_cuda(each) else each, (args, kwargs))
        result = tensor.to(*args, **kwargs)
    else:
        wanted, result = name == "cuda", tensor
    result = result.clone() if wanted != is_tagged(tensor) else result
    return _tag(result) if wanted else result


class PretendCuda(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name == "__get__" and func.__self__.__name__ in ("device", "is_cuda") and is_tagged(args[0]):
            return CUDA if func.__self__.__name__ == "device" else True
        if name in ("to", "cuda", "cpu"):
            return _moved(name, args[0], args[1:], kwargs)
        if name in _MAY_MIX or func is torch.device:
            return func(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_cuda = any(map(is_tagged, tensors))
        if on_cuda and name in ("numpy", "__array__"):
            raise DeviceFault("a tensor on cuda cannot become a NumPy array")
        if kwargs.get("device") is not None:
            on_cuda, tensors, kwargs["device"] = _names_cuda(kwargs["device"]), [], "cpu"
            if name in ("as_tensor", "asarray"):
                func = torch.tensor
        if name in _INDEXING and is_tagged(args[0]):  # an index on the CPU is allowed
            tensors = [each for each in args[2:] if isinstance(each, Tensor)]
        if on_cuda and any(each.dim() and not is_tagged(each) for each in tensors):
            raise DeviceFault(f"{name} was given tensors on both cuda and the CPU")
        if kwargs.get("generator") is not None and _names_cuda(kwargs["generator"].device) != on_cuda:
            raise DeviceFault(f"{name} was given a generator of another device")
        result = func(*args, **kwargs)
        return _tag(result) if on_cuda else result


def _checked(step):
    """An optimiser asks the driver about itself, so it steps unwatched, and its state is checked first."""

    def checked_step(optimiser):
        for parameter, state in optimiser.state.items():
            if any(each.dim() and is_tagged(each) != is_tagged(parameter) for each in state.values()):
                raise DeviceFault("an optimiser's state is not on its parameter's device")
        with torch._C.DisableTorchFunction(), pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.cuda, "is_available", lambda: False)
            step(optimiser)
        _tag([state for parameter, state in optimiser.state.items() if is_tagged(parameter)])

    return checked_step


@contextmanager
def pretend_cuda():
    """It holds in this process, and in the threads that start meanwhile."""
    run, autocast = threading.Thread.run, torch.autocast

    def run_pretending(thread):
        with PretendCuda():
            run(thread)

    def cpu_autocast(device_type, *args, **kwargs):
        return autocast("cpu", *args, **kwargs)

    import timm  # noqa: F401  It and torchvision look for a GPU as they are imported.

    Adam([torch.zeros(1)])  # the first one wraps `step`

    with pytest.MonkeyPatch.context() as patch, PretendCuda():
        patch.setattr(threading.Thread, "run", run_pretending)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(torch, "autocast", cpu_autocast)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: True)
        patch.setattr(Adam, "step", _checked(Adam.step))
        patch.setattr(torch.cuda, "get_device_name", lambda *_: "a pretend GPU")
        patch.setitem(networks.BATCH, "cuda", 4)  # a real GPU's batch would take a CPU too long
        yield
