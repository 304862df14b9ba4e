"""A model, a webhook or a channel that never answers, on real processes. Everything else goes on."""

from tests.support.servers import Hanging, Response, Server
from tests.support.stack import Stack, eventually


def hanging(stack):
    return [each["text"] for each in stack.get("/health")["problems"] if each["key"].startswith("hanging")]


def test_forty_runs_on_a_model_that_hangs(tmp_path, model):
    with Hanging() as silent, Stack(tmp_path, THRICE_EMBEDDING_MODEL="none") as stack:
        supervisor = stack.up()
        stack.add_agent(silent.url, "stuck")
        stack.add_agent(model.url)
        runs = [stack.post("/runs", agent="stuck", task=f"Post {number}.") for number in range(40)]
        eventually(lambda: len(silent.open) == 32, what="32 calls at once")
        stack.post("/schedules", slug="brief", agent="writer", task="Brief us.", cron="* * * * *")

        other = stack.reached(stack.post("/runs", agent="writer", task="Write a post."))
        assert other["status"] == "succeeded"
        stack.post(f"/runs/{other['id']}/corrections", note="Never use hashtags.", make_rule=False)
        eventually(lambda: stack.get("/patterns")["items"], what="the note to be grouped")

        assert eventually(lambda: hanging(stack))[0].startswith("The model stuck is not answering.")
        queued = stack.get("/runs?status=queued")["items"]
        assert (len(silent.open), len(queued)) == (32, 8)
        assert "waiting for the model stuck" in stack.get(f"/runs/{queued[0]['id']}")["reason"]
        firing = eventually(lambda: stack.get("/schedules/brief/firings")["items"], what="a slot")[-1]
        assert (firing["state"], firing["reason"]) == ("started", "")
        assert stack.reached({"id": firing["run_id"]})["status"] == "succeeded"

        for run in runs[:-1]:
            stack.post(f"/runs/{run['id']}/cancel")
        stack.reached(runs[-1], {"running"})
        eventually(lambda: len(silent.open) == 1, 30, "the cancelled calls to be closed")
        supervisor.terminate()
        supervisor.wait(60)
        with stack.connect() as database:
            last = database.execute(f"SELECT status FROM runs_app_run WHERE id = {runs[-1]['id']}").fetchone()
        assert last == ("queued",)


def test_a_webhook_and_a_channel_that_hang(tmp_path, model):
    with Hanging() as silent, Hanging() as silent_slack, Server("") as receiver, Server("ok") as slack:
        secrets = {
            "THRICE_KEY_HOOK": "whsec_c2VjcmV0",
            "THRICE_KEY_A": silent_slack.url,
            "THRICE_KEY_B": slack.url,
        }
        with Stack(tmp_path, THRICE_CONCURRENCY="2", **secrets) as stack:
            stack.web()
            stack.start("worker")
            for slug, server in [("stuck", silent), ("writer", receiver)]:
                stack.add_agent(model.url, slug, webhook_url=server.url, webhook_secret_env="THRICE_KEY_HOOK")
            for run in [stack.post("/runs", agent="stuck", task=f"Post {number}.") for number in range(40)]:
                stack.reached(run)
            eventually(lambda: len(silent.open) == 16, what="the address to take its share")

            # The first try fails, and the second comes while every thread for runs is taken.
            receiver.will(Response("", 503))
            stack.reached(stack.post("/runs", agent="writer", task="Write a post."))
            with Hanging() as silent_model:
                stack.add_agent(silent_model.url, "waiter")
                for _ in range(2):
                    stack.post("/runs", agent="waiter", task="Write a post.")
                eventually(lambda: len(receiver.requests) == len(silent_model.open) == 2, what="the retry")

            for name in "ab":
                stack.post("/channels", name=name, kind="slack", secret_env=f"THRICE_KEY_{name.upper()}")
            with stack.connect() as database:
                database.execute(
                    "INSERT INTO agents_app_notification (message_id, channel_id, due_at, created_at, tries, "
                    '"to", subject, body, quoting_body, problem) '
                    f"SELECT '{'0' * 32}', id, '2026-01-01', created_at, 0, '', 'News', 'News', '', '' "
                    "FROM agents_app_channel"
                )
            eventually(lambda: slack.requests and silent_slack.open, what="one channel to pass the other")
            eventually(lambda: "The webhook of the agent stuck is not answering." in " ".join(hanging(stack)))
