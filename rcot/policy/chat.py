"""A model back end: one message of text and images in, one reply out."""

from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

Message = Sequence[str | Image.Image]


class Written(str):
    """A reply's text, with what the back end knows of how it was written."""

    tokens: tuple[int, int] | None = None  # the prompt's, and its own
    image_tokens: int | None = None  # those of the prompt that stood for pictures
    cut_off = False  # by the limit on its length
    schema_refused = False  # so it was written freely, though a form was asked for
    notes: tuple[str, ...] = ()  # how the back end departed from what was asked

    @classmethod
    def of(cls, text: str, tokens: tuple[int, int] | None, cut_off: bool) -> "Written":
        written = cls(text)
        written.tokens = tokens
        written.cut_off = cut_off
        return written


class Chat:
    """A model that answers one message of text and images. A back end needs only `reply`.

    >>> class Agreeable(Chat):
    ...     def reply(self, message, max_new_tokens):
    ...         return "<answer>A</answer>"
    """

    settings: Mapping[str, Any] = {}  # recorded in the trace, so no secrets
    models: Mapping[str, str | None] = {}  # name -> revision
    coordinates: str | None = "thousandths"  # what its family writes; None if that is not known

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

    def fit(self, image: Image.Image, request: dict[str, Any]) -> Image.Image:
        """The image to send where boxes are written in pixels, so that `seen_size` is right."""
        return image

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
