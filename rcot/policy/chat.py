"""A model back end: one message of text and images in, one reply out."""

from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

Message = Sequence[str | Image.Image]


class Written(str):
    """A reply, with its prompt's and its own `tokens`, and whether the limit has cut it off."""

    tokens: tuple[int, int] | None = None
    cut_off = False

    @classmethod
    def of(cls, text: str, tokens: tuple[int, int] | None, cut_off: bool) -> "Written":
        written = cls(text)
        written.tokens, written.cut_off = tokens, cut_off
        return written


class Chat:
    """A model that answers one message of text and images. A back end needs only `reply`.

    >>> class Agreeable(Chat):
    ...     def reply(self, message, max_new_tokens):
    ...         return "<answer>A</answer>"
    """

    settings: Mapping[str, Any] = {}  # recorded in the trace, so no secrets
    models: Mapping[str, str | None] = {}  # name -> revision
    coordinates = "thousandths"  # what its family was trained to write

    def reply(self, message: Message, max_new_tokens: int) -> str:
        """Raises `PolicyError` if the model cannot answer."""
        raise NotImplementedError

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        """The image's width and height after the model's own resizing."""
        return image.size


class BatchChat(Chat):
    """rcot's own back ends, which also sample, keep to a form, and answer many messages at once.

    The `options` are a codec's `temperature`, `top_p` and `request`, and a `form`.
    """

    def reply(self, message: Message, max_new_tokens: int, **options: Any) -> str:
        (written,) = self.replies([message], max_new_tokens, **options)
        if isinstance(written, Exception):
            raise written
        return written

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> Sequence[str | Exception]:
        """Each message's reply, or why it has none."""
        raise NotImplementedError
