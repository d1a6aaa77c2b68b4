"""`make rehearse`: every stage and variant of the `paper` profile, on a CPU."""

import json
import os
import re
from pathlib import Path

import pytest
from paper import save_data, save_hub_qwen, teach
from scripted import Server
from test_pipeline import ROOT, copy, run
from tiny import save_sam2

from rcot import Results
from rcot.runtime.config import read_yaml

SIZES = {"steps": 1, "control_steps": 1, "batch_size": 2, "accumulation": 1, "rollouts": 2}
SIZES |= {"checks": 1, "limit": 5, "expressions": 3, "processes": 2, "gpu_gb": 0, "disk_gb": 1}
SIZES |= {"scan_side": 56, "keyframe_side": 84, "max_new_tokens": 8, "min_frames": 4}
SIZES |= {"frames": 3, "test_frames": 4}


def shrunk(value, models, key=None):
    """Only sizes and the names of models change."""
    if isinstance(value, dict):
        return {name: shrunk(own, models, name) for name, own in value.items()}
    if isinstance(value, list):
        return [shrunk(own, models, key) for own in value][: 1 if key == "frames" else None]
    if isinstance(value, str):
        return next((new for old, new in models.items() if old in value), value)
    return value if value is None else SIZES.get(key, value)


@pytest.mark.slow
@pytest.mark.weights
@pytest.mark.skipif("RCOT_REHEARSAL" not in os.environ, reason="`make rehearse` runs it")
def test_the_paper_profile_runs_end_to_end():
    folder = Path(os.environ["RCOT_REHEARSAL"]).absolute()
    if not folder.exists():  # or it goes on where it stopped
        save_data(folder / "data")
        save_hub_qwen(folder / "qwen")
        save_sam2(folder / "sam2")
    # The teachers' URL is a setting, so a run that goes on needs its earlier port.
    earlier = (folder / "params.yaml").read_text() if (folder / "params.yaml").exists() else ""
    server = Server(int(port[1]) if (port := re.search(r"127.0.0.1:(\d+)", earlier)) else 0)
    server.answer, server.models = teach, ["Qwen2.5-VL"]
    server.card = {}
    models = {"http": server.url, "Qwen": "qwen", "sam2": "sam2"}
    models["siglip"] = "google/siglip-base-patch16-224"
    own = shrunk(read_yaml(ROOT / "params.yaml")["paper"], models)
    # A model with random weights would teach nothing.
    own["cot"]["teacher"]["model"] = own["video_thinker"]["verifier"] = server.url
    own["cot"]["teacher"]["check_server"] = False  # this server counts no tokens
    fields = {"profile": "paper", "videos": "notebooks/videos", "paper": own}
    own["view"]["max_new_tokens"] = SIZES["max_new_tokens"]
    own["eval"]["policy"] = {"max_new_tokens": 120, "constrain": "always"}  # to come to masks
    run(copy(folder), "dvc", "config", "core.no_scm", "true")
    stages = (folder / "dvc.yaml").read_text()  # DVC must watch the models' folders too
    watched = stages.replace("      - data\n", "      - data\n      - qwen\n      - sam2\n")
    (folder / "dvc.yaml").write_text(watched)
    # Two processes take a minute to start, so only seven of the thirty models train in them.
    for stages in (["eval", "sdrl"], []):
        (folder / "params.yaml").write_text(json.dumps(fields))
        run(folder, "dvc", "repro", "--keep-going", *stages)
        own["compute"] |= {"processes": 1, "deepspeed": False}

    def report(name):
        return json.loads((folder / f"reports/paper/{name}.json").read_text())

    assert report("benchmarks")["benchmarks"].keys() == {s["dataset"] for s in own["data"]["test"]}
    assert len(list(folder.glob("runs/paper/eval/*/submission.zip"))) == 2
    counts = {"ablations": 12, "episodes": 2, "agent_ablations": 12, "transfer_ablations": 4}
    counts |= {"videorft_ablations": 7, "video_thinker_ablations": 8, "sdrl_ablations": 8}
    assert {name: len(report(name)["variants"]) for name in counts} == counts
    assert report("videorft_ablations")["yields"]["kept"] >= 2
    asked = {row["dataset"] for row in Results(folder / "runs/paper/combined").rows("full")}
    assert asked == {source["dataset"] for source in own["qa"]["data"]["test"]}
