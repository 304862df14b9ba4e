from django.http import HttpResponse

from thrice.core import bodies
from thrice.core.api import token_required
from thrice.core.pages import Request
from thrice.core.roles import Right


@token_required("POST", Right.READ_RULES, per_agent=True)
def mcp(request: Request) -> HttpResponse:
    # The SDK is slow to import, and many installations never use it.
    from thrice.mcp.server import answer

    body = bodies.read(request)
    # Only for its limits: the SDK parses the body itself.
    bodies.as_json(body)
    return answer(request, request.actor, body)
