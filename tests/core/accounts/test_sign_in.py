from datetime import timedelta

import pytest
from django.test import Client

from thrice.core import clock
from thrice.core.accounts import services as accounts
from thrice.core.models import Person, SignInLink
from thrice.core.roles import COMMAND_LINE

PASSWORD = "a long enough phrase"


@pytest.fixture
def ada(db):
    return accounts.add_person(COMMAND_LINE, "ada", "reviewer", PASSWORD)


def signed_in(client):
    return client.get("/account").status_code == 200


def sign_in(client, query="", username="ada", password=PASSWORD):
    return client.post(f"/sign-in{query}", {"username": username, "password": password})


def test_signing_in_leads_to_the_page_that_was_wanted(client, ada):
    asked = client.get("/runs?status=failed").url
    assert sign_in(client, asked.removeprefix("/sign-in")).url == "/runs?status=failed"
    assert signed_in(client)


@pytest.mark.parametrize("wanted", ["https://example.com/", "//example.com", "javascript:go()", "nonsense"])
def test_signing_in_never_leads_off_the_site(client, ada, wanted):
    assert sign_in(client, f"?next={wanted}").url == "/"


@pytest.mark.parametrize("wrong", [{"password": "not the password"}, {"username": "nobody"}])
def test_a_wrong_name_and_a_wrong_password_get_the_same_answer(client, ada, wrong):
    assert "That username and password do not match." in sign_in(client, **wrong).text
    assert not signed_in(client)


def test_a_name_typed_in_full_width_letters_signs_in(client, db):
    accounts.add_person(COMMAND_LINE, "ｋｅｎ", "viewer", PASSWORD)
    sign_in(client, username="ｋｅｎ")
    assert signed_in(client)


def test_signing_out_ends_the_session(client, ada):
    sign_in(client)
    client.post("/sign-out")
    assert not signed_in(client)


def test_the_first_admin_has_no_password(db):
    admin = accounts.first_admin(COMMAND_LINE)
    assert not admin.has_usable_password()
    assert accounts.first_admin(COMMAND_LINE) == admin


def test_a_link_works_once_and_is_not_stored(client, ada):
    link = accounts.issue_link(COMMAND_LINE, ada)
    assert link.rpartition("/")[2] not in str(SignInLink.objects.values().get())
    assert client.head(link).status_code == 405
    assert client.get(link).url == "/"
    assert signed_in(client)
    second = Client()
    assert second.get(link).status_code == 410
    assert not signed_in(second)


def test_a_link_ends_after_a_day_or_when_another_is_issued(client, ada):
    replaced = accounts.issue_link(COMMAND_LINE, ada)
    with clock.at(clock.now() - timedelta(hours=24, seconds=1)):
        expired = accounts.issue_link(COMMAND_LINE, ada)
    assert [client.get(link).status_code for link in (replaced, expired)] == [410, 410]


def test_deactivating_ends_every_way_in_and_reactivating_revives_no_session(client, ada):
    sign_in(client)
    link = accounts.issue_link(COMMAND_LINE, ada)
    accounts.change_person(COMMAND_LINE, ada, is_active=False)
    assert sign_in(Client()).status_code == 422
    accounts.change_person(COMMAND_LINE, ada, is_active=True)
    assert not signed_in(client)
    assert client.get(link).status_code == 410


def test_changing_a_password_takes_the_current_one_and_ends_other_sessions(client, ada):
    other = Client()
    sign_in(client), sign_in(other)
    wrong = client.post("/account", {"current_password": "wrong", "password": "another long phrase"})
    assert "That is not your current password." in wrong.text
    client.post("/account", {"current_password": PASSWORD, "password": "another long phrase"})
    assert Person.objects.get().check_password("another long phrase")
    assert (signed_in(client), signed_in(other)) == (True, False)


def test_a_link_replaces_a_forgotten_password_once(client, ada):
    client.get(accounts.issue_link(COMMAND_LINE, ada))
    assert "too short" in client.post("/account", {"password": "short"}).text
    assert client.post("/account", {"password": "another long phrase"}).status_code == 302
    assert client.post("/account", {"password": "yet another phrase"}).status_code == 422
    assert Person.objects.get().check_password("another long phrase")


@pytest.mark.parametrize(("site", "offered"), [("same-origin", True), ("cross-site", False)])
def test_a_form_without_its_csrf_token_is_refused_and_only_our_own_is_offered_again(ada, site, offered):
    client = Client(enforce_csrf_checks=True, headers={"Sec-Fetch-Site": site})
    client.force_login(ada)
    response = client.post("/rules/new", {"text": "Typed with care.", "password": PASSWORD})
    assert response.status_code == 403
    assert ("Typed with care." in response.text) == offered
    assert PASSWORD not in response.text
