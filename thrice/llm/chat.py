"""What is asked of a model and what comes back, the same for every kind of provider."""

import base64
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

Purpose = Literal["act", "plan", "evaluate", "reflect", "draft", "test", "embed"]
Ending = Literal["complete", "truncated", "refused", "paused"]
OLLAMA = "fp_ollama"


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote them: possibly empty, or not JSON.
    arguments: str


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Image:
    """It has bytes, or an address for the provider to fetch, or a `problem` for which it is not sent."""

    # What stands for it in the message's text.
    label: str
    media_type: str = ""
    data: bytes = field(default=b"", repr=False)
    url: str = ""
    problem: str = ""

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def as_url(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.encoded}"


@dataclass(frozen=True)
class Message:
    """One turn. Leading system messages come stable part first, which is where a cache can end."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    is_error: bool = False
    # `{"kind", "source", "message"}`: an assistant turn as its provider sent it, to be sent back unchanged.
    raw: dict[str, Any] | None = None
    # The `reasoning_content` of an assistant turn that came with the conversation.
    reasoning: str = ""
    images: tuple[Image, ...] = ()


class Quirk(Enum):
    """A way of asking that a server has shown it needs."""

    RESPONSES = auto()
    MAX_COMPLETION_TOKENS = auto()
    # `reasoning_content` on every assistant turn, or on none.
    ALL_REASONING = auto()
    NO_REASONING = auto()
    NO_ENCRYPTED_REASONING = auto()
    # Signed reasoning no longer fits the conversation, or the account.
    STALE_REASONING = auto()
    # The next lower default for the length of a reply.
    SHORTER = auto()
    # The model thinks, so a limit that was set for an agent's answers leaves no room to plan or judge.
    THINKS = auto()
    NO_IMAGES = auto()


@dataclass(frozen=True)
class ModelSettings:
    """What is left as None is not sent, since some models refuse a setting that others expect."""

    temperature: float | None = None
    max_tokens: int | None = None
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelRequest:
    messages: list[Message]
    purpose: Purpose
    settings: ModelSettings = field(default_factory=ModelSettings)
    tools: tuple[ToolSpec, ...] = ()
    quirks: tuple[Quirk, ...] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    # Empty if the reply is truncated or refused: such calls must never run.
    calls: tuple[ToolCall, ...] = ()
    # `paused` asks for the conversation to be sent again with this turn added.
    ending: Ending = "complete"
    reasoning: str = ""
    raw: dict[str, Any] | None = None
    # All input, cached or not.
    input_tokens: int = 0
    output_tokens: int = 0
    # True if the server gave no usage, so the counts are estimates.
    estimated: bool = False
    # The model that answered, as its server names it.
    model: str = ""
    cost: float = 0.0
    # The parts of `input_tokens` that were read from, and written to, the provider's cache.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    # The name of the provider that answered, which may be a fallback.
    provider: str = ""
    # It reached the length limit before it had begun an answer or a call.
    only_thought: bool = False
    # The server's `system_fingerprint`, by which Ollama is known.
    fingerprint: str = ""
    # Why some of the request's images were not sent, as a sentence.
    unseen: str = ""


class ModelFault(Exception):
    """The provider gave no usable reply. This is never the agent's mistake."""

    def __init__(
        self,
        message: str,
        *,
        passing: bool = False,
        retry_after: float | None = None,
        own: bool = True,
        in_request: bool = False,
        refusal: str = "",
        too_long: bool = False,
    ) -> None:
        super().__init__(message)
        # True if the fault may be temporary, so that another try is worth making.
        self.passing = passing
        self.retry_after = retry_after
        # True if the fault is surely the provider's, so that other requests would meet it too.
        self.own = own and not in_request
        # True if it surely lies in this request, so that a fallback is not asked. Some faults are neither.
        self.in_request = in_request
        # The server's words, if it turned the request down for good.
        self.refusal = refusal
        # True if a shorter prompt might get an answer.
        self.too_long = too_long


class PromptCut(ModelFault):
    """The server answered a prompt of which it had read only a part."""


class Busy(Exception):
    """The model cannot be asked now, and nothing was spent. Ask again in that many seconds."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds
