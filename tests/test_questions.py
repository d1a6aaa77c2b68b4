"""Asking, the readers, evaluation and scoring."""

import csv
import json
import random
import shutil
from collections import Counter

import pytest
from benchmarks import read_dataset
from scripted import scripted

import rcot
from rcot.cli import main
from rcot.data.shapes import captions
from rcot.data.shapes.questions import draw, write_questions
from rcot.data.text import text_encoding
from rcot.data.vqa.captioned import read_captioned
from rcot.eval.registry import BENCHMARKS
from rcot.trace import Segment
from rcot.widgets import Viewer

TIMED = "<time>0.25-0.5</time><caption><i>bars</i></caption><think>so</think><answer>B</answer>"


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.suffix == ".jsonl"
    path.write_text("\n".join(map(json.dumps, value if lines else [value])), encoding="utf-8")
    return path


def test_an_answer_with_its_trace(video, tmp_path):
    policy = scripted("Hard to say.", TIMED)
    result = rcot.ask(
        video, "What?", ["A. cats", "B. bars"], policy=policy, recipe="video_thinker", frames=4
    )
    assert (result.answer, result.trace.summary()) == ("B", "answered: B. bars")
    first, second = result.trace.calls
    assert "At 0.1 s:[frame 3]" in first.prompt and "A. cats\nB. bars\n" in first.prompt
    assert "<caption>" in first.prompt and first.error in second.prompt and len(first.frames) == 4
    result.save(tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"trace.json", "trace.html"}
    assert rcot.Trace.load(tmp_path / "trace.json").answer.segments == (
        Segment(0.25, 0.5, "<i>bars</i>"),
    )
    failed = rcot.ask(video, "How many?", type="numerical", policy=scripted(*["lots"] * 3))
    assert (failed.answer, failed.trace.outcome) == (None, "failed")


def test_the_command(video, server, tmp_path, capsys):
    command = ["ask", str(video.path), "What?", "--policy", server.url]
    server.replies += ["<think>I see\x1b[0m bars</think><answer>Bars</answer>", "", "", ""]
    assert main(command) == 0
    assert capsys.readouterr().out == "think: I see [0m bars\nanswered: Bars\n"
    assert main([*command, "--out", str(tmp_path)]) == 1 and (tmp_path / "trace.html").exists()
    for more, cause in (
        (["--option", "x"], "2 to 26"),
        (["--option", "x", "--option", " "], "option 2 is empty"),
        (["--recipe", "mine"], "unknown recipe"),
        (["--policy", "tracks"], "only a VLM"),
        (["--frames", "0"], "1 or more"),
    ):
        assert main([*command, *more]) == 2 and cause in capsys.readouterr().err


