"""A VLM behind an OpenAI-compatible URL, such as vLLM, llama.cpp or `transformers serve`."""

import base64
import io
import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

import openai
from PIL import Image

from rcot.policy.vlm import Chat, CutOff, Message
from rcot.runtime.errors import InputError, PolicyError, first_line

RETRIES = 2  # after a time-out, a lost connection, 429 or 5xx, with the client's back-off
CONNECT_TIMEOUT = 10.0


class ServedChat(Chat):
    """`spec` is the API's base URL, then `#MODEL` if the server offers more than one."""

    def __init__(self, spec: str, timeout: float) -> None:
        self.url, model = _parse(spec)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has")
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",  # local servers need none, but the client insists
            timeout=openai.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            max_retries=RETRIES,
        )
        self.model = self._choose(model)
        qwen_2_5 = re.search(r"qwen2[._-]?5[._-]?vl", self.model, re.I)
        self.coordinates = "pixels" if qwen_2_5 else "thousandths"
        self.models: dict[str, str | None] = {self.model: None}
        self.settings: dict[str, Any] = {"kind": "served", "url": self.url, "model": self.model}

    def reply(self, message: Message, max_new_tokens: int) -> str:
        content: Any = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": _data_url(part)}}
            for part in message
        ]
        try:
            completion = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": content}],
                max_tokens=max_new_tokens,
                temperature=0,
            )
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise InputError(self._explain(error)) from None  # the cause may quote the key
        except openai.NotFoundError as error:
            raise InputError(f"{self._explain(error)}; is {self.model} served there?") from None
        except (openai.APIError, ValueError) as error:
            raise PolicyError(self._explain(error)) from None
        # The client does not validate: a proxy's HTML page comes back as a plain string.
        choices = getattr(completion, "choices", None)
        answer = (
            getattr(choices[0], "message", None) if isinstance(choices, list) and choices else None
        )
        if answer is None or not isinstance(answer.content, str | None):
            raise PolicyError(f"{self.url} did not answer with a chat completion")
        text = answer.content or ""
        # Servers with a reasoning parser move <think> out of the content.
        if thought := getattr(answer, "reasoning_content", getattr(answer, "reasoning", None)):
            text = f"<think>{thought}</think>{text}"
        cut = choices and getattr(choices[0], "finish_reason", None) == "length"
        return (CutOff if cut else str)(self._hide_key(text))

    def _choose(self, wanted: str) -> str:
        """Find out, before any work, that the server is up and which model to ask."""
        try:
            listing = self._client.models.with_raw_response.list(timeout=CONNECT_TIMEOUT)
            offered = [str(model["id"]) for model in listing.http_response.json()["data"]]
        except (openai.APIConnectionError, openai.AuthenticationError) as error:
            raise InputError(self._explain(error)) from None
        except (openai.APIError, ValueError, LookupError, TypeError) as error:
            if wanted:  # not every server can list its models
                return wanted
            raise InputError(
                f"{self._explain(error)} when asked for its models; name one as URL#MODEL"
            ) from None
        if not wanted and len(offered) != 1:
            names = ", ".join(offered[:8]) or "none"
            raise InputError(f"{self.url}: name the model as URL#MODEL (it lists: {names})")
        return wanted or offered[0]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"{self.url} timed out {RETRIES + 1} times"
        if isinstance(error, openai.APIConnectionError):
            return f"cannot reach {self.url}; is the server running?"
        if isinstance(error, openai.AuthenticationError):
            return f"{self.url} refused the key; set OPENAI_API_KEY"
        if isinstance(error, openai.APIStatusError):
            detail = first_line(ValueError(self._hide_key(error.response.text) or "no details"))
            return f"{self.url} answered {error.status_code} ({detail})"
        return f"{self.url} did not answer as an OpenAI-compatible server"

    def _hide_key(self, text: str) -> str:
        """Servers can quote the key back. A very short one is a placeholder, such as EMPTY."""
        return text.replace(self._key, "[key]") if len(self._key) > 5 else text


def _parse(spec: str) -> tuple[str, str]:
    try:
        url = urlsplit(spec)
        valid = bool(url.hostname) and url.port != 0 and url.netloc.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise InputError("the policy's URL is not valid; it looks like http://localhost:8000/v1")
    if "@" in url.netloc or url.query:
        raise InputError("the policy's URL holds a login or query; put the key in OPENAI_API_KEY")
    path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return f"{url.scheme}://{url.netloc}{path}", unquote(url.fragment)


def _data_url(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
