import json
import os

import django

from tests.bench.speed.stepping import CALLS, STEPS, TEXT, report


def main():
    from django.db import connection

    from agents_app.agents import services as agents
    from agents_app.executor import leases, loop
    from agents_app.executor import services as runs
    from agents_app.executor.journal import Journal
    from agents_app.models import Agent
    from agents_app.tools import built_in
    from thrice.core.roles import COMMAND_LINE
    from thrice.llm import calls
    from thrice.llm import services as providers
    from thrice.llm.chat import Reply, ToolCall
    from thrice.llm.models import Provider
    from thrice.management.base import migrate

    def model(provider, request):
        turn = sum(message.role == "assistant" for message in request.messages)
        call = ToolCall(str(turn), "look_up", json.dumps({"page": turn}))
        return Reply(TEXT, calls=(call,) * (turn < CALLS), model="instant", input_tokens=10, output_tokens=5)

    def started():
        run = runs.start_run(COMMAND_LINE, "reader", "Look it up.")
        return run, run.steps.filter(kind__in=["assistant", "tool"]).count

    def checkpoints():
        run, recorded = started()
        with leases.claim(run.pk) as lease:
            journal = Journal(lease, run)

        def job():
            for _ in range(STEPS):
                with journal.progress():
                    journal.add("assistant", TEXT, input_tokens=10, output_tokens=5)

        return job, recorded

    def whole_run():
        run, recorded = started()
        return lambda: loop.execute(run.pk), recorded

    migrate()
    calls._CLIENTS["scripted"] = model
    schema = {"properties": {"page": {"type": "integer"}}, "required": ["page"]}
    built_in.register(built_in.BuiltIn("look_up", "Reads a page.", schema, lambda *_: TEXT, lambda *_: True))
    providers.save_provider(COMMAND_LINE, Provider(), name="instant", kind="scripted", model="instant")
    agents.save_agent(COMMAND_LINE, Agent(), slug="reader", provider="instant")
    report(connection.cursor(), checkpoint=checkpoints, loop=whole_run)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    main()
