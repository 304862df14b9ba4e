from ipaddress import ip_network

import httpx
import pytest
from django.core.exceptions import ImproperlyConfigured

from thrice import environment
from thrice.core.accounts import services as accounts
from thrice.core.models import Person
from thrice.core.roles import COMMAND_LINE


@pytest.fixture
def proxy(db, settings):
    settings.THRICE_PROXY_USER_HEADER = "X-Forwarded-User"
    settings.THRICE_TRUSTED_PROXIES = [ip_network("10.0.0.5")]
    for name in ("ada", "zoë"):
        accounts.add_person(COMMAND_LINE, name, "reviewer")


def visit(client, name, peer="10.0.0.5", path="/account"):
    """Who the page is for, or else its status."""
    response = client.get(
        path, REMOTE_ADDR=peer, headers={"X-Forwarded-User": name.encode().decode("latin-1")}
    )
    return response.wsgi_request.actor.name if response.status_code == 200 else response.status_code


def test_the_header_is_ignored_by_default(client, db, settings):
    accounts.add_person(COMMAND_LINE, "ada", "admin")
    settings.THRICE_TRUSTED_PROXIES = [ip_network("10.0.0.5")]
    assert visit(client, "ada") == 302


def test_only_the_proxy_is_believed_and_only_for_pages(client, proxy):
    assert visit(client, "ada", peer="10.0.0.6") == 302
    assert visit(client, "ada", peer="::ffff:10.0.0.5") == "ada"
    assert {visit(client, "ada", path=path) for path in ("/api/v1/runs", "/metrics", "/mcp")} == {401}


def test_the_session_follows_the_proxy(api, client, proxy):
    assert [visit(client, name) for name in ("ada", "ada", "zoë", "")] == ["ada", "ada", "zoë", 302]
    entries = api.items("/audit?q=signed_in")
    assert [(each["actor"], each["details"]["method"]) for each in entries] == [
        ("zoë", "proxy"),
        ("ada", "proxy"),
    ]


def test_a_stranger_is_refused_unless_newcomers_get_a_role(client, proxy, settings):
    assert [visit(client, name) for name in ("ada", "new@example.com", "")] == ["ada", 403, 302]
    settings.THRICE_PROXY_ROLE = "viewer"
    assert visit(client, "new@example.com") == "new@example.com"
    assert Person.objects.get(username="new@example.com").role == "viewer"
    assert visit(client, "ada, admin") == visit(client, "x" * 200) == 403


def test_the_proxy_does_not_bring_back_someone_who_was_deactivated(client, proxy, settings):
    settings.THRICE_PROXY_ROLE = "viewer"
    assert visit(client, "ada") == "ada"
    accounts.change_person(COMMAND_LINE, Person.objects.get(username="ada"), is_active=False)
    assert visit(client, "ada") == 403


@pytest.mark.parametrize("proxies", ["", "0.0.0.0/0", "proxy.internal"])
def test_the_header_needs_the_proxys_address(monkeypatch, proxies):
    monkeypatch.setenv("THRICE_PROXY_USER_HEADER", "X-Forwarded-User")
    monkeypatch.setenv("THRICE_TRUSTED_PROXIES", proxies)
    with pytest.raises(ImproperlyConfigured, match="THRICE_TRUSTED_PROXIES"):
        environment.proxy_user_header()


def test_a_real_server_behind_tls_passes_djangos_checks_and_hears_its_proxy(stack):
    stack.environment |= {
        "THRICE_URL": "https://thrice.example.com",
        "THRICE_TRUSTED_PROXIES": "127.0.0.1",
        "THRICE_PROXY_USER_HEADER": "X-Forwarded-User",
        "THRICE_PROXY_ROLE": "viewer",
    }
    stack.web()
    assert stack.run("check", "--deploy").stdout == "System check identified no issues (0 silenced).\n"

    def get(**headers):
        return httpx.get(
            f"{stack.url}/account", headers={"Host": "thrice.example.com", **headers}, timeout=60
        )

    page = get(**{"X-Forwarded-User": "ada"})
    assert (page.status_code, "max-age=" in page.headers["Strict-Transport-Security"]) == (200, True)
    assert get(X_Forwarded_User="ada").status_code == 302
    assert get(**{"X-Forwarded-Proto": "http"}).headers["Location"] == "https://thrice.example.com/account"
