from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.db.models import F
from django.test import Client

from tests.support.threads import together
from thrice.core.accounts import services as accounts
from thrice.core.accounts import throttle
from thrice.core.models import SignInTry
from thrice.core.roles import COMMAND_LINE

PASSWORD = "a long enough phrase"


@pytest.fixture
def ada(db):
    return accounts.add_person(COMMAND_LINE, "ada", "reviewer", PASSWORD)


def sign_in(username="ada", password="wrong", **request):
    return Client().post("/sign-in", {"username": username, "password": password}, **request)


def pass_minutes(minutes):
    SignInTry.objects.update(made_at=F("made_at") - timedelta(minutes=minutes))


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_five_wrong_passwords_stop_a_name_from_any_address(ada, name):
    assert [sign_in(name, REMOTE_ADDR=f"192.0.2.{n}").status_code for n in range(6)] == [422] * 5 + [429]
    pass_minutes(10)
    refused = sign_in(name, PASSWORD)
    assert "Try again in 5 minutes" in refused.text
    assert 240 < int(refused["Retry-After"]) <= 300
    pass_minutes(5)
    assert sign_in(name, PASSWORD).status_code == (302 if name == "ada" else 422)


def test_a_link_still_works_and_lifts_the_wait(ada):
    for _ in range(5):
        sign_in()
    assert Client().get(accounts.issue_link(COMMAND_LINE, ada)).url == "/"
    assert sign_in(password=PASSWORD).status_code == 302
    assert not SignInTry.objects.exists()


def test_one_address_cannot_try_name_after_name(ada, settings):
    for number in range(50):
        throttle.count_try(f"guess-{number}", "192.0.2.7")

    def status(peer, forwarded):
        return sign_in("ada", PASSWORD, REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded}).status_code

    assert (status("192.0.2.7", "192.0.2.8"), status("192.0.2.8", "192.0.2.7")) == (429, 302)
    # Behind a proxy that is not named, the address is the proxy's, and would stop everyone.
    settings.SESSION_COOKIE_SECURE = True
    assert status("192.0.2.7", "") == 302
    settings.THRICE_TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    assert status("10.0.0.1", "192.0.2.8, 192.0.2.7, 10.0.0.2") == 429
    assert status("10.0.0.1", "192.0.2.7, 192.0.2.8") == 302


def test_tries_that_are_sent_together_do_not_pass_the_limit(transactional_db):
    statuses = together(lambda: sign_in().status_code, [()] * 10)
    assert set(statuses) <= {422, 429}
    assert statuses.count(422) <= 5
