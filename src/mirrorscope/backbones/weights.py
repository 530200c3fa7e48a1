"""Find, download and read a network's weights. Nothing here unpickles."""

import hashlib
import logging
from dataclasses import astuple
from pathlib import Path

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.backbones.architectures import Architecture, CaffeNetwork
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.storage.places import cache_folder


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise MirrorscopeError(
            f"Cannot read the weights {path}: {one_line(error)}. Check the path."
        ) from None


def download(network: Architecture) -> Path:
    """The weights, fetched on first use. Once they are cached no network is needed."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, revision, name, sha256 = astuple(network.source)
    folder = cache_folder() / "hub"
    # Someone who has used timm holds the file in the hub's own cache.
    held = try_to_load_from_cache(repository, name, folder, revision)
    held = (
        held if isinstance(held, str) else try_to_load_from_cache(repository, name, None, revision)
    )
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # Its retries would bury the one line that says what to do.
    try:
        if not isinstance(held, str):
            held = hf_hub_download(repository, name, revision=revision, cache_dir=folder)
    except Exception as error:  # The hub's errors share no base with those of its HTTP client.
        if isinstance(error, OSError) and error.filename:
            raise MirrorscopeError(
                f"Cannot store the weights in {folder}: {one_line(error)}. "
                "Set MIRRORSCOPE_CACHE to a folder that you can write to."
            ) from None
        if isinstance(network, CaffeNetwork):
            raise MirrorscopeError(
                f"Cannot download the {network.name} weights. Get {name} from the ONNX Model Zoo "
                "(https://huggingface.co/onnxmodelzoo), or an npz or safetensors file of the "
                "weights, and pass it with --weights."
            ) from None
        raise MirrorscopeError(
            f"Cannot download the {network.name} weights, which the first run needs. Connect to "
            f"the internet once, or fetch https://huggingface.co/{repository}/resolve/{revision}/"
            f"{name} elsewhere and pass it with --weights."
        ) from None
    finally:
        hub_log.setLevel(level)
    if sha256 and checksum(Path(held)) != sha256:
        raise MirrorscopeError(
            f"The downloaded weights are damaged. Delete {Path(held).resolve()} and run again."
        )
    return Path(held)


def read_tensors(path: Path) -> dict[str, Floats]:
    from safetensors.numpy import load_file

    try:
        with path.open("rb") as file:
            if file.read(2) == b"PK":
                with np.load(path, allow_pickle=False) as archive:
                    return {name: archive[name].astype(np.float32) for name in archive}
        return {name: tensor.astype(np.float32) for name, tensor in load_file(path).items()}
    except Exception:  # safetensors, zipfile and NumPy each have their own errors.
        raise MirrorscopeError(
            f"{path} is not a readable safetensors or npz file. Pickled checkpoints (.pt, .pth, "
            ".bin) are never loaded: save the state dict with safetensors.torch.save_file."
        ) from None
