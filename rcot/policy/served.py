"""A VLM behind an OpenAI-compatible URL, such as vLLM, llama.cpp or `transformers serve`."""

import base64
import io
import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import openai
from PIL import Image

from rcot.policy.chat import BatchChat, Message, Written
from rcot.policy.codec import FILE, Codec
from rcot.policy.form import Form
from rcot.runtime.errors import InputError, PolicyError

RETRIES = 2  # after a time-out, a lost connection, 429 or 5xx, with the client's back-off
CONNECT_TIMEOUT = 10.0
# Fields that rcot can do without, and what a server that refuses one speaks of.
OPTIONAL = {
    "max_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "response_format": "response_format|json_schema|grammar|structured",
}


class ServedChat(BatchChat):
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
        self._refused: set[str] = set()
        self._roots: dict[str, str] = {}  # vLLM says what it has loaded under each name
        self.model = self._choose(model)
        qwen_2_5 = re.search(
            r"qwen2[._-]?5[._-]?vl", f"{self.model} {self._roots.get(self.model)}", re.I
        )
        self.coordinates = "pixels" if qwen_2_5 else "thousandths"
        self.models: dict[str, str | None] = {self.model: None}
        self.settings: dict[str, Any] = {"kind": "served", "url": self.url, "model": self.model}

    def codec(self) -> Codec:
        """A served checkpoint of rcot's has its own, if its folder is on this machine too."""
        names = (self.model, self._roots.get(self.model, self.model))
        paths = (path for name in names if os.path.isfile(path := Path(name, FILE)))
        return next(map(Codec.load, paths), Codec())

    def replies(
        self, messages: Sequence[Message], max_new_tokens: int, **options: Any
    ) -> list[str | Exception]:
        def one(message: Message) -> str | Exception:
            try:
                return self._ask(message, max_new_tokens, **options)
            except PolicyError as error:
                return error

        if len(messages) == 1:  # in this thread, so that Ctrl-C need not wait for it
            return [one(messages[0])]
        with ThreadPoolExecutor(len(messages)) as threads:
            return list(threads.map(one, messages))

    def _ask(
        self,
        message: Message,
        max_new_tokens: int,
        request: dict[str, Any] | None = None,
        form: Form | None = None,
        **sampling: float,
    ) -> Written:
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": _data_url(part)}}
            for part in message
        ]
        fields: dict[str, Any] = {"max_tokens": max_new_tokens, "temperature": 0}
        if form:
            schema = {"name": "reply", "strict": True, "schema": form.schema()}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        completion = self._complete(content, fields, sampling | (request or {}))
        # The client does not validate: a proxy's HTML page comes back as a plain string.
        choices = getattr(completion, "choices", None)
        choice = choices[0] if isinstance(choices, list) and choices else None
        answer = getattr(choice, "message", None)
        if answer is None or not isinstance(answer.content, str | None):
            raise PolicyError(f"{self.url} did not answer with a chat completion")
        text = form.tagged(answer.content or "") if form else answer.content or ""
        # A reasoning parser moves <think> out of the content. One that is still there comes first.
        thought = getattr(answer, "reasoning_content", None) or getattr(answer, "reasoning", None)
        if thought and "<think>" not in text.lower():
            text = f"<think>{thought}</think>{text}"
        used = [
            getattr(completion.usage, f"{part}_tokens", None) for part in ("prompt", "completion")
        ]
        tokens: Any = tuple(used) if all(isinstance(count, int) for count in used) else None
        return Written.of(
            self._hide_key(text), tokens, getattr(choice, "finish_reason", "") == "length"
        )

    def _complete(self, content: Any, fields: dict[str, Any], chosen: dict[str, Any]) -> Any:
        """A field that the server refuses is left out from then on, unless it was `chosen`."""
        sent = {name: value for name, value in fields.items() if name not in self._refused}
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = fields["max_tokens"]
        try:
            return self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "user", "content": content}],
                extra_body=sent | chosen,
            )
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            for name in (name for name in OPTIONAL if name in sent and name not in chosen):
                said = error.response.text  # vLLM names both limits where a prompt is too long
                if re.search(OPTIONAL[name], said) and not re.search(
                    "too large|context length", said
                ):
                    logging.getLogger(__name__).warning(
                        f"{self.url} refuses {name}; asking without it"
                    )
                    self._refused.add(name)
                    return self._complete(content, fields, chosen)
            raise PolicyError(self._explain(error)) from None
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise InputError(self._explain(error)) from None  # the cause may quote the key
        except openai.NotFoundError as error:
            raise InputError(f"{self._explain(error)}; is {self.model} served there?") from None
        except (openai.APIError, ValueError) as error:
            raise PolicyError(self._explain(error)) from None

    def _choose(self, wanted: str) -> str:
        """Find out, before any work, that the server is up and which model to ask."""
        try:
            listing = self._client.models.with_raw_response.list(timeout=CONNECT_TIMEOUT)
            listed = listing.http_response.json()["data"]
            self._roots = {str(each["id"]): str(each.get("root") or each["id"]) for each in listed}
            offered = list(self._roots)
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
            said = error.body.get("message") if isinstance(error.body, dict) else None
            detail = " ".join(self._hide_key(str(said or error.response.text)).split())[:300]
            return f"{self.url} answered {error.status_code} ({detail or 'no details'})"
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
