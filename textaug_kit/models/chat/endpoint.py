"""A chat model behind an OpenAI-compatible URL. Nothing else in the kit sends text anywhere."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from textaug_kit.errors import InputError, ModelError
from textaug_kit.models.chat.prompts import Prompt
from textaug_kit.models.decoding.ctranslate import Reply
from textaug_kit.models.runtime.cache import cached
from textaug_kit.seeds import derive_seed

KEY_VARIABLE = "TEXTAUG_KIT_API_KEY"
MAX_CONCURRENCY = 64
_OPENAI_HOST = "api.openai.com"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Hosted models write longer than asked, and an unused allowance costs nothing.
_SPARE_TOKENS = 32


@dataclass(frozen=True)
class Endpoint:
    """The key is read from the environment for each run, and is never held here."""

    model: str
    url: str
    concurrency: int = 4
    retries: int = 5
    timeout: float = 120.0
    enforces = False  # whether `min_tokens`, `banned` and `start` are obeyed
    takes_turns = True

    def __post_init__(self) -> None:
        # The URL is not quoted back, since a mistaken one may hold a key.
        try:
            parts = urlsplit(str(self.url))
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError("endpoint must be a URL such as http://localhost:8000/v1.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InputError(f"endpoint takes no password or query: put the key in {KEY_VARIABLE}.")
        if self.concurrency not in range(1, MAX_CONCURRENCY + 1):
            raise InputError(f"concurrency is 1 to {MAX_CONCURRENCY}, not {self.concurrency!r}.")

    @property
    def name(self) -> str:
        """The model and its host, for the record."""
        return f"{self.model} at {urlsplit(self.url).netloc}"

    def reply(
        self, prompts: Sequence[Prompt], *, seed: int = 0, temperature: float = 0.7
    ) -> list[list[Reply]]:
        """Each prompt's `n` replies. Each is stored as it arrives, so a failed run resumes."""
        # One request a reply, since many servers ignore `n`.
        tasks = [(prompt, draw) for prompt in prompts for draw in range(prompt.n)]
        key, stop = self._key(), Event()

        def answer(task: tuple[Prompt, int]) -> Reply:
            if stop.is_set():
                return Reply("", False)  # Never read: the failure that set `stop` is raised.
            request = self._request(*task, seed, temperature)
            try:
                [found] = cached(
                    ["endpoint", self.url], [request], lambda _: [self._send(client, request, key)]
                )
            except BaseException:
                stop.set()
                raise
            return Reply(*found)

        with self._client(key) as client, ThreadPoolExecutor(int(self.concurrency)) as pool:
            try:
                replies = iter(list(pool.map(answer, tasks)))
            finally:
                stop.set()
        return [[next(replies) for _ in range(prompt.n)] for prompt in prompts]

    def _key(self) -> str:
        """OPENAI_API_KEY goes to OpenAI alone, and only over TLS."""
        parts = urlsplit(self.url)
        is_openai = (parts.scheme, parts.hostname) == ("https", _OPENAI_HOST)
        key = is_openai and os.environ.get("OPENAI_API_KEY") or os.environ.get(KEY_VARIABLE, "")
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The endpoint's key holds characters that no key has: set it again.")
        return key

    def _client(self, key: str) -> Any:
        import openai

        parts = urlsplit(self.url)
        # The client would otherwise pass on the account that the environment names.
        account = () if parts.hostname == _OPENAI_HOST else ("Organization", "Project")
        return openai.OpenAI(
            base_url=self.url,
            api_key=key or "none",  # Given no key, the client would send OPENAI_API_KEY.
            max_retries=self.retries,
            timeout=self.timeout,
            default_headers={f"OpenAI-{header}": openai.Omit() for header in account},
            # A redirect, or a proxy in front of loopback, would carry texts to another host.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=parts.hostname not in _LOOPBACK
            ),
        )

    def _request(self, prompt: Prompt, draw: int, seed: int, temperature: float) -> dict[str, Any]:
        is_openai = urlsplit(self.url).hostname == _OPENAI_HOST
        limit = "max_completion_tokens" if is_openai else "max_tokens"
        return {
            "model": self.model,
            "messages": prompt.messages(),
            "temperature": temperature,
            "seed": derive_seed(seed, prompt.seed, prompt.text, draw) % 2**31,
            limit: prompt.max_tokens + _SPARE_TOKENS,
        }

    def _send(self, client: Any, request: dict[str, Any], key: str) -> Reply:
        import openai

        def without_key(text: str) -> str:
            # A dummy key of a few letters, as local servers take, may well be a word.
            return text.replace(key, "[key]") if len(key) >= 8 else text

        try:
            choice = client.chat.completions.create(**request).choices[0]
            text = without_key(choice.message.content or "").strip()
            return Reply(text, choice.finish_reason not in ("length", "content_filter"))
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # Such a message often quotes part of the key.
            cause = f"it refused access ({error.status_code}); check {KEY_VARIABLE}"
            if urlsplit(self.url).hostname == _OPENAI_HOST:
                cause += " or OPENAI_API_KEY"
        except openai.APIStatusError as error:
            said = error.message.replace(key, "[key]") if key else error.message
            cause = f"it answered {error.status_code} ({' '.join(said.split())[:200]})"
        except openai.APIConnectionError:
            cause = "the connection failed or timed out"
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError):
            cause = "its answer was no chat completion; the URL usually ends in /v1"
        # Raised out here, so that no traceback chains to the request and its headers.
        raise ModelError(
            f"Cannot use the model {self.name}: {cause}. Finished replies are in the cache, so "
            "the same command resumes."
        )
