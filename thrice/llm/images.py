"""Which of a request's images a model is sent, and what it is told of the others."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from thrice.llm.chat import Image, Message

# About what a screenshot or a photo comes to, once a provider has scaled it down.
TOKENS = 1500
TAKES_NONE = "the model takes no images"
NOT_FETCHED = "Thrice does not fetch remote images"
# How OpenAI, Anthropic, OpenRouter, DeepSeek, Groq, vLLM, llama.cpp, Ollama and others refuse every image.
# A complaint about one image's format, size or address must not match.
_INPUT = r"(?:images|image[ _](?:inputs?|content)|vision|multi-?modal)"
REFUSAL = re.compile(
    rf"(?:not|n't|no endpoints found that) (?:support|accept)s? (?:the )?['\"`]?{_INPUT}\b"
    r"(?! (?:larger|smaller|of|over|with|in|from|url|format))"
    rf"|(?<!animated )\b{_INPUT}(?: inputs?)? (?:is |are )?not (?:supported|enabled)"
    r"|only supported by certain models|unknown variant `(?:image_url|image|input_image)`"
    r"|not a multimodal model|at most 0 image|missing data required for image input|text-only model"
    r"|content`? must be a string",
    re.IGNORECASE,
)
_MOST_REASONS = 5
_ENCODED = re.compile(r"[A-Za-z0-9+/]{4000,}")
Part = dict[str, Any]


def for_model(messages: Sequence[Message], *, sees: bool, fetches: bool) -> list[Message]:
    """Gives each image that the model cannot be shown its `problem`, and tells the model so."""

    def settled(image: Image) -> Image:
        problem = TAKES_NONE if not sees else NOT_FETCHED if image.url and not fetches else ""
        return Image(image.label, problem=image.problem or problem) if image.problem or problem else image

    def told(message: Message) -> Message:
        images = tuple(map(settled, message.images))
        notes = [f"You cannot see {each.label}: {each.problem}." for each in images if each.problem]
        advice = "Do not guess what it shows. If you need it, say that you could not see it."
        note = f"\n\n({' '.join([*notes, advice])})" if notes else ""
        return replace(message, text=message.text + note, images=images)

    return [told(message) if message.images else message for message in messages]


def unseen(messages: Sequence[Message]) -> str:
    """For a reader: why some of the images were not sent. Empty if all were."""
    problems = Counter(image.problem for message in messages for image in message.images if image.problem)
    return " ".join(
        f"The model did not see {'an image' if count == 1 else f'{count} images'}: {problem}."
        for problem, count in problems.most_common(_MOST_REASONS)
    )


def sent(message: Message) -> list[Image]:
    return [image for image in message.images if not image.problem]


def parts(message: Message, text: Callable[[str], Part], image: Callable[[Image], Part]) -> list[Part]:
    """Its text and its images, in one API's forms. Each of several follows its label, to tell them apart."""
    images = sent(message)
    listed = [text(message.text)] if message.text.strip() else []
    for each in images:
        listed += [text(f"{each.label}:"), image(each)] if len(images) > 1 else [image(each)]
    return listed


def without_bytes(body: str) -> tuple[str, int]:
    """A request's JSON without its images' base64, and the tokens that they stand for."""
    count = body.count('"type": "image') + body.count('"type": "input_image"')
    return _ENCODED.sub("", body) if count else body, count * TOKENS
