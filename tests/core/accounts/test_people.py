import re

import pytest
from django.apps import apps
from django.test import Client

from tests.support.clients import Api, Pages
from tests.support.threads import together
from thrice.core.models import Person, Token


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_models()])


def status_with(secret):
    return Client().get("/api/v1/rules", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_an_admin_adds_a_person_and_gets_their_link(pages, client):
    link = re.search(r"/sign-in/[\w-]+", pages.submit("/people", username="ada", role="operator").text)[0]
    client.get(link)
    assert "You have the operator role." in client.get("/account").text
    assert link.rpartition("/")[2] not in everything_stored()


def test_links_and_redirects_use_the_public_address_behind_a_proxy(api, pages, settings):
    settings.THRICE_URL = public = "https://thrice.example.com"
    assert api.post(f"/people/{pages.person.pk}/link")["secret"].startswith(f"{public}/sign-in/")
    assert f"{public}/sign-in/" in pages.submit(f"/people/{pages.person.pk}/link").text
    back = pages.client.post(
        f"/people/tokens/{api.token.pk}/revoke", headers={"Referer": f"{public}/people/tokens"}
    )
    assert back.url == f"{public}/people/tokens"


@pytest.mark.parametrize(
    ("person", "status", "field"),
    [
        ({"username": "admin", "role": "viewer"}, 409, "username"),
        ({"username": "two words", "role": "viewer"}, 422, "username"),
        ({"username": "bot", "role": "agent"}, 422, "role"),
        ({"username": "ada", "role": "viewer", "password": "password123"}, 422, "password"),
    ],
)
def test_a_bad_person_is_refused_whole(api, pages, person, status, field):
    refusal = api.refused("POST", "/people", **person)
    assert (refusal[0], refusal[1].partition(":")[0]) == (status, field)
    assert Person.objects.count() == 1


def test_a_new_role_holds_from_the_next_request(pages):
    other = Pages("admin", "grace")
    pages.submit(f"/people/{other.person.pk}", role="viewer")
    assert other.client.get("/people").status_code == 403


def test_the_last_admin_stays(api, pages):
    path = f"/people/{pages.person.pk}"
    assert api.refused("PATCH", path, role="viewer")[0] == 409
    assert api.refused("PATCH", path, is_active=False)[0] == 409
    assert "is the only admin" in pages.submit(path, role="viewer").text
    assert "is the only admin" in pages.submit(path, is_active="no").text
    assert Person.objects.filter(role="admin", is_active=True).exists()
    api.post("/people", username="grace", role="admin")
    assert api.patch(path, role="viewer")["role"] == "viewer"


def test_two_admins_stepping_down_at_once_leave_one(transactional_db):
    calls = [(Api("admin"), Pages("admin", name).person.pk) for name in ("ada", "grace")]
    answers = together(lambda api, pk: api.send("PATCH", f"/people/{pk}", {"role": "viewer"}), calls)
    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert Person.objects.filter(role="admin").count() == 1


def test_one_name_taken_by_several_at_once_is_a_conflict(transactional_db):
    body = {"username": "ada", "role": "viewer"}
    answers = together(lambda api: api.send("POST", "/people", body), [(Api("admin"),) for _ in range(6)])
    assert sorted(answer.status_code for answer in answers) == [201, 409, 409, 409, 409, 409]


def test_a_token_made_on_the_page_is_shown_once_stored_hashed_and_revocable(pages):
    secret = re.search(
        r"thrice_[\w-]{43}", pages.submit("/people/tokens", name="ci", role="agent", agent="bot").text
    )[0]
    assert secret not in pages.read("/people/tokens") + everything_stored()
    assert status_with(secret) == 200
    assert Token.objects.get().used_at
    pages.submit(f"/people/tokens/{Token.objects.get().pk}/revoke")
    assert status_with(secret) == 401


def test_a_token_made_by_the_api_is_shown_once_even_on_a_replay(api):
    first, replay = (
        api.send("POST", "/tokens", {"name": "ci", "role": "agent"}, "k").json() for _ in range(2)
    )
    assert replay == first | {"secret": None}
    assert first["secret"] not in str(api.get("/tokens")) + everything_stored()
    assert status_with(first["secret"]) == 200
    api.post(f"/tokens/{first['id']}/revoke")
    assert status_with(first["secret"]) == 401


def test_a_session_opens_no_route_and_a_token_no_page(api, pages):
    assert pages.client.get("/api/v1/runs").status_code == 401
    assert api.client.get("/runs").url.startswith("/sign-in")
