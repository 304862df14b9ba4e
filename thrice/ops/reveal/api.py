from typing import Any

from django.http import HttpResponse
from ninja import Field, Schema

from thrice.core.api import Router
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.ops.reveal import services

router = Router()


class SecretOut(Schema):
    value: str
    after: str = Field(description="The text that leads up to its first appearance.")
    places: list[str]


class SecretsOut(Schema):
    secrets: list[SecretOut]


# It is not keyed, since the answer to a keyed request is stored.
@router.route("POST", "/reveal/{kind}/{key}", Right.ADMINISTER, SecretsOut, keyed=False)
def reveal_secrets(request: Request, response: HttpResponse, kind: str, key: str) -> Any:
    """What is masked in a run, a rule or another text, as in `/reveal/runs/12`. It is audited."""
    response["Cache-Control"] = "no-store"
    return {"secrets": services.reveal(request.actor, kind, services.find(kind, key))}
