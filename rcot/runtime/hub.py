"""Pretrained models by hub name or folder: loading them, and recording which ones they were."""

import functools
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import httpx
from safetensors import SafetensorError

from rcot.runtime.errors import InputError, first_line
from rcot.runtime.io import read_json
from rcot.runtime.progress import message_stream

WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in the order that transformers tries them
LOADING_ERRORS = (OSError, ValueError, ImportError, RuntimeError, SafetensorError, httpx.HTTPError)


def announce(text: str) -> None:
    """Say which model is chosen, downloaded or converted."""
    print(f"rcot: {text}", file=message_stream())


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a library's page of complaints about a model into one line."""
    was_offline = constants.HF_HUB_OFFLINE
    # With no network, the hub's client would retry each optional file for half a minute.
    if not was_offline and not os.path.isdir(name) and is_downloaded(name):
        constants.HF_HUB_OFFLINE = not _reachable(name)
    try:
        yield
    except LOADING_ERRORS as error:
        cause = first_line(error)
        if not (os.path.isdir(name) or cached_file(name, "config.json")):
            cause = "it is not a folder, and the hub has no such model or cannot be reached"
        raise InputError(f"cannot load the model {name}: {cause}") from error
    finally:
        constants.HF_HUB_OFFLINE = was_offline


@functools.cache
def _reachable(name: str) -> bool:
    try:
        huggingface_hub.get_session().head(
            huggingface_hub.hf_hub_url(name, "config.json"), timeout=5
        )
    except httpx.TransportError:
        return False
    return True


@contextmanager
def no_bars() -> Iterator[None]:
    """Hide the bar that transformers shows for each set of weights that it reads or writes."""
    from transformers.utils import logging

    previous = logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_tqdm_hook(previous)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the warnings that transformers logs."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def load(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained(name)`, silent but for a download's progress."""
    with quietly(), no_bars(), loading(name):  # load_model checks what matters in the warnings
        return loader.from_pretrained(name, **options)


def load_model(loader: Any, name: str, **options: Any) -> Any:
    """As `load`, but announces a download, and refuses to leave any weights random."""
    uses_hub = not os.path.isdir(name) and not constants.HF_HUB_OFFLINE
    if uses_hub and not is_downloaded(name):
        with loading(name):
            _announce_download(name)
    model, report = load(loader, name, output_loading_info=True, **options)
    missing = sorted(report["missing_keys"])
    if missing:
        raise InputError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    return model


def _announce_download(name: str) -> None:
    """Say how large the weights are that have yet to be fetched, as the hub gives them."""
    if optional_file(name, "config.json") is None:
        return  # loading it will say what is wrong
    for weights in WEIGHTS:
        if huggingface_hub.file_exists(name, weights):
            files = [weights]
        else:
            index = optional_file(name, f"{weights}.index.json")
            if index is None:
                continue
            files = [shard for shard in _shards(index) if not cached_file(name, shard)]
        urls = [huggingface_hub.hf_hub_url(name, file) for file in files]
        size = sum(huggingface_hub.get_hf_file_metadata(url).size or 0 for url in urls)
        announce(f"downloading {name} ({size / 1e9:.2f} GB)")
        return


def _shards(index: Path) -> list[str]:
    """The files among which a large model's weights are split."""
    return sorted(set(read_json(index, dict)["weight_map"].values()))


def cached_file(name: str, filename: str) -> Path | None:
    """A model's file if it is already on this machine."""
    if os.path.isdir(name):
        path = Path(name, filename)
        return path if path.is_file() else None
    try:
        cached = huggingface_hub.try_to_load_from_cache(name, filename)
    except HFValidationError:  # a path, not a hub name
        return None
    return Path(cached) if isinstance(cached, str) else None


def optional_file(name: str, filename: str) -> Path | None:
    """A file that only some models have, downloaded if this one does."""
    at_hand = cached_file(name, filename)
    if at_hand or os.path.isdir(name):
        return at_hand
    from transformers import utils

    with loading(name):
        path = utils.cached_file(name, filename, _raise_exceptions_for_missing_entries=False)
    return Path(path) if path else None


def needed_file(name: str, filename: str) -> Path:
    """A file that the model must have, downloaded if need be."""
    file = optional_file(name, filename)
    if file is None:
        raise InputError(f"cannot load the model {name}: it has no {filename}")
    return file


def is_downloaded(name: str) -> bool:
    """Whether all of the model's weights are on this machine."""
    if not cached_file(name, "config.json"):
        return False
    for weights in WEIGHTS:
        if cached_file(name, weights):
            return True
        index = cached_file(name, f"{weights}.index.json")
        if index:
            return all(cached_file(name, shard) for shard in _shards(index))
    return False


def revision(name: str) -> str | None:
    """The hub commit of a loaded model; for a folder, a hash of its weights and configuration."""
    if os.path.isdir(name):
        total = hashlib.sha256()
        for file in sorted(Path(name).iterdir()):
            if file.suffix in (".safetensors", ".bin") or file.name.endswith("config.json"):
                with file.open("rb") as data:
                    total.update(hashlib.file_digest(data, "sha256").digest())
        return f"sha256:{total.hexdigest()[:16]}"
    for filename in ("config.json", "adapter_config.json"):
        config = cached_file(name, filename)
        if config:
            return config.parent.name  # the hub's cache names each snapshot after its commit
    return None
