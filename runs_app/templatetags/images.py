from typing import Any

from django import template

from runs_app.images import markers, selectors
from runs_app.models import Run, Step

register = template.Library()
register.filter("without_images", markers.words)


@register.inclusion_tag("runs_app/images/images.html")
def images(run: Run, source: Step | str | None, place: str = "") -> dict[str, Any]:
    """The images of a step or of a text. `place` ends the alt text of one that came with none."""
    mentions = source.data.get("images", []) if isinstance(source, Step) else markers.find(source or "")
    if markers.names(mentions) and "held_images" not in vars(run):
        # One query serves all of a page's steps.
        vars(run)["held_images"] = {each.name: each.image for each in selectors.attachments(run.pk)}
    if isinstance(source, Step):
        place = place or f"in step {source.position}"
    return {
        "run": run,
        "place": place,
        "images": [
            {
                **mention,
                "image": vars(run).get("held_images", {}).get(mention.get("name")),
                "linked": mention.get("url", "").lower().startswith(("https://", "http://")),
            }
            for mention in mentions
        ],
    }
