from typing import Any

from ninja import Schema

from rules_app.checks import clauses
from rules_app.checks.clauses.wording import dotted
from rules_app.shapes import selectors
from rules_app.shapes.inference import Shape
from rules_app.shapes.links import ToolShape
from thrice.core import paging
from thrice.core.api import Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ToolFieldOut(Schema):
    path: str
    types: list[str]
    optional: bool
    common: list[str]


class ToolLinkOut(Schema):
    tool: str
    argument: str
    source: str
    calls: int
    condition: str


class ToolShapeOut(Schema):
    name: str
    calls: int
    parameters: dict[str, Any]
    arguments: list[ToolFieldOut]
    result: list[ToolFieldOut]
    links: list[ToolLinkOut]


@router.route("GET", "/agents/{slug}/tool-shapes", Right.READ, Listing[ToolShapeOut])
def list_tool_shapes(request: Request, slug: str, limit: Limit = 200) -> Any:
    """Each tool's arguments and result fields, and the earlier calls that its arguments come from."""
    page = listing(request, list(selectors.shapes(slug).values()), limit, paging.in_order)
    return page | {"items": [_described(tool) for tool in page["items"]]}


def _described(tool: ToolShape) -> dict[str, Any]:
    links = [
        vars(link)
        | {"argument": dotted(link.argument), "source": dotted(link.source)}
        | {"condition": clauses.to_cel(clauses.Earlier(link.tool, link.where))}
        for link in tool.links
    ]
    fields = {"arguments": _fields(tool.arguments), "result": _fields(tool.result)}
    return vars(tool) | fields | {"parameters": tool.parameters, "links": links}


def _fields(whole: Shape) -> list[dict[str, Any]]:
    listed = ((path, shape) for path, shape in whole.walk() if shape.types and (path or not shape.fields))
    return [vars(shape) | {"path": dotted(path)} for path, shape in listed]
