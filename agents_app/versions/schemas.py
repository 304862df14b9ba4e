"""What the API's bodies and answers have in common for every versioned text."""

from datetime import datetime

from ninja import Field, Schema

from thrice.core.api import Body, Count


class EditIn(Body):
    base_version: Count | None = None


class RestoreIn(EditIn):
    version: Count


class TextOut(Schema):
    version: int
    updated_by: str
    updated_at: datetime


class TextVersionOut(Schema):
    version: int = Field(alias="number")
    author: str
    created_at: datetime
