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
from rcot.train.nano.pretrain import RUN, fit, make_codec

FORMS = [(), ("think",), ("think",), ("summary", "think"), ("summary", "think")]
OPENERS = ["", "i see that", "well"]  # so that there is more than one way to think
GAPS, DRILLS = 4, 3  # lessons of each sort for a video
STRESS = 6  # the weight of an option's letter in the loss: it is one token, and hard to learn
HINTED = 0.1  # the share of questions that come with their true spans, captions or both


def pretrain(start: str, folder: Path, settings: QaBase, view: View, seed: int = 0) -> History:
    """Go on from the nano model `start`, with more words, and save it in `folder`."""
    claim(folder / RUN, {"seed": seed, **settings.model_dump(), **view.model_dump()})
    torch.manual_seed(seed)
    model = LocalChat(start, torch.float32).model.cpu()
    known = model.get_input_embeddings().num_embeddings
    model.resize_token_embeddings(len(IDS), mean_resizing=False)
    with torch.no_grad():
        model.get_input_embeddings().weight[known:].normal_(std=0.5)
    processor, probed, codec = make_processor(), ProbedModel(model), make_codec(view)
    probed.soft[[IDS[letter] for letter in "ABCD"]] *= STRESS
    batches = _Batches(processor.image_processor, model.model.visual, codec, settings.scenes, seed)

    def losses(videos: Questions, drills: Questions) -> Losses:
        return {"replies": probed.read(videos)[0], "drills": 0.3 * probed.read(drills)[0]}

    phase = (losses, batches, range(settings.steps))
    return fit(folder, probed, processor, codec, [phase], settings.learning_rate)


@dataclass(frozen=True)
class _Batches(torch.utils.data.Dataset[Any]):
    images: Any
    encoder: Any
    codec: Codec
    scenes: int
    seed: int

    @torch.no_grad()
    def __getitem__(self, step: int) -> tuple[Questions, Questions]:
        rng, images, asked = random.Random(f"answering {self.seed} {step}"), [], []
        for _ in range(self.scenes):
            scene = draw("scene", rng).scene
            questions = [gaps.fill_in(scene, rng) for _ in range(GAPS)]
            video = questions[0].open()
            episode = Episode(video, "", video.sample(self.codec.frames or len(video)))
            images += [self.codec.image(video[frame], "answer") for frame in episode.frames]
            lessons = [_lesson(question, episode, self.codec, rng) for question in questions]
            lessons += _accounts(scene, rng)
            asked.append(rng.sample(lessons, len(lessons)))
        inputs = self.images(images=images, return_tensors="pt")
        features = self.encoder(inputs.pixel_values, grid_thw=inputs.image_grid_thw).pooler_output
        seconds = [[nano.second(video, frame) for frame in episode.frames]] * self.scenes
        drills = [[_drill(rng)] for _ in range(self.scenes * DRILLS)]
        return (
            Questions(pack(seconds, images[0].width // PATCH, asked), features, torch.empty(0)),
            Questions(pack([[]] * len(drills), 0, drills), features[:0], torch.empty(0)),
        )


def _lesson(question: Question, episode: Episode, codec: Codec, rng: random.Random) -> Lesson:
    form, options = rng.choice(FORMS), question.options
    said = options[LETTERS.index(question.answer)] if options else question.answer
    thought = f"{rng.choice(OPENERS)} {captions.evidence(question.segments)} so {said}".strip()
    texts = {"summary": question.summary, "think": thought}
    given = rng.choice([(True, False), (False, True), (True, True)])
    hint = prompts.hint(question.segments, *given) if rng.random() < HINTED else ""
    turn = Ask(description=hint, options=options, type=question.type, sections=form)
    episode = replace(episode, query=question.query)
    answer = Answer(question.answer, tuple((tag, texts[tag]) for tag in form))
    return str(codec.prompt(episode, turn, CANVAS)[-1]), codec.write(answer, episode, CANVAS)


def _accounts(scene: Scene, rng: random.Random) -> list[Lesson]:
    """Of the whole video, and of one look: usually that of a thing in it."""
    true = captions.true_segments(scene)
    look = rng.choice([*map(captions.subject, true), rng.choice(gaps.LOOKS)])
    own = [segment for segment in true if captions.subject(segment) == look]
    return [
        (nano.ACCOUNT, nano.write_account(true)),
        (f"describe the {look}", nano.write_account(own) or "nothing"),
    ]


def _drill(rng: random.Random) -> Lesson:
    """Name an option, and give its letter. Without these it finds the answer and guesses that."""
    lead, count = rng.choice(["", "", "one ", "it "]), rng.randint(2, 4)
    phrases = rng.sample(rng.choice(gaps.CHOICES), count)
    asked = " ".join(f"{a} {lead}{phrase}" for a, phrase in zip(LETTERS, phrases, strict=False))
    n = rng.randrange(count)
    return f"ask {asked} think", f"<think> so {phrases[n]} </think> <answer> {LETTERS[n]} </answer>"
