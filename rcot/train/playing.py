"""Running episodes for training: inference's own loop and policy, with every reply sampled."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

from PIL import Image
from transformers import GenerationConfig

from rcot.loop import Loop, Run, run_loop
from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.batching import Batcher, digest
from rcot.policy.chat import BatchChat, Message, Written
from rcot.policy.codec import Codec
from rcot.policy.form import Form
from rcot.policy.tool import Tool
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.errors import InputError, UnusableExample
from rcot.tracking import load_tracker
from rcot.train.episodes import EncodedMessage, Episodes, FinishedEpisode, SampledReply
from rcot.train.passes import Passes
from rcot.train.task import Attempt, Task


def play(
    passes: Passes,
    model: Any,
    config: GenerationConfig,
    tasks: Sequence[Task],
    loop: Loop,
    episodes: Episodes,
) -> list[FinishedEpisode]:
    """One episode for each task. They run side by side, so their questions share batches.

    Args:
        passes: How the replies are sampled.
        model: The one that samples them.
        config: The temperature, the most tokens in a reply, and so on.
        tasks: The examples. One that is there several times makes a group, which shares its video.
        loop: What each episode runs.
        episodes: Gives the loop its `max_rounds` and its tracker.
    """
    chat = _SamplingChat(passes, model, config)
    # A reply that a grammar had steered would not be a sample of the model, as GRPO needs.
    changes = {"constrain": "never", "max_new_tokens": config.max_new_tokens}
    codec = passes.student.policy.codec.model_copy(update=changes)
    images: dict[object, Image.Image] = {}
    tracker = None
    if episodes.tracker:
        tracker = load_tracker(episodes.tracker.model, episodes.tracker.quality)

    def play_one(task: Task, opened: Episode) -> FinishedEpisode:
        policy = _RecordingPolicy(chat, codec, images)
        episode = Episode(opened.video, opened.query, opened.frames)
        question = task.turn if isinstance(task.turn, Ask) else None
        run = Run(policy, episode, episodes.max_rounds, question=question, tracker=tracker)
        where = f"{episode.query!r} on {episode.video.path}"
        try:
            trace, masks = run_loop(loop, run, {"recipe": codec.recipe} if question else {})
        except UnusableExample as error:
            raise InputError(f"{where}: {error}") from error
        if not policy.replies:
            cause = trace.error or "the loop asked the model nothing"
            raise InputError(f"{where}: there is no reply to train on: {cause}")
        attempts = [make(task.example) for make in policy.attempts]
        return FinishedEpisode(
            task.example, trace, episode.video, policy.replies, attempts, episodes.tracker, masks
        )

    opened = {}
    for task in tasks:
        if id(task) not in opened:
            opened[id(task)] = task.episode()
    jobs = [partial(play_one, task, opened[id(task)]) for task in tasks]
    return Batcher(len(jobs), resamples=True).run(jobs)


class _Sampled(Written):
    """A reply's text, with its prompt and its token ids."""

    reply: SampledReply


class _SamplingChat(BatchChat):
    """The model in training, as a policy's back end."""

    def __init__(self, passes: Passes, model: Any, config: GenerationConfig) -> None:
        self.passes = passes
        self.model = model
        self.config = config
        self.local = passes.student.chat
        self.settings = self.local.settings
        self.models = self.local.models
        self.coordinates = self.local.coordinates
        self._encoded: dict[bytes, EncodedMessage] = {}

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        return self.local.seen_size(image)

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **_: Any
    ) -> Sequence[str | Exception]:
        """They are sampled as GRPO's settings say, whatever a codec asks for."""
        prompts = {}
        written: dict[int, str | Exception] = {}
        for number, message in enumerate(messages):
            try:
                prompts[number] = self._encode(message)
            except UnusableExample as error:  # it is raised in the episode that asked
                written[number] = error
        if prompts:
            config = copy.deepcopy(self.config)
            config.max_new_tokens = max_new_tokens
            sampled = self.passes.sample(self.model, list(prompts.values()), config)
            for (number, prompt), ids in zip(prompts.items(), sampled, strict=True):
                written[number] = self._written(SampledReply(prompt, tuple(ids)))
        return [written[number] for number in range(len(messages))]

    def _encode(self, message: Message) -> EncodedMessage:
        """Equal messages get the same object, by which the passes know that they can share work."""
        key = digest(message)
        if key not in self._encoded:
            inputs = self.local.encode(message)
            (image_tokens,) = self.local.image_tokens(inputs)
            self._encoded[key] = EncodedMessage(message, inputs, image_tokens)
        return self._encoded[key]

    def _written(self, reply: SampledReply) -> _Sampled:
        written = _Sampled(self.local.decode(reply.ids))
        written.reply = reply
        written.tokens = (reply.prompt.length, len(reply.ids))
        written.image_tokens = reply.prompt.image_tokens
        written.cut_off = reply.ids[-1] not in self.local.end_tokens
        return written


class _RecordingPolicy(VLMPolicy):
    """One episode's policy. It keeps each reply, and how it was read. It never has the truth.

    The episodes share `images`, so that a group reads and resizes each frame once.
    """

    def __init__(
        self, chat: _SamplingChat, codec: Codec, images: dict[object, Image.Image]
    ) -> None:
        super().__init__(chat, codec=codec)
        self.images = images
        self.replies: list[SampledReply] = []
        self.attempts: list[partial[Attempt]] = []  # each lacks its truth

    def say(self, message: Message, limit: int | None = None, form: Form | None = None) -> Written:
        written = super().say(message, limit, form)
        assert isinstance(written, _Sampled)
        self.replies.append(written.reply)
        return written

    def _image(self, episode: Episode, turn: Turn, part: int | Image.Image) -> Image.Image:
        if isinstance(turn, Tool):  # whose pictures may differ each time
            return super()._image(episode, turn, part)
        key = (episode.video, turn.step, part)
        if key not in self.images:
            self.images[key] = super()._image(episode, turn, part)
        return self.images[key]

    def _parse(self, reply: Written, episode: Episode, turn: Turn, canvas: Any) -> Any:
        answer = None  # if the reply cannot be read
        try:
            answer = super()._parse(reply, episode, turn, canvas)
            return answer
        finally:
            attempt = partial(
                Attempt,
                reply=str(reply),
                answer=answer,
                sections=turn.tags(self.codec.reasoning),
                turn=turn,
                frames=episode.frames,
            )
            self.attempts.append(attempt)
