"""The question files of the video QA benchmarks. docs/vlm.md has their layouts."""

import re
from pathlib import Path

from pydantic import Field

from rcot.data.example import Kept
from rcot.data.question import Question
from rcot.data.table import Table
from rcot.data.text import first_of, read_annotations
from rcot.data.vqa.sources import Entry, Videos, json_lines, make_question, split_file
from rcot.policy.answers import read_span
from rcot.runtime.errors import InputError
from rcot.runtime.io import validate
from rcot.trace import LETTERS, Segment

Spans = list[tuple[float, float]]

ODD = 0.01  # Video-R1's training set was scraped from many sources, so this share may be unreadable
TEMPCOMPASS = ("multi-choice", "yes_no", "caption_matching")


class _R1(Entry):
    problem_id: str
    problem: str
    problem_type: str
    solution: str
    path: str
    options: list[str] | None = None
    original_question_type: str | None = None


def read_video_r1(root: Path, split: str) -> Kept[Question]:
    """The few entries that cannot be read are in the list's `left_out`."""
    path = _video_r1_file(root, split)
    videos = Videos(root)
    questions = Kept[Question]()
    for number, fields in enumerate(read_annotations(path, list), 1):
        try:
            row = validate(fields, _R1, f"{path}, entry {number}")
            question = make_question(
                path,
                row.problem_id,
                row.problem,
                re.sub(r"(?s).*<answer>|</answer>.*", "", row.solution),
                row.options or (),
                type=row.problem_type,
                kind=row.original_question_type or "",
                dataset="video-r1",
                video=row.path,
                source=videos.by_path(row.path),
            )
        except InputError as error:
            questions.left_out.append(str(error))
        else:
            questions.append(question)
    if len(questions.left_out) > ODD * len(questions):
        raise InputError(questions.left_out[0])
    return questions


def _video_r1_file(root: Path, split: str) -> Path:
    files = [root] if root.is_file() else sorted(first_of(root, ".").glob("*.json"))
    splits = {file: file.name.split(".")[0].removeprefix("eval_") for file in files}
    choices = [file for file in files if splits[file] == split] or files
    if len(choices) != 1:
        names = ", ".join(splits[file] for file in choices) or "none"
        raise InputError(f"{root}: name one JSON file with --split; the choices are {names}")
    return choices[0]


class _Grounded(Entry):
    location: dict[str, Spans]


def read_nextgqa(root: Path, split: str) -> list[Question]:
    table = split_file(root, f"{split}.csv")
    videos = Videos(root)
    questions = []
    path = table.with_name(f"gsub_{table.stem}.json")  # the training split has none
    spans = read_annotations(path, dict[str, _Grounded]) if path.exists() else {}
    columns = [f"a{n}" for n in range(5)]
    for where, row in Table(table, ("video_id", "question", "qid", "answer"), columns):
        video = row["video_id"]
        options = [row[a] for a in columns]
        answer = row["answer"]
        true_spans = spans[video].location.get(row["qid"], []) if video in spans else []
        questions.append(
            make_question(
                where,
                f"{video}_{row['qid']}",
                row["question"],
                LETTERS[options.index(answer)] if answer in options else answer,
                options,
                kind=row.get("type", ""),
                dataset="nextgqa",
                video=video,
                source=videos.by_id(video),
                segments=tuple(Segment(*span) for span in true_spans),
            )
        )
    return questions


class _Compass(Entry):
    question: str
    answer: str


def read_tempcompass(root: Path, split: str) -> list[Question]:
    """A split is one of its three closed tasks; `val` and `test` are all of them."""
    tasks = TEMPCOMPASS if split in ("val", "test") else (split,)
    videos = Videos(root)
    questions = []
    for path in dict.fromkeys(split_file(root, f"{task}.json") for task in tasks):
        for video, kinds in read_annotations(path, dict[str, dict[str, list[_Compass]]]).items():
            numbered = [(kind, n, row) for kind in kinds for n, row in enumerate(kinds[kind])]
            for kind, number, row in numbered:
                query, *lines = (line.strip() for line in row.question.strip().split("\n"))
                options = [re.sub(r"^(Option|Sentence|Caption) \w: ", "", line) for line in lines]
                answer = row.answer.strip()
                questions.append(
                    make_question(
                        path,
                        f"{path.stem}_{video}_{kind}_{number}",
                        query,
                        LETTERS[lines.index(answer)] if answer in lines else answer,
                        options or ("yes", "no"),
                        kind=f"{path.stem}: {kind}",
                        dataset="tempcompass",
                        video=video,
                        source=videos.by_id(video),
                    )
                )
    return questions


