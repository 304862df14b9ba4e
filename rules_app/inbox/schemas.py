"""A decision as the API returns it. It is apart from `api` because rolling back the rules returns one too."""

from datetime import datetime

from ninja import Schema


class InboxDecisionOut(Schema):
    id: int
    author: str
    summary: str
    item: str
    undone_by: str
    created_at: datetime
