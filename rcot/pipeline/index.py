"""index.html: one page over whatever a profile's stages have reported so far."""

import base64
import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rcot.eval.plot import confidence_plot
from rcot.pipeline.gains import with_seeds
from rcot.render.page import render
from rcot.runtime.io import read_json, write_text

STYLE = re.compile(r"(?s)<style[^>]*>(.*?)</style>")
TITLE = re.compile(r"(?s)<title>rcot: (.*?)</title>")
BADGE = re.compile(r'<span class="badge[^>]*>(\w+)')
BACK = '<p><a href="index.html" style="color: var(--jp-content-link-color)">← All reports</a></p>'
MORE = {  # the tables of the other papers
    "agent_ablations": "AgentRVOS",
    "videorft_ablations": "VideoRFT",
    "video_thinker_ablations": "Video-Thinker",
    "sdrl_ablations": "SDRL",
    "recipes": "The three recipes, with their gain over plain GRPO",
    "combined_ablations": "A recipe that combines their ideas",
    "transfer_ablations": "Their ideas in RCoT-Seg, with their gain over its own GRPO",
}
QUESTIONS = {  # what the gain of `full` over each variant answers
    "sft": "Does GRPO add to SFT?",
    "sft_longer": "Does GRPO beat as much more SFT?",
    "rejection": "Does GRPO beat rejection sampling?",
    "answer_only": "Does reasoning help?",
    "middle_frame": "Does the choice of keyframe matter?",
    "no_aks": "Does judging the keyframe (AKS) help?",
    "episodes": "Do rewards for single steps beat those for whole episodes?",
    "step_rewards": "Do rewards for whole episodes beat those for single steps?",
    "separate_models": "Does one model beat two?",
    "no_hungarian": "Does Hungarian matching help?",
}


def write_html(notebook: Path) -> None:
    """Beside it, as a browser would show the notebook as JSON. Only diagrams need a network."""
    from nbconvert import HTMLExporter
    from nbformat.v4 import new_notebook

    from rcot.pipeline.notebook_page import OfflineExporter

    head, end, body = OfflineExporter().from_filename(str(notebook))[0].partition("</head>")
    light = STYLE.findall(head)
    dark_page, _ = HTMLExporter(theme="dark").from_notebook_node(new_notebook())
    dark = "".join(style for style in STYLE.findall(dark_page) if style not in light)
    both = ":root {color-scheme: light dark} @media (prefers-color-scheme: dark) {" + dark + "}"
    write_text(notebook.with_name("notebook.css"), "".join(light) + both)  # shared by all
    # The page's body would hold the viewers in it to the light theme.
    body = re.sub(r"<body[^>]*>", f'<body class="jp-Notebook">{BACK}', body, count=1)
    link = '<link rel="stylesheet" href="notebook.css">'
    write_text(notebook.with_suffix(".html"), STYLE.sub("", head) + link + end + body)


def _named_page(path: Path) -> tuple[str, str]:
    """A trace's name, which is its query and the word that its page leads with, and that page."""
    page = path.read_text(encoding="utf-8")
    query = TITLE.search(page)
    word = BADGE.search(page)
    if not (query and word):
        return path.stem, page
    return f"{html.unescape(query[1])} ({word[1]})", page


def _url(kind: str, picture: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def write_index(reports: Path, notebooks: Mapping[str, str]) -> Path:
    """`notebooks` has the file name of each stage's notebook."""

    def figures(name: str) -> dict[str, Any]:
        path = reports / f"{name}.json"
        return read_json(path, dict) if path.exists() else {}

    names = {notebook: name for name, notebook in notebooks.items()}
    stages = []
    for path in sorted(reports.glob("*.ipynb")):
        name = names.get(path.name, "")
        made = figures(f"provenance/{name}")
        stages.append({"name": name, "page": f"{path.stem}.html", "made": made})
    plots = {path.stem: _url("png", path.read_bytes()) for path in reports.glob("plots/*.png")}
    confident = {}
    for path in sorted(reports.glob("*benchmarks.json")):
        for name, metrics in figures(path.stem).get("benchmarks", {}).items():
            if "calibration" in metrics:
                plot = _url("svg+xml", confidence_plot(metrics["calibration"]).encode())
                confident[name] = metrics | {"plot": plot}
    others = sorted({path.stem for path in reports.glob("*_ablations.json")} - {*MORE})
    titles = MORE | {name: name.removesuffix("_ablations") for name in others}
    page = render(
        "index",
        profile=reports.name,
        stages=stages,
        waiting=[name for name, notebook in notebooks.items() if not (reports / notebook).exists()],
        overall=figures("eval"),
        kinds=figures("eval_by_kind").get("kinds", {}),
        benchmarks=figures("benchmarks").get("benchmarks", {}),
        causes=figures("eval_by_kind").get("causes", {}),
        confident=confident,
        variants=with_seeds(figures("ablations").get("variants", {})),
        looks=figures("episodes").get("variants", {}),
        cold_starts=figures("cold_starts").get("samples", {}),
        planner=figures("tracks").get("models", {}),
        more={name: with_seeds(figures(name).get("variants", {})) for name in titles},
        titles=titles,
        questions=QUESTIONS,
        contents=[],
        plots=plots,
        traces=[_named_page(path) for path in sorted(reports.glob("traces/*.html"))],
    )
    index = reports / "index.html"
    write_text(index, page)
    return index
