"""Benchmarks whose predictions are replies to questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.pairing import options_text
from rcot.data.question import Question
from rcot.data.replies import REPLIES, Replies, read_replies
from rcot.eval.benchmark import Benchmark, Metrics, Predictor
from rcot.eval.tables import Row, frames_text
from rcot.inference import Answerer, Result, clean_query
from rcot.metrics import answers, segments
from rcot.policy.answers import parse_answer, read_sections, read_segments
from rcot.policy.replies import MalformedReply
from rcot.runtime.errors import InputError, UnusableExample
from rcot.trace import Trace
from rcot.video import Video

TIMED = (*segments.SPAN_FIGURES, "mIoP", "Acc@GQA", *segments.CAPTION_FIGURES)
RULE = "the mean over all questions of each one's accuracy reward; a missing reply scores 0"


@dataclass(frozen=True)
class QuestionBenchmark(Benchmark):
    """A `Benchmark` whose predictions are replies to questions.

    Args:
        read: `read(root, split)` gives `Question`s.
        figures: More metrics, by name. Each is a function of a question and the parsed `Answer`,
            and is 0 where there is no answer.
        name, held_out, weigh, summary, protocols: As for `Benchmark`.

    >>> quiz = QuestionBenchmark("quiz", read_quiz, {"says_a": lambda q, a: a.value == "A"})
    >>> rcot.evaluate(quiz, "data/quiz", "runs/quiz", policy="runs/model")["says_a"]
    """

    headline = "accuracy"
    noun = "questions"
    id_column = "id"
    stored = REPLIES
    groups = ("type", "kind", "dataset")

    def place(self, example: Question) -> Path:
        return Path(example.id)

    def require_data(self, examples: Sequence[Question]) -> None:
        if not any(question.scene or question.source.exists() for question in examples):
            raise InputError(f"none of the split's videos is there, such as {examples[0].source}")

    def predictor(self, examples: Sequence[Question], policy: Any, **options: Any) -> Predictor:
        """`options` are `ask`'s `recipe`, `frames` and `method`."""
        answerer = Answerer(policy, **options)
        about = {"method": None, **answerer.about, "sections": answerer.recipe.sections}
        about |= {"policy": answerer.policy.settings, "models": answerer.policy.models}

        def solve(question: Question, video: Video) -> Result:
            cause = unusable_text(question)
            if cause:
                raise UnusableExample(cause)
            return answerer(video, question.query, question.options, question.type)

        return Predictor(solve, about, [answerer.loop, answerer.policy])

    def open_predictions(
        self, path: Path, examples: Sequence[Question], reply_key: str | None = None
    ) -> Replies:
        replies = read_replies(path, examples, reply_key)
        if not replies:
            raise InputError(f"{path} holds no reply for this split, such as for {examples[0].id}")
        return replies

    def score(self, example: Question, predictions: Mapping[str, str | None]) -> Row:
        """Spans and captions count even where the answer cannot be read."""
        question = example
        reply = predictions.get(question.id)
        row: Row = {key: getattr(question, key) for key in ("id", "video", "query", "kind", "type")}
        row |= {"dataset": question.dataset, "options": options_text(question.options)}
        row |= {"true": question.answer, "answer": None, "accuracy": 0.0, "status": "missing"}
        row |= dict.fromkeys(self.figures, 0.0)
        if reply is not None:
            try:
                answer = parse_answer(reply, question.type, question.options)
            except MalformedReply as error:
                row |= {"status": "unreadable", "error": str(error)}
            else:
                right = answers.accuracy(answer.value, question.answer, question.type)
                row |= {"answer": answer.value, "status": "answered", "accuracy": right}
                row |= {name: float(f(question, answer)) for name, f in self.figures.items()}
        if question.type == "regression":
            numbers = (row["answer"] or "inf", question.answer)
            row["MRA"] = answers.mean_relative_accuracy(*map(float, numbers))
        predicted = read_segments(read_sections(reply or ""))
        true = question.segments
        if true:
            row |= segments.span_scores(predicted, true)
            row["mIoP"] = segments.span_iop(predicted, true)
            row["Acc@GQA"] = row["accuracy"] if row["mIoP"] >= 0.5 else 0.0
        if any(segment.caption for segment in true):
            row |= segments.caption_scores(predicted, true)
        return row | {"spans": len(predicted), "reply": reply}

    def measure(self, example: Question, trace: Trace, masks: Any = None) -> Row:
        row = self.score(example, {example.id: _reply(example, trace)})
        row["damaged"] = frames_text(trace.video.damaged)
        return row | {"error": trace.error} if trace.error else row

    def summarise(self, rows: Sequence[Row]) -> Metrics:
        """Span and caption figures are given only if some reply has a span."""
        if not any(row["spans"] for row in rows):
            rows = [{name: v for name, v in row.items() if name not in TIMED} for row in rows]
        return super().summarise(rows)

    def counts(self, rows: Sequence[Row]) -> Metrics:
        counts = {s: sum(row["status"] == s for row in rows) for s in ("missing", "unreadable")}
        return {**counts, "rule": RULE}


def unusable_text(example: Any) -> str | None:
    """Why `segment` or `ask` would refuse the example's query or an option, if they would."""
    try:
        clean_query(example.query)
        for number, option in enumerate(getattr(example, "options", ()), 1):
            if option:  # a dataset may leave a letter unused
                clean_query(option, f"option {number}")
    except InputError as error:
        return f"{example.video}, id {example.id}: {error}"
    return None


def _reply(question: Question, trace: Trace) -> str | None:
    """The text that holds the run's answer. None if the model was never reached."""
    last = None
    if trace.calls and trace.calls[-1].reply:
        last = trace.calls[-1].reply
    try:
        read = parse_answer(last or "", question.type, question.options)
    except MalformedReply:
        read = None
    answer = trace.answer
    if not answer:
        return None if read else last  # a reply that was cut off may only seem to have an answer
    if read and (read.value, read.segments) == (answer.value, answer.segments):
        return last
    # A loop may decide otherwise than its last call did, as by a vote.
    sections = (*answer.sections, ("answer", answer.value))
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in sections)
