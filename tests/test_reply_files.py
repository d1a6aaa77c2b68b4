"""Which field of someone's results is the model's reply, and which question it answers."""

import json

import pytest

import rcot

NAN = float("nan")


@pytest.fixture
def score(tmp_path):
    rows = [f"a.mp4,What falls {when}?,a cup|a crate,B" for when in ("first", "next", "last")]
    (tmp_path / "val.csv").write_text("\n".join(["video,question,options,answer", *rows]))

    def score(rows, **options):
        lines = [json.dumps({"id": id_} | row) for id_, row in enumerate(rows)]
        (path := tmp_path / "results.jsonl").write_text("\n".join(lines))
        metrics = rcot.score("custom-qa", tmp_path, path, tmp_path / "out", **options)
        return round(3 * metrics["accuracy"]), metrics["missing"]

    return score


@pytest.mark.parametrize("truth", ["answer", "Answer", "output"])
@pytest.mark.parametrize("crash", [{}, {"error": "no memory"}, {"pred": None}, {"pred": NAN}])
def test_a_crash_is_not_scored_on_the_true_answer(score, truth, crash):
    assert score([{truth: "B"} | crash, {truth: "B", "pred": "A"}, {truth: "B", "pred": "B"}]) == (
        1,
        1,
    )


@pytest.mark.parametrize("other", [{"error": "no memory"}, {"model_says": "A"}, {"video": "a.mp4"}])
def test_an_answer_that_may_be_the_true_one_stops_it(score, other):
    with pytest.raises(rcot.InputError, match=r"results\.jsonl: `answer` may be.*--reply-key"):
        score([{"answer": "B"} | other] * 3)


def test_the_reply_s_field_can_be_named(score):
    rows = [{"answer": "B", "Model_says": "A"}, {"answer": "B"}]
    assert score(rows, reply_key="model_says") == (0, 2)
    with pytest.raises(rcot.InputError, match="no field said; its fields are answer, id, model_"):
        score(rows, reply_key="said")


@pytest.mark.parametrize("other", [{}, {"gt": "B"}])
def test_an_answer_that_can_only_be_the_model_s(score, other):
    assert score([{"answer": "B"} | other, {"answer": "A"} | other]) == (1, 1)


def test_a_whole_reply_is_preferred_to_the_answer_taken_from_it(score, tmp_path):
    score([{"output": "<think>it tips</think><answer> B </answer>", "prediction": "B"}])
    assert "it tips" in (tmp_path / "out/questions.csv").read_text("utf-8")


def test_a_reply_that_gives_its_question_goes_to_that(score, tmp_path):
    rows = [
        {"question": "what falls LAST", "pred": "B"},
        {"question": "A question that was deleted?", "pred": "B"},
    ]
    assert score(rows) == (1, 2)
    assert json.loads((tmp_path / "out/metrics.json").read_text())["unknown_ids"] == 1
    assert "answered" in (tmp_path / "out/questions.csv").read_text("utf-8").splitlines()[3]
    assert score([{"question": "Watch. What falls first? A. a cup", "pred": "B"}]) == (1, 2)


def test_one_id_written_in_two_ways_has_one_reply(score):
    with pytest.raises(rcot.InputError, match="line 2: a second, different reply for 1"):
        score([{"id": "1", "pred": "A"}, {"id": "1.0", "pred": "B"}])
