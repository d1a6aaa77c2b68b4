"""More pretraining, which readies the nano model for questions as instruction tuning would.

It learns to give an account of a video or of one thing in it, and to fill a gap in a caption: at
once, after a <think>, or after a <summary> and a <think>. The world's questions are left to the
recipes, as are VideoRFT's five steps and Video-Thinker's traces.
"""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from rcot.data.question import Question
from rcot.data.shapes import captions, gaps
from rcot.data.shapes.questions import draw
from rcot.data.shapes.scene import Scene
from rcot.policy import nano, prompts
from rcot.policy.base import Ask, Episode
from rcot.policy.codec import PATCH, Codec
from rcot.policy.local import LocalChat
from rcot.runtime.config import QaBase, View
from rcot.runtime.io import claim
from rcot.trace import LETTERS, Answer
from rcot.train.history import History
from rcot.train.nano.batches import Questions, pack
from rcot.train.nano.lessons import CANVAS, Lesson
from rcot.train.nano.losses import Losses, ProbedModel
from rcot.train.nano.model import IDS, make_processor
from rcot.train.nano.pretrain import RUN, Phase, fit, make_codec

# The sections before a reply's <answer>. A form that is listed twice is drawn twice as often.
FORMS = [(), ("think",), ("think",), ("summary", "think"), ("summary", "think")]
OPENERS = ["", "i see that", "well"]  # so that there is more than one way to think
GAPS = 4  # fill-in-the-gap questions for each video
DRILLS = 3  # lessons for each video that only match an option to its letter
LETTER_WEIGHT = 6  # of an option's letter in the loss: it is one token, and hard to learn
HINTED = 0.1  # the share of questions that come with their true spans, captions or both


def pretrain(start: str, folder: Path, settings: QaBase, view: View, seed: int = 0) -> History:
    """Give a nano model the words for questions, train it further, and return the curves.

    Args:
        start: The folder of a pretrained nano model.
        folder: Where the new model is saved. A stopped run resumes there.
        settings: The `qa.base` section of params.yaml.
        view: How many frames the model is shown, and how large.
        seed: Decides the new words' embeddings and every batch.

    >>> history = pretrain("runs/base", Path("runs/qa_base"), params.qa.base, params.qa.view)
    """
    claim(folder / RUN, {"seed": seed, **settings.model_dump(), **view.model_dump()})
    torch.manual_seed(seed)
    model = LocalChat(start, torch.float32).model.cpu()
    _add_new_words(model)

    processor = make_processor()
    codec = make_codec(view)
    probed = ProbedModel(model)
    letter_ids = [IDS[letter] for letter in "ABCD"]
    probed.soft_targets[letter_ids] *= LETTER_WEIGHT
    batches = _Batches(processor.image_processor, model.model.visual, codec, settings.scenes, seed)

    def losses(videos: Questions, drills: Questions) -> Losses:
        reply_loss, _ = probed.read(videos)
        drill_loss, _ = probed.read(drills)
        return {"replies": reply_loss, "drills": 0.3 * drill_loss}

    phase = Phase(losses, batches, range(settings.steps))
    return fit(folder, probed, processor, codec, [phase], settings.learning_rate)


def _add_new_words(model: Any) -> None:
    """Give a random embedding to each word of the vocabulary that the checkpoint lacks."""
    old_count = model.get_input_embeddings().num_embeddings
    model.resize_token_embeddings(len(IDS), mean_resizing=False)
    with torch.no_grad():
        model.get_input_embeddings().weight[old_count:].normal_(std=0.5)


@dataclass(frozen=True)
class _Batches(torch.utils.data.Dataset[Any]):
    """For each step, lessons about new videos, and drills, which have no video."""

    image_processor: Any
    encoder: Any
    codec: Codec
    scenes: int
    seed: int

    def __getitem__(self, step: int) -> tuple[Questions, Questions]:
        rng = random.Random(f"answering {self.seed} {step}")
        videos = self._videos(rng)
        rows = [[_drill(rng)] for _ in range(self.scenes * DRILLS)]
        text = pack(numbers=[[] for _ in rows], cells=0, asked=rows)
        drills = Questions(text, features=videos.features[:0], classes=torch.empty(0))
        return videos, drills

    @torch.no_grad()
    def _videos(self, rng: random.Random) -> Questions:
        images = []
        seconds = []
        asked = []
        for _ in range(self.scenes):
            scene = draw("scene", rng).scene
            questions = [gaps.fill_in(scene, rng) for _ in range(GAPS)]
            video = questions[0].open()
            episode = Episode(video, "", video.sample(self.codec.frames or len(video)))
            images += [self.codec.image(video[frame], "answer") for frame in episode.frames]
            seconds.append([nano.second(video, frame) for frame in episode.frames])
            lessons = [_lesson(question, episode, self.codec, rng) for question in questions]
            lessons += _accounts(scene, rng)
            asked.append(rng.sample(lessons, len(lessons)))

        inputs = self.image_processor(images=images, return_tensors="pt")
        features = self.encoder(inputs.pixel_values, grid_thw=inputs.image_grid_thw).pooler_output
        cells = images[0].width // PATCH
        return Questions(pack(seconds, cells, asked), features, classes=torch.empty(0))


def _lesson(question: Question, episode: Episode, codec: Codec, rng: random.Random) -> Lesson:
    """The question and its right reply, in a random form, and sometimes with a hint."""
    form = rng.choice(FORMS)
    if question.options:
        answer_text = question.options[LETTERS.index(question.answer)]
    else:
        answer_text = question.answer
    opener = rng.choice(OPENERS)
    thought = f"{opener} {captions.evidence(question.segments)} so {answer_text}".strip()
    texts = {"summary": question.summary, "think": thought}
    answer = Answer(question.answer, tuple((tag, texts[tag]) for tag in form))

    with_spans, with_captions = rng.choice([(True, False), (False, True), (True, True)])
    hint = ""
    if rng.random() < HINTED:
        hint = prompts.hint(question.segments, with_spans, with_captions)

    turn = Ask(description=hint, options=question.options, type=question.type, sections=form)
    episode = replace(episode, query=question.query)
    text_after_frames = codec.prompt(episode, turn, CANVAS)[-1]
    return str(text_after_frames), codec.write(answer, episode, CANVAS)


def _accounts(scene: Scene, rng: random.Random) -> list[Lesson]:
    """Describe the whole video; and describe one look, such as "red square", usually one in it."""
    segments = captions.true_segments(scene)
    looks = [captions.subject(segment) for segment in segments]
    looks.append(rng.choice(gaps.LOOKS))  # which the video may lack
    look = rng.choice(looks)
    about_look = [segment for segment in segments if captions.subject(segment) == look]
    return [
        (nano.ACCOUNT, nano.write_account(segments)),
        (f"describe the {look}", nano.write_account(about_look) if about_look else "nothing"),
    ]


def _drill(rng: random.Random) -> Lesson:
    """Name an option, and then give its letter.

    Without these drills, the model finds the right answer and then guesses its letter.
    """
    prefix = rng.choice(["", "", "one ", "it "])
    count = rng.randint(2, 4)
    phrases = rng.sample(rng.choice(gaps.CHOICES), count)
    options = [f"{LETTERS[index]} {prefix}{phrase}" for index, phrase in enumerate(phrases)]
    chosen = rng.randrange(count)
    question = f"ask {' '.join(options)} think"
    reply = f"<think> so {phrases[chosen]} </think> <answer> {LETTERS[chosen]} </answer>"
    return question, reply
