"""The images of a span."""

from runs_app.images import markers, parts
from runs_app.images.extraction import Extractor, Known, may_hold_binary
from runs_app.images.files import File
from runs_app.ingest.otlp import dialogue
from runs_app.ingest.otlp.wire import Attributes, RawSpan


def take(raw: RawSpan, known: Known) -> dict[str, File]:
    """Leaves markers in its attributes and events, so that nothing after this meets base64."""
    found: dict[str, File] = {}
    for attributes in (raw.attributes, *(event for _, event in raw.events)):
        for name, value in attributes.items():
            if may_hold_binary(value) if type(value) is str else type(value) in (list, dict):
                attributes[name] = Extractor(found, known).json(value)
    return found


def beside(text: str, attributes: Attributes, side: str) -> str:
    """The text with the images that OpenInference lists for the "input" or "output" of any kind of span."""
    if f"{side}.images.0.image.url" not in attributes:
        return text
    listed = dialogue.numbered(attributes, f"{side}.images.")
    return markers.with_those_of(text, *(parts.as_text(each | {"type": "image"}) or "" for each in listed))