@pytest.mark.slow
def test_clicking_a_time_plays_it(video, tmp_path, browser):
    rcot.ask(video, "What?", ["x", "y"], policy=scripted(TIMED)).save(tmp_path)
    page = browser.new_page()
    page.clock.install()
    page.goto((tmp_path / "trace.html").as_uri())
    page.clock.pause_at("2100-01-01")
    first, last = int(0.25 * video.fps), -int(-0.5 * video.fps // 1) - 1
    page.locator(".span").click()
    assert page.locator(".readout").inner_text() == f"frame {first}"
    page.clock.run_for(5000)
    assert page.locator(".readout").inner_text() == f"frame {last}"
    assert page.locator(".play").inner_text() == "Play" and not page.locator(".said i").count()


def test_a_time_plays_at_the_rate_at_which_the_model_saw_a_folder_of_frames(tmp_path):
    write_questions(tmp_path, {"test": 1}, seed=0)
    question = BENCHMARKS["shapes-qa"].examples(tmp_path, "test")[0]
    policy = scripted(TIMED.replace("0.25-0.5", "1-4"))
    trace = rcot.ask(question.open(), "What?", ["x", "y"], policy=policy).trace
    assert 'data-first="2" data-last="7"' in Viewer(trace).page  # two frames a second


def test_the_world_s_answers_are_those_of_its_log(tmp_path):
    kinds = Counter()
    for seed in range(60):
        record = draw("v", random.Random(seed))
        scene = record.scene
        for q in record.questions(tmp_path):
            kinds[q.kind] += 1
            said = q.options[ord(q.answer) - 65] if q.options else int(q.answer)
            event = next((e for e in scene.events if scene.name(e.thing) in q.query), None)
            if q.kind == "count":
                assert said == len(scene.things) - 2
            elif q.kind == "order":
                assert said == f"one {min(scene.events, key=lambda e: e.first).action}"
            elif q.kind == "duration":
                look = q.query.split()[-1]
                assert 2 * said == sum(look in scene.look(n, f) for n in (0, 1) for f in range(12))
            elif q.kind == "direction":
                path, axis = scene.things[event.thing].path, said in ("up", "down")
                step = path[event.first][axis] - path[event.first - 2][axis]
                assert step * (1 if said in ("right", "down") else -1) > 0
            else:
                causes = {"hits": scene.name(0), "hides": "it hides", "enters": "it leaves"}
                assert said == causes[event.action]
            assert not captions.hallucinates(f"{q.summary} {captions.evidence(q.segments)}", scene)
    assert min(kinds[kind] for kind in ("count", "order", "duration", "direction", "cause")) > 20


def test_hallucinations_are_found():
    scene = draw("v", random.Random(0)).scene
    cast, event, _ = captions.true_segments(scene)
    late = Segment(event.start + 1, event.end, event.caption)
    wrong = [captions.evidence([late]), f"there are 9 {scene.name(0)}s"]
    wrong += [f"I see a {scene.things[0].colour} {shape}." for shape in ("circle", "square")
              if shape != scene.things[0].shape]  # fmt: skip
    assert all(captions.hallucinates(text, scene) for text in wrong)
    assert not captions.hallucinates(cast.caption, scene)


OPTIONS = {"A": "cats", "B": "bars"}
LAYOUTS = {
    "video-r1": {
        "eval_x.json": [
            {"problem_id": 0, "problem": "Q", "problem_type": "multiple choice",
             "options": ["A. cats", "B. bars"], "solution": "<answer>B</answer>",
             "path": "/home/someone/data/videos/v.mp4"}
        ]
    },
    "tempcompass": {
        "multi-choice.json": {},
        "yes_no.json": {},
        "caption_matching.json": {
            "v": {"action": [{"question": "Q\nOption 1: cats\nOption 2: bars",
                              "answer": "Option 2: bars"}]}
        },
    },
    "mmvu": {
        "validation.json": [
            {"id": "v0", "video": "https://x.example/resolve/main/videos/v.mp4", "question": "Q",
             "choices": OPTIONS | {"C": ""}, "answer": "B"}
        ]
    },
    "video-holmes": {
        "test_Video-Holmes.json": [
            {"video ID": "v", "Question ID": 1, "Question": "Q", "Options": OPTIONS, "Answer": "B"}
        ]
    },
    "cg-bench": {
        "cgbench_mini.json": [
            {"qid": 7, "video_uid": "v", "question": "Q", "choices": ["cats", "bars"],
             "right_answer": "B", "clue_intervals": [[1, 2]]}
        ]
    },
    "vrbench": {
        "VRBench_eval.jsonl": [
            {"video_id": "v", "mcq": {"qa1": {"question": "Q", "options": OPTIONS, "answer": "B",
             "reasoning_process": {"1": "Bars. [00:00:01->00:00:02]", "2": "So."}}}}
        ]
    },
    "custom-qa": {
        "val.jsonl": [{"video": "v", "question": "Q", "options": "cats|bars", "answer": "bars"}]
    },
}  # fmt: skip


@pytest.mark.parametrize("dataset", LAYOUTS)
def test_each_layout(dataset, tmp_path):
    for name, value in (LAYOUTS[dataset] | {"videos/v.mp4": ""}).items():
        write(tmp_path / name, value)
    (q,) = read_dataset(dataset, tmp_path, "val")
    assert (q.query, q.options, q.answer) == ("Q", ("cats", "bars"), "B") and q.source.exists()
    assert [(s.start, s.end) for s in q.segments] == [(1, 2)] * (dataset in ("cg-bench", "vrbench"))


def test_nextgqa_and_the_captioned_sources(tmp_path):
    rows = "video_id,question,answer,qid,type,a0,a1,a2,a3,a4\n9,why,c,1,CW,c,d,a,b,e\n"
    (tmp_path / "val.csv").write_text(rows)
    write(tmp_path / "gsub_val.json", {"9": {"location": {"1": [[1, 2], [4, 5]]}}})
    (q,) = read_dataset("nextgqa", tmp_path, "val")
    assert (q.id, q.answer, len(q.segments)) == ("9_1", "A", 2)  # the text c, not the letter
    write(tmp_path / "train.json", {"v_a": {"timestamps": [[0, 2]], "sentences": [" It runs."]}})
    steps = [{"segment": [0, 2], "sentence": "It runs."}]
    book = {name: {"subset": name, "annotations": steps} for name in ("training", "validation")}
    write(tmp_path / "youcookii_annotations_trainval.json", {"database": book})
    for dataset in ("activitynet", "youcook2"):
        (clip,) = read_captioned(dataset, tmp_path, "train")
        assert clip.segments == (Segment(0, 2, "It runs."),)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_people_save_it(tmp_path, encoding):
    rows = ["Video;Question;Answer;A;B;Options;Spans", "v;Café?;b;x;y;;1-2|3-4", ";;;;;;"]
    rows += ["v;How many?;3;;;;", "v;Which?;y;;;x | y;"]
    (tmp_path / "val.csv").write_bytes("\r\n".join(rows).encode(encoding))
    with text_encoding("cp1252" if encoding == "cp1252" else None):
        first, second, third = read_dataset("custom-qa", tmp_path, "val")
    assert (first.query, first.answer, len(first.segments)) == ("Café?", "B", 2)
    assert (second.type, third.options, third.answer) == ("numerical", ("x", "y"), "B")


@pytest.mark.parametrize("name", ["val.CSV", "Val.csv"])
def test_a_file_named_in_another_letter_case_is_found(tmp_path, name):
    (tmp_path / name).write_text("video,question,answer\nv,Who?,x\n")
    assert read_dataset("custom-qa", tmp_path, "val")[0].query == "Who?"


@pytest.mark.parametrize(
    ("question", "encoding"),
    [("Кто 跑?", "utf-8"), ("Кто 跑?", "utf-16"), ("Où est l’œuf?", "cp1252"), ("é", "cp1252")],
)
def test_encodings(tmp_path, question, encoding):
    (tmp_path / "val.csv").write_text(f"video,question,answer\nv,{question},x\n", encoding)
    with text_encoding("cp1252" if encoding == "cp1252" else None):
        assert read_dataset("custom-qa", tmp_path, "val")[0].query == question


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        ("1,250", "1250"),
        ("12,5", "12.5"),
        ("1.250,5", "1250.5"),
        ("1 250", "1250"),
        ("1E+03", "1000"),
    ],
)
def test_a_number_as_a_spreadsheet_shows_it(tmp_path, cell, answer):
    (tmp_path / "val.csv").write_text(f'video,question,answer\nv,How heavy?,"{cell}"\n')
    (question,) = read_dataset("custom-qa", tmp_path, "val")
    assert (question.type, question.answer) == ("numerical", answer)