class _Subject(Entry):
    subject: str = ""


class _Mmvu(Entry):
    id: str
    video: str
    question: str
    choices: dict[str, str]
    answer: str
    metadata: _Subject = _Subject()


def read_mmvu(root: Path, split: str) -> list[Question]:
    path = split_file(root, f"{'validation' if split == 'val' else split}.json")
    videos = Videos(root)
    questions = []
    for row in read_annotations(path, list[_Mmvu]):
        video = row.video.rpartition("/main/")[2]  # it is a URL, and is not fetched
        questions.append(
            make_question(
                path,
                row.id,
                row.question,
                row.answer,
                _in_order(row.choices),
                kind=row.metadata.subject,
                dataset="mmvu",
                video=video,
                source=videos.by_path(video),
            )
        )
    return questions


class _Holmes(Entry):
    video: str = Field(alias="video ID")
    id: str = Field(alias="Question ID")
    kind: str = Field("", alias="Question Type")
    question: str = Field(alias="Question")
    options: dict[str, str] = Field(alias="Options")
    answer: str = Field(alias="Answer")


def read_video_holmes(root: Path, split: str) -> list[Question]:
    name = f"{'test' if split == 'val' else split}_Video-Holmes.json"
    choices = [name, f"Benchmark/{name}"]
    if split == "val":
        choices.append("example_questions")
    place = split_file(root, *choices)
    paths = sorted(place.glob("[!.]*.json")) if place.is_dir() else [place]
    videos = Videos(root)
    return [
        make_question(
            path,
            f"{row.video}_{row.id}",
            row.question,
            row.answer,
            _in_order(row.options),
            kind=row.kind,
            dataset="video-holmes",
            video=row.video,
            source=videos.by_id(row.video),
        )
        for path in paths
        for row in read_annotations(path, list[_Holmes])
    ]


class _Clued(Entry):
    qid: str = ""
    video_uid: str
    question: str
    choices: list[str]
    right_answer: str
    clue_intervals: Spans = Field(default_factory=list)
    sub_category: str = ""


def read_cg_bench(root: Path, split: str) -> list[Question]:
    names = {"val": ("cgbench_mini.json", "cgbench.json"), "test": ("cgbench.json",)}
    path = split_file(root, *names.get(split, (f"cgbench_{split}.json",)))
    videos = Videos(root)
    return [
        make_question(
            path,
            row.qid or str(number),
            row.question,
            row.right_answer,
            row.choices,
            kind=row.sub_category,
            dataset="cg-bench",
            video=row.video_uid,
            source=videos.by_id(row.video_uid),
            segments=tuple(Segment(*span) for span in row.clue_intervals),
        )
        for number, row in enumerate(read_annotations(path, list[_Clued]))
    ]


class _Reasoned(Entry):
    question: str
    options: dict[str, str]
    answer: str
    reasoning_process: dict[str, str] | str | None = None
    reasoning_type: str | None = None


class _Story(Entry):
    video_id: str
    mcq: dict[str, _Reasoned]


def read_vrbench(root: Path, split: str) -> list[Question]:
    name = "eval" if split in ("val", "test") else split
    path = split_file(root, f"VRBench_{name}.jsonl")
    videos = Videos(root)
    return [
        make_question(
            where,
            f"{story.video_id}_{key}",
            row.question,
            row.answer,
            _in_order(row.options),
            kind=row.reasoning_type or "",
            dataset="vrbench",
            video=story.video_id,
            source=videos.by_id(story.video_id),
            segments=_steps(row.reasoning_process),
        )
        for where, story in json_lines(path, _Story)
        for key, row in story.mcq.items()
    ]


def _steps(process: dict[str, str] | str | None) -> tuple[Segment, ...]:
    """Those that end with a time, as in "They explore the ruins. [00:07:44->00:08:28]"."""
    steps = process.values() if isinstance(process, dict) else (process or "").splitlines()
    segments = []
    for step in steps:
        text, _, time = step.rpartition("[")
        span = read_span(time)
        if span:
            segments.append(Segment(*span, text.strip()))
    return tuple(segments)


def _in_order(options: dict[str, str]) -> list[str]:
    """By letter, without the empty ones at the end."""
    texts = [options.get(letter, "") for letter in LETTERS]
    while texts and not texts[-1].strip():
        texts.pop()
    return texts
