"""LLM providers, and profiles that describe how each service's API differs from OpenAI's."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

JSON_MODES = ("json_object", "json_schema")
LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
# Tokens allowed for reasoning when a model refuses to have it switched off.
THINKING_ROOM = 4000


@dataclass(frozen=True)
class ProviderProfile:
    hosts: tuple[str, ...] = ()
    json_mode: Literal["json_schema", "json_object", ""] = "json_object"
    limit_name: str = "max_tokens"
    # None where some of the service's models refuse any value but their own.
    temperature: float | None = 0.2
    # Added to the output limit where reasoning tokens count against it and cannot be turned off for every model.
    reasoning_room: int = 0
    # The fields that switch reasoning off, or keep it short.
    thinking: dict[str, Any] = field(default_factory=dict)
    # What replaces `thinking` for models whose name has this in it.
    thinking_by_model: dict[str, dict[str, Any]] = field(default_factory=dict)

    def thinking_for(self, model: str) -> dict[str, Any]:
        return next((fields for part, fields in self.thinking_by_model.items() if part in model.lower()), self.thinking)


_NO_THINKING = {"thinking": {"type": "disabled"}}
_LITTLE_THINKING = {"reasoning_effort": "low"}
PROFILES = {
    "generic": ProviderProfile(reasoning_room=2000),
    "openai": ProviderProfile(("openai.com",), "json_schema", "max_completion_tokens", None, 4000),
    "anthropic": ProviderProfile(("anthropic.com",), "", temperature=None, reasoning_room=4000),
    "deepseek": ProviderProfile(("deepseek.com",), thinking=_NO_THINKING),
    "qwen": ProviderProfile(("aliyuncs.com",), thinking={"enable_thinking": False}),
    "kimi": ProviderProfile(
        ("moonshot.cn", "moonshot.ai"),
        limit_name="max_completion_tokens",
        temperature=None,
        reasoning_room=4000,
        thinking=_NO_THINKING,
        thinking_by_model={"k2.7": {}, "k3": _LITTLE_THINKING},
    ),
    "glm": ProviderProfile(
        ("bigmodel.cn", "z.ai"),
        reasoning_room=4000,
        thinking=_NO_THINKING,
        thinking_by_model={"glm-5.3": _LITTLE_THINKING},
    ),
    "minimax": ProviderProfile(
        ("minimax.io", "minimaxi.com", "minimax.cn"), "", "max_completion_tokens", None, 4000, {"reasoning_split": True}
    ),
    "ollama": ProviderProfile(json_mode="json_schema", thinking={"reasoning_effort": "none"}),
    "llama.cpp": ProviderProfile(
        json_mode="json_schema", thinking={"chat_template_kwargs": {"enable_thinking": False}}
    ),
    "lmstudio": ProviderProfile(json_mode="json_schema", reasoning_room=2000),
}
PORTS = {11434: "ollama", 1234: "lmstudio"}


def profile_for(base_url: str) -> str:
    parts = urlsplit(base_url)
    for name, profile in PROFILES.items():
        if any(f".{parts.hostname}".endswith(f".{host}") for host in profile.hosts):
            return name
    return PORTS.get(parts.port or 0, "generic")


@dataclass(frozen=True)
class LLMProvider:
    base_url: str
    cheap_model: str
    strong_model: str
    profile: str = "generic"
    api_key: str = field(default="", repr=False)
    # The operator's fields for every request. None removes a field.
    extra_body: dict[str, Any] = field(default_factory=dict, repr=False, hash=False)

    @property
    def service(self) -> str:
        """The provider's name on receipts: its host and path, without credentials."""
        parts = urlsplit(self.base_url)
        return (parts.netloc.rpartition("@")[2] + parts.path.removesuffix("/v1"))[:180]

    def body(
        self,
        strong: bool,
        system: str,
        user: str,
        schema: dict[str, Any],
        most_tokens: int,
        refused: Collection[str] = (),
    ) -> dict[str, Any]:
        """A whole request, without the fields and JSON modes in `refused`. The operator's own fields come last.

        DeepSeek and Qwen refuse JSON mode unless the word JSON is in the messages.
        """
        profile, model = PROFILES[self.profile], self.model(strong)
        thinking = profile.thinking_for(model)
        room = THINKING_ROOM if any(name in refused for name in thinking) else profile.reasoning_room
        limit_name = next((name for name in (profile.limit_name, *LIMIT_NAMES) if name not in refused), "max_tokens")
        optional = {"temperature": profile.temperature, **thinking}
        body = {
            "model": model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            limit_name: most_tokens + room,
            **{name: value for name, value in optional.items() if name not in refused},
            "response_format": _response_format(profile.json_mode, schema, refused),
            **self.extra_body,
        }
        return {name: value for name, value in body.items() if value is not None}

    def model(self, strong: bool) -> str:
        return self.strong_model if strong else self.cheap_model


def _response_format(preferred: str, schema: dict[str, Any], refused: Collection[str]) -> dict[str, Any] | None:
    mode = preferred and next((each for each in (preferred, *JSON_MODES) if each not in refused), "")
    if mode == "json_schema":
        return {"type": mode, "json_schema": {"name": "answer", "strict": True, "schema": schema}}
    return {"type": mode} if mode else None