@pytest.mark.parametrize("cell", ["['a b', \"c's\"]", "['a b' \"c's\"]", '["a b", "c\\u0027s"]'])
def test_options_and_ids_as_pandas_writes_them(tmp_path, cell):
    quoted = cell.replace('"', '""')
    (tmp_path / "val.csv").write_text(f'video,question,options,answer\nv,Which?,"{quoted}",B\n')
    (tmp_path / "replies.csv").write_text("id,reply\n0.0,c's\n")
    assert (
        rcot.score("custom-qa", tmp_path, tmp_path / "replies.csv", tmp_path / "out")["accuracy"]
        == 1
    )


@pytest.mark.parametrize(
    ("row", "cause"), [(";1,250", "could be 1250 or 1.250"), ("[" * 5000 + ";A", "is no list")]
)
def test_a_cell_that_cannot_be_read_for_certain(tmp_path, row, cause):
    (tmp_path / "val.csv").write_text(f"video;question;options;answer\nv;Which?;{row}\n")
    with pytest.raises(rcot.InputError, match=f"line 2: .*{cause}"):
        read_dataset("custom-qa", tmp_path, "val")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"answer": "z", "options": ["x", "y"]}, "not one of its options"),
        ({"answer": "x", "type": "essay"}, "the type 'essay'"),
        ({"answer": "x", "type": "regression"}, "not a number"),
        ({"answer": "x", "id": "../x"}, "cannot be the name"),
        ({}, "answer"),
    ],
)
def test_a_bad_question_is_named(tmp_path, row, cause):
    write(tmp_path / "val.jsonl", [{"video": "v", "question": "Q", **row}])
    with pytest.raises(rcot.InputError, match=f"val.jsonl, line 1.*{cause}"):
        read_dataset("custom-qa", tmp_path, "val")


