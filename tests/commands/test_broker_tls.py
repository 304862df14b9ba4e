"""A broker's certificate and host name are verified, over real TLS on loopback."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given
from hypothesis import strategies as st
from kombu import Connection

from tests.crash.services import redis
from tests.support.stack import eventually, free_port
from thrice import brokers


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A private CA, and a certificate from it for `localhost` and not for 127.0.0.1."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on the PATH.")
    folder = tmp_path_factory.mktemp("keys")
    (folder / "extensions").write_text("subjectAltName=DNS:localhost\nauthorityKeyIdentifier=keyid")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=ca "
        "-addext keyUsage=keyCertSign",
        "req -newkey rsa:2048 -nodes -keyout broker.key -out request -subj /CN=broker",
        "x509 -req -in request -CA ca.pem -CAkey ca.key -set_serial 2 -extfile extensions -out broker.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def redis_port(keys):
    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    port = free_port()
    tls = f"--tls-port {port} --tls-cert-file broker.pem --tls-key-file broker.key --tls-auth-clients no"
    with redis(0, keys, *tls.split()) as server:
        eventually(lambda: listening() or server.poll() is not None, what="Redis")
        if server.poll() is not None:
            pytest.skip("This redis-server has no TLS.")
        yield port


@contextmanager
def amqp_listener(keys):
    """Yields its port, and the first bytes that each client sends once it has accepted the certificate."""
    context, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(keys / "broker.pem", keys / "broker.key")

    def listen():
        with suppress(OSError):
            while connection := listener.accept()[0]:
                with suppress(OSError), context.wrap_socket(connection, server_side=True) as secured:
                    heard.append(secured.recv(4))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=listen, daemon=True).start()
        yield listener.getsockname()[1], heard
        listener.shutdown(socket.SHUT_RDWR)


def doctor(stack, url):
    stack.environment["CELERY_BROKER_URL"] = url
    [line] = [line for line in stack.run("doctor").stdout.splitlines() if line.split()[1] == "broker"]
    return line


@pytest.mark.parametrize(
    ("address", "level", "words"),
    [
        ("localhost:{port}/0", "failed", "add ?ssl_ca_certs="),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", "failed", "mismatch"),
        ("localhost:{port}/0?ssl_ca_certs={ca}", "ok", "answers"),
        ("localhost:{port}/0?ssl_cert_reqs=none", "warning", "not to verify"),
    ],
)
def test_redis_is_verified(stack, keys, redis_port, address, level, words):
    line = doctor(stack, "rediss://" + address.format(port=redis_port, ca=keys / "ca.pem"))
    assert (line.split()[0], words in line) == (level, True), line


@pytest.mark.parametrize(
    ("address", "refusal"),
    [
        ("localhost:{port}/", "add ?ssl_ca_certs="),
        ("localhost:{port}/?ssl=1", "add ?ssl_ca_certs="),
        ("127.0.0.1:{port}/?ssl_ca_certs={ca}", "mismatch"),
        ("localhost:{port}/?ssl_ca_certs={ca}", ""),
    ],
)
def test_rabbitmq_is_told_nothing_until_it_is_verified(stack, keys, address, refusal):
    with amqp_listener(keys) as (port, heard):
        line = doctor(stack, "amqps://thrice:hunter2@" + address.format(port=port, ca=keys / "ca.pem"))
    assert (refusal in line, "is not trusted" in line, "hunter2" in line) == (True, bool(refusal), False), (
        line
    )
    assert set(heard) == (set() if refusal else {b"AMQP"})


def test_a_worker_says_why_it_refuses_a_broker_and_works_once_it_is_trusted(stack, keys, redis_port, model):
    url = f"rediss://localhost:{redis_port}/0"
    with amqp_listener(keys) as (port, _):
        for untrusted in (url, f"amqps://localhost:{port}/"):
            before = len(stack.log.read_text())
            refusing = stack.start("worker", CELERY_BROKER_URL=untrusted)
            eventually(lambda since=before: brokers.UNTRUSTED in stack.log.read_text()[since:], what="advice")
            refusing.kill()
    stack.environment["CELERY_BROKER_URL"] = f"{url}?ssl_ca_certs={keys / 'ca.pem'}"
    stack.web()
    stack.start("worker")
    stack.add_agent(model.url)
    assert stack.reached(stack.post("/runs", agent="writer", task="Write."))["status"] == "succeeded"


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("rediss://:hunter2@localhost?ssl_ca_certs=/missing.pem", "no readable certificate"),
        ("rediss://:hunter2@localhost?ssl_cert_reqs=maybe", "ssl_cert_reqs=required"),
        ("rediss://localhost;redis://localhost", "all of its addresses"),
        ("amqps://localhost;amqps://127.0.0.1", "only one amqps:// host"),
        ("amqps://localhost?ssl_password=hunter2", "has ssl_password"),
        ("rediss://:hunter2[@localhost", "percent-encode"),
    ],
)
def test_an_address_that_cannot_be_verified_is_refused_at_the_start(url, words):
    with pytest.raises(ImproperlyConfigured, match=words) as refusal:
        brokers.parse(url)
    assert "hunter2" not in str(refusal.value)


@given(
    st.sampled_from(["rediss", "amqps"]),
    st.sets(st.sampled_from(["ssl=1", "ssl_certfile=a", "ssl_cert_reqs=CERT_OPTIONAL", "heartbeat=5"])),
    st.integers(1, 3),
)
def test_no_other_option_turns_verification_off_for_any_address(scheme, options, count):
    url, tls = brokers.parse(";".join([f"{scheme}://localhost/?{'&'.join(sorted(options))}"] * count))
    connection = Connection(url, ssl=tls)
    for _ in range(count):
        assert brokers.verifies(connection.ssl)
        assert ssl.CERT_REQUIRED in (connection.ssl.get("ssl_cert_reqs"), connection.ssl.get("cert_reqs"))
        assert bool(connection.heartbeat) == ("heartbeat=5" in options)
        connection.maybe_switch_next()
