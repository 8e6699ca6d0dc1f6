"""Finding a backbone's weights, and telling them apart. It needs no torch, which is slow to import."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from gazeforage.agents.base import AgentOptions
from gazeforage.agents.vision.damage import ends_in_zeros
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.cache import cache_folder

_DEFAULT = "resnet18.a1_in1k"
_DEFAULT_DIGEST = "ee8fa2d7fbc8cf24"
_HUB_FILE = "model.safetensors"
_DAMAGED_TAIL_BYTES = 4096
"""One block of a disk. A sound file may end in a shorter run of zeros, such as an untrained bias."""


class BackboneOptions(AgentOptions):
    """The settings of any agent that sees through a backbone."""

    backbone: str = _DEFAULT
    """A convolutional timm model, such as vgg16.tv_in1k or resnext101_32x8d.tv_in1k."""
    backbone_weights: str = "pretrained"
    """`pretrained`, `random`, or a safetensors file."""
    precision: Literal["auto", "fp32"] = "auto"
    """`auto` sees pictures and scenes in bf16 on a CPU that has instructions for it, which is faster."""


class BackboneFile:
    """`name` and `digest` identify it in the journal. `path` is None for random weights."""

    def __init__(self, options: BackboneOptions) -> None:
        self.name = options.backbone
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise GazeforageError(f"backbone: {self.name!r} is not a timm name such as resnet18.a1_in1k.")
        self.path = _weights_file(self.name, options.backbone_weights)
        # Such a file has the right length, so safetensors would load it without a word.
        if self.path and ends_in_zeros(self.path, _DAMAGED_TAIL_BYTES):
            raise GazeforageError(
                f"{self.path.resolve()} is damaged: it ends in zeros, as a copy that was cut short does. "
                "Delete it, and copy or download it again."
            )
        self.digest = _file_digest(self.path) if self.path else f"random-{digest_of(self.name)}"
        self.cache_key = (self.name, self.digest, options.precision)
        self.is_default = (self.name, self.digest) == (_DEFAULT, _DEFAULT_DIGEST)


def timm_config(name: str) -> Any:
    import timm

    known = [*timm.list_pretrained(), *timm.list_models()]
    if name not in known:
        raise GazeforageError(f"backbone: timm has no model named {name}.{closest(name, known)}")
    return timm.get_pretrained_cfg(name)


def _weights_file(name: str, choice: str) -> Path | None:
    if choice == "random":
        return None
    if choice != "pretrained":
        if not (choice.endswith(".safetensors") and Path(choice).is_file()):
            raise GazeforageError(
                f"backbone_weights: {choice} is not a .safetensors file. Give one, or pretrained, or random."
            )
        return Path(choice)
    supplied = cache_folder() / "backbones" / f"{name}.safetensors"
    return supplied if supplied.is_file() else _from_hub(name, supplied)


def _from_hub(name: str, supplied: Path) -> Path:
    """Return the copy in the hub's cache, which needs no network, or else download one."""
    import huggingface_hub as hub

    found = hub.try_to_load_from_cache(f"timm/{name}", _HUB_FILE)
    if isinstance(found, str):
        return Path(found)
    repository = f"timm/{name}" if name == _DEFAULT else getattr(timm_config(name), "hf_hub_id", None)
    if not repository:
        raise GazeforageError(
            f"backbone: timm has no weights for {name}.", in_terminal="Give --option backbone_weights=FILE."
        )
    address = hub.hf_hub_url(repository, _HUB_FILE)
    try:
        hub.get_hf_file_metadata(address)  # with no connection, the download alone would try for 23 s
        return Path(hub.hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # the hub client lets its transports' own errors through
        raise GazeforageError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). On a connected "
            f"machine, fetch {address} and save it here as {supplied}, or give it as "
            "--option backbone_weights=FILE."
        ) from error


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_while_unchanged(path.resolve(), (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=8)
def _digest_while_unchanged(path: Path, state: tuple[int, ...]) -> str:
    """Every part of an agent asks for it. `state` changes when the file does."""
    with path.open("rb") as file:
        return digest_of(hashlib.file_digest(file, "sha256").digest())