@pytest.mark.parametrize(
    ("dataset", "split", "count"),
    [("nextgqa", "val", 3358), ("tempcompass", "val", 5536), ("mmvu", "val", 1000),
     ("video-holmes", "val", None), ("video-r1", "vsibench", 4)],
)  # fmt: skip
def test_real_files_score_their_own_answers(real_data, tmp_path, dataset, split, count):
    questions = read_dataset(dataset, root := real_data / "qa" / dataset, split)
    replies = write(tmp_path / "replies.json", {q.id: q.answer for q in questions})
    metrics = rcot.score(dataset, root, replies, tmp_path / "out", split=split)
    assert (metrics["accuracy"], metrics["count"]) == (1, count or len(questions))


@pytest.fixture
def quiz(video, tmp_path):
    rows = [{"answer": "y", "options": ["x", "y"], "spans": [[0.25, 0.75, "bars"]]}]
    rows += [{"answer": 10, "type": "regression"}, {"answer": "=x", "video": "cut.mp4"}]
    write(tmp_path / "quiz/val.jsonl", [{"video": "v.mp4", "question": "=Q"} | row for row in rows])
    shutil.copy(video.path, tmp_path / "quiz/v.mp4")
    (tmp_path / "quiz/cut.mp4").write_bytes(b"cut off")
    return tmp_path / "quiz"


def test_an_evaluation_resumes_and_can_be_scored_again(quiz, server, tmp_path, capsys):
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        rcot.evaluate("custom-qa", quiz, out, policy=scripted(TIMED, KeyboardInterrupt()))
    metrics = rcot.evaluate("custom-qa", quiz, out, policy=scripted("About 8."))
    assert (metrics["accuracy"], metrics["mIoU"]) == pytest.approx(((1 + 0.8) / 3, 0.5))
    assert (metrics["missing"], metrics["types"]["regression"]["MRA"]) == (1, 0.6)
    assert [own["count"] for own in metrics["types"].values()] == [1] * 3 and metrics["rule"]
    rows = list(csv.DictReader((out / "questions.csv").open(encoding="utf-8-sig")))
    assert "cut.mp4" in rows[2]["error"] and rows[0]["query"] == "'=Q"
    assert rcot.score("custom-qa", quiz, out, tmp_path / "again")["types"] == metrics["types"]
    with pytest.raises(rcot.InputError, match="other frames"):
        rcot.evaluate("custom-qa", quiz, out, policy=scripted(), frames=2)
    assert main(["view", str(out / "traces/0.json"), "--out", str(tmp_path / "page.html")]) == 0
    assert main(["check", "custom-qa", str(quiz)]) == 1 and "cut.mp4" in capsys.readouterr().out

    command = [
        "eval",
        "custom-qa",
        str(quiz),
        "--out",
        str(tmp_path / "one"),
        "--policy",
        server.url,
    ]
    server.replies.append("A")
    assert main([*command, "--limit", "1"]) == 0 and main([*command, "--anchors", "2"]) == 2
    both = rcot.compare([out, tmp_path / "one"], tmp_path / "both")
    assert (both["worse"], both["only_first"], both["figure"]) == (1, 2, "accuracy")


