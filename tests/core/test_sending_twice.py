from datetime import timedelta

import pytest
from django.test import Client

from rules_app.models import Rule
from tests.support.clients import Api, Pages
from tests.support.threads import together
from thrice.core import clock
from thrice.core.models import AnsweredRequest
from thrice.core.tasks import tidy

RULE = {"text": "Never use hashtags."}


def test_the_api_answers_a_repeat_with_the_first_answer(api):
    first = api.send("POST", "/rules", '{"text": "Be brief.", "category": "Style"}', "k")
    second = api.send("POST", "/rules", '{"category":"Style","text":"Be brief."}', "k")
    assert (second.status_code, second.json()) == (201, first.json())
    assert second["Idempotent-Replayed"] == "true"
    assert Rule.objects.count() == 1


def test_a_form_sent_twice_is_saved_once(pages):
    first, second = (pages.submit("/rules/new", form_key="k", **RULE) for _ in range(2))
    assert first.redirect_chain == second.redirect_chain != []
    assert "sent twice and saved once" in second.text
    assert Rule.objects.count() == 1


def test_repeats_that_arrive_together_at_the_api_write_once(transactional_db):
    api = Api("admin")
    answers = together(lambda: api.send("POST", "/rules", RULE, "k"), [()] * 8)
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(201, Rule.objects.get().pk)}
    assert sum(not answer.has_header("Idempotent-Replayed") for answer in answers) == 1


def test_repeats_that_arrive_together_at_a_page_write_once(transactional_db):
    person, clients = Pages("admin").person, [Client() for _ in range(8)]
    for client in clients:
        client.force_login(person)
    answers = together(lambda client: client.post("/rules/new", RULE | {"form_key": "k"}), list(zip(clients)))
    assert {answer.url for answer in answers} == {Rule.objects.get().get_absolute_url()}
    assert sum(not answer.has_header("Idempotent-Replayed") for answer in answers) == 1


@pytest.mark.parametrize(("path", "body"), [("/rules", {"text": "Another."}), ("/tokens", RULE)])
def test_a_key_cannot_be_used_for_another_request(api, path, body):
    api.send("POST", "/rules", RULE, "k")
    response = api.send("POST", path, body, "k")
    assert response.status_code == 422
    assert "already used for a different request" in response.json()["detail"]
    assert Rule.objects.count() == 1


def test_a_used_form_with_new_text_keeps_the_text_and_offers_to_send_it(pages):
    pages.submit("/rules/new", form_key="k", **RULE)
    response = pages.submit("/rules/new", form_key="k", text="Typed after going back.")
    assert response.status_code == 409
    assert 'name="text" value="Typed after going back."' in response.text
    assert Rule.objects.count() == 1


def test_a_refusal_leaves_the_key_unused(api, pages):
    assert api.send("POST", "/rules", {"text": ""}, "k").status_code == 422
    assert pages.submit("/rules/new", form_key="k", text="").status_code == 422
    assert "only admin" in pages.submit(f"/people/{pages.person.pk}", form_key="k", role="viewer").text
    assert api.send("POST", "/rules", RULE, "k").status_code == 201
    pages.submit("/rules/new", form_key="k", text="Be brief.")
    assert Rule.objects.count() == 2


def test_keys_belong_to_their_caller(api):
    api.send("POST", "/rules", RULE, "k")
    assert Api("admin").send("POST", "/rules", {"text": "Be brief."}, "k").status_code == 201


def test_a_repeated_delete_gets_the_first_answer(api, provider):
    first, second = (api.send("DELETE", f"/providers/{provider['id']}", key="k") for _ in range(2))
    assert first.status_code == second.status_code < 300


def test_keys_are_kept_for_thirty_days(api):
    for days in (29, 31):
        with clock.at(clock.now() - timedelta(days=days)):
            api.send("POST", "/rules", {"text": f"Wait {days} days."}, f"key-{days}")
    tidy()
    assert (clock.now() - AnsweredRequest.objects.get().created_at).days == 29
