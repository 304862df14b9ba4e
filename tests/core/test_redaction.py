import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thrice.core import credentials
from thrice.core.redaction import MASK, mask_secrets

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zp2Lx9Vb4Nc8Rt1Ws6Yd3Hf5Jg0KmAeUoIiBn4Tz7"
SECRETS = [
    *(("{}", prefix + RANDOM) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "AIza", "ya29.")),
    *(("use {}.", prefix + RANDOM) for prefix in ("xoxb-12-", "hf_", "thrice_", "sk_live_", "glpat-")),
    ("id {}", "AKIA" + RANDOM[:16].upper()),
    ("cookie={};", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("curl -H 'Authorization: Bearer {}' x", "opaque-value"),
    ("Authorization: Basic {}", "dXNlcjpwYXNz"),
    ("with bearer {} please", RANDOM),
    ("postgres://app:{}@db/app", "hunter2"),
    ("export AWS_SECRET_ACCESS_KEY={}\nls", "wJal/K7MDENG+" + RANDOM[:27]),
    ("DEPLOY_TOKEN={}", RANDOM),
    ("MISTRAL_KEY={}", RANDOM),
    ("github_token: {}", RANDOM),
    ("api_key = {}", f"0123abcd4567ef89.{RANDOM[:16]}"),
    ("secret: {}", "SuperSecretValue2024"),
    ("Authorization=Bearer%20{}", "thrice_" + RANDOM),
    ("[1;32m{}[0m", "sk-" + RANDOM),
    ("postgres://app:{}@db/app", "p@ssw0rd"),
    ('{{"password": "{}"}}', "Tr0ub;4d,or)"),
    ("curl -s -u ada:{} https://x.test", "correcthorse"),
    ("curl -H 'Cookie: {}' x", f"theme=dark; sessionid={RANDOM}"),
    *((f"deploy {flag} {{}} --yes", RANDOM) for flag in ("--api-key", "--token", "--password")),
    ("https://x.test/?api_key={}&page=2", "0123456789abcdef0123"),
    ('{{"x-api-key": "{}"}}', RANDOM),
    ("My API key is {}.", RANDOM),
    ('{{"password": "{}"}}', "correcthorse"),
    ("DB_PASSWORD={} make", "s3cr3t!pw"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----", f"{RANDOM}\n{RANDOM}\nAb==\n"),
    ("-----BEGIN PRIVATE KEY-----\n{}… cut", f"{RANDOM}\n{RANDOM}"),
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_a_secret_is_masked_in_text_and_in_json_held_as_text(around, secret):
    text, masked = "Line\n" + around.format(secret), "Line\n" + around.format(MASK)
    assert mask_secrets(text) == mask_secrets(masked) == masked
    assert json.loads(mask_secrets(json.dumps({"a": text}))) == {"a": masked}


def test_a_field_is_masked_by_its_name():
    data = {
        "api_key": RANDOM,
        "n": [{"password": "hunter22", "Authorization": "Basic dXNlcjpwYXNz"}],
        "Set-Cookie": f"sid={RANDOM}",
        "id": RANDOM,
    }
    assert mask_secrets(data) == data | {
        "api_key": MASK,
        "Set-Cookie": MASK,
        "n": [{"password": MASK, "Authorization": f"Basic {MASK}"}],
    }


@pytest.mark.parametrize(
    "text",
    [
        "See sk-learn-pipeline-tutorial-part-2 and task-0123456789abcdef0123456789.",
        "hf_hub_download_with_retries_and_backoff(repo)",
        "The bearer of this letter needs Bearer authentication.",
        "Authorization: Bearer $TOKEN, or Authorization: Bearer YOUR_API_KEY",
        'api_key = os.environ["OPENAI_API_KEY"]; secret_key = settings.oauth2_secret_key',
        "login(password=password, other=form.password2); password = getpass2()",
        'input("Password: ") and {"password": "string"}',
        f'{{"next_page_token": "{RANDOM}", "max_tokens": 1000000000000000000}}',
        "commit bfd2593d4b416122e30cdefe0c72d322ef471611 at https://host:8080/a@b",
        f"PUBLIC_KEY={RANDOM} docker run -u 1000:100000 --token --dry-run-for-2-minutes --password --v2-only",
        "curl -u ada:$PASSWORD -H 'Cookie: sid=${SID}', and a cookie: oat and raisin",
        "token = base64.b64encode(raw_bytes); secret = hkdf_sha256v2x9(seed); api_key = keys2024by3ids4[0]",
        "private_key: Ed25519PrivateKey = ed25519.Ed25519PrivateKey.generate",
        "connect(token=base64_encoded_value, api_key=self.oauth2Client.apiKey)",
        "Your password is incorrect. postgres://app:${PASSWORD}@db",
    ],
)
def test_what_only_resembles_a_secret_is_left(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    "piece",
    [
        "sk-",
        "eyJ",
        "token=",
        "a.",
        "://a:",
        "password='",
        "Bearer ",
        "-----BEGIN PRIVATE KEY-----",
        "\\",
        "curl ",
        "cookie: a",
        "--",
    ],
)
def test_a_long_run_of_near_misses_is_read_in_one_pass(piece):
    """A search that started again at each piece would take hours."""
    assert mask_secrets(f"token=1{piece * 100_000} end").endswith(" end")


@given(st.text(), st.sampled_from(SECRETS), st.text())
def test_no_surrounding_text_lets_a_secret_through(before, form, after):
    around, secret = form
    assert secret not in mask_secrets(f"{before}\n{around.format(secret)} {after}")


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_passing_over_text_without_a_long_word_misses_no_secret(around, secret, monkeypatch):
    texts = [around.format(secret[:length]) for length in range(4, 30)]
    found = list(map(credentials.find, texts))
    monkeypatch.setattr(credentials, "_LONG_WORD", b"")
    assert list(map(credentials.find, texts)) == found