def test_anyone_s_replies(quiz, tmp_path):
    (tmp_path / "a.csv").write_text('ID,Prediction\n0,"The answer is (B)."\n1,no idea\n2,\n')
    results = {
        "results": [{"problem_id": 0, "output": "y"}, {"problem_id": 1, "output": "no idea"}]
    }
    for path in (tmp_path / "a.csv", write(tmp_path / "a.json", results)):
        metrics = rcot.score("custom-qa", quiz, path, tmp_path / path.suffix[1:])
        assert (metrics["accuracy"], metrics["missing"] + metrics["unreadable"]) == (1 / 3, 2)
    for rows, cause in (
        ([{"id": "other", "reply": "A"}], "no reply for this split"),
        ([{"id": 0, "reply": "A"}, {"id": 0, "reply": "B"}], "line 2: a second"),
        ([{"id": 0}], "needs an id and a reply"),
    ):
        with pytest.raises(rcot.InputError, match=cause):
            rcot.score("custom-qa", quiz, write(tmp_path / "b.jsonl", rows), tmp_path / "out")


def test_unanswered_questions_count_in_a_comparison(tmp_path):
    (tmp_path / "val.csv").write_text("video,question,answer\na,How many?,1\nb,How many?,2\n")
    for name, replies in {"all": {0: "1", 1: "2"}, "half": {0: "1"}}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(replies))
        rcot.score("custom-qa", tmp_path, tmp_path / f"{name}.json", tmp_path / name)
    both = rcot.compare([tmp_path / "all", tmp_path / "half"], tmp_path / "both")
    assert (both["count"], both["gain"], both["figure"]) == (2, -0.5, "accuracy")


def test_a_cut_off_trace_or_a_corrected_video_is_answered_again(tmp_path):
    from clips import numbered, save_frames

    def evaluate(video, *replies):
        (tmp_path / "val.csv").write_text(f"video,question,answer\n{video},How many?,2\n")
        return rcot.evaluate("custom-qa", tmp_path, tmp_path / "out", policy=scripted(*replies))

    for number, name in enumerate(("wrong", "right")):
        save_frames(tmp_path / name, [numbered(number)])
    assert evaluate("wrong", "1")["accuracy"] == evaluate("wrong")["accuracy"] == 0
    assert evaluate("right", "2")["accuracy"] == 1
    trace = tmp_path / "out/traces/0.json"
    trace.write_bytes(trace.read_bytes()[:50])
    assert evaluate("right", "3")["accuracy"] == 0


def test_a_question_in_a_dataset_has_the_limit_of_ask(video, server, tmp_path):
    row = {"video": str(video.path), "question": "why " * 600, "answer": "x"}
    (tmp_path / "val.jsonl").write_text(json.dumps(row))
    assert rcot.evaluate("custom-qa", tmp_path, tmp_path / "out", policy=server.url)["missing"] == 1
    assert (
        not server.requests and "2399 characters" in rcot.check("custom-qa", tmp_path).problems[0]
    )
