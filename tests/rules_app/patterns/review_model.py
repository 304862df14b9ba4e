"""A review model on loopback that answers as a test tells it to, and the worker that asks it."""

import json
import uuid

from rules_app.review_model.assistant import Assistant
from thrice.llm import calls


class ReviewModel:
    def __init__(self, api, server, group):
        self._api, self._server, self._group = api, server, group
        # By note. One that is not listed gets a reply with no lesson in it.
        self.lessons = {}
        # Takes the new note and the earlier ones.
        self.same = lambda note, others: True
        self.rule = ""
        self.distilled, self.checked, self.drafted = [], [], []
        server.default = self._answer

    def correct(self, note, task=None, **fields):
        run = self._api.post(
            "/runs/report", agent="writer", task="Write.", task_key=task or uuid.uuid4().hex, output="A post."
        )
        return self._api.post(f"/runs/{run['id']}/corrections", note=note, **fields)

    def settle(self):
        """Does all of the worker's grouping and asking, and returns the patterns, oldest first."""
        for _ in range(10):
            before = len(self._server.requests), self._group()
            Assistant().work()
            if (len(self._server.requests), self._group()) == before:
                return before[1]
        raise AssertionError("The review model is asked again and again.")

    def evidence(self, field):
        """That field of each piece, by its text."""
        patterns = (self._api.get(f"/patterns/{each['id']}") for each in self._api.items("/patterns"))
        return {piece["text"]: piece[field] for pattern in patterns for piece in pattern["evidence"]}

    def while_it_thinks(self, monkeypatch, about, act):
        """Does something before the first reply arrives to a question that holds `about`."""
        complete, pending = calls.complete, [act]

        def slowly(provider, request, **options):
            reply = complete(provider, request, **options)
            if pending and about in repr(request):
                pending.pop()()
            return reply

        monkeypatch.setattr(calls, "complete", slowly)

    def _answer(self, request):
        def given(label):
            lines = request.last.splitlines()
            return [json.loads(line.removeprefix(label)) for line in lines if line.startswith(label)]

        if notes := given("Comment: ")[-1:]:
            self.distilled += notes
            return json.dumps({"lesson": self.lessons.get(notes[0])})
        if notes := given("New: "):
            self.checked.append((notes[0], given("Earlier: ")))
            return json.dumps({"same": self.same(*self.checked[-1])})
        self.drafted.append(request.last)
        return json.dumps({"rule": self.rule})
