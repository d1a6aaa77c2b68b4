"""What a model's name stands for today: a folder's content, a hub commit, or your own code."""

import os
import re
from pathlib import Path

from rcot.runtime.fingerprint import digest, fingerprint
from rcot.runtime.io import parse, read_json
from rcot.runtime.options import PACKAGE, import_named, is_import

ADAPTER = "adapter_config.json"
PREFIXES = (PACKAGE, "tracks:")  # which say how a model is run
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def identify(model: str | os.PathLike[str]) -> str:
    """A text that changes whenever the model does.

    Args:
        model: Anything that `load_policy` or `load_tracker` takes. A served model is known only by
            its URL and its name, as a server does not say which weights it has.

    >>> identify("facebook/sam2.1-hiera-tiny")
    'facebook/sam2.1-hiera-tiny@de431c4043854a71d8101e17995dfe596bf101a5'
    """
    name = os.path.expanduser(os.fspath(model).strip())
    if name.startswith("{"):
        settings = parse(name, dict, "the policy")
        for key in settings.keys() & {"model", "codec"}:
            settings[key] = identify(str(settings[key]))
        return fingerprint(settings)
    for prefix in PREFIXES:
        if name.startswith(prefix):
            return prefix + identify(name.removeprefix(prefix))
    if name and os.path.exists(name):
        return digest([Path(name)]) + _base_of(Path(name, ADAPTER))
    if is_import(name):
        return fingerprint(import_named(name))
    if HUB_NAME.fullmatch(name):
        return f"{name}@{_commit(name)}"
    return name


def _base_of(adapter: Path) -> str:
    if not adapter.is_file():
        return ""
    base = read_json(adapter, dict).get("base_model_name_or_path")
    is_itself = base and Path(base).resolve() == adapter.parent.resolve()
    return f" on {identify(base)}" if base and not is_itself else ""


def _commit(name: str) -> str | None:
    """The one that loading would give: the hub's latest, or else the one on this machine.

    With neither, nothing can be made of the model, and whatever loads it says why.
    """
    import huggingface_hub
    from huggingface_hub.utils import httpx

    for file in ("config.json", ADAPTER):
        try:
            url = huggingface_hub.hf_hub_url(name, file)
            return huggingface_hub.get_hf_file_metadata(url, timeout=5).commit_hash
        except (OSError, ValueError, httpx.HTTPError):  # offline, or it has no such file
            continue
    from rcot.runtime import hub

    return hub.revision(name)
