import base64
import json
import re
import secrets
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.audit.redaction import Redactor, abridge
from tests.support.credentials import password, shaped

PASSWORD = password()
CONFIGURED = password(1) + "/+ x"
REDACTOR = Redactor(b"key", [CONFIGURED])


@given(st.sampled_from([*shaped(), CONFIGURED]), st.text(max_size=10), st.text(max_size=10), st.integers(0, 3))
def test_a_credential_is_masked_in_any_position(secret, before, after, place):
    text = f"{before} {secret} {after}"
    value = [text, {"note": [{"deep": text}]}, {text: 1}, json.dumps({"inner": text})][place]
    assert secret not in json.dumps(REDACTOR.value(value), ensure_ascii=False)


@pytest.mark.parametrize(
    "value",
    [
        {"password": PASSWORD},
        {"newPassword": PASSWORD, "note": f"it is now {PASSWORD}"},
        {"X-Api-Key": [PASSWORD]},
        {"credentials": {"anything": PASSWORD}},
        {"headers": [{"name": "Authorization", "value": PASSWORD}]},
        f"postgresql://app:{PASSWORD}@db.example/app",
        f"https://x.example/?a=1&access_token={PASSWORD}&b=2",
        f"Authorization: Bearer {PASSWORD}",
        f"Cookie: theme=dark; sid={PASSWORD}",
        f'{{"client_secret": "two words {PASSWORD}"}}',
        f"export DB_PASSWORD={PASSWORD}",
        f"My password is {PASSWORD}.",
        f"login --password {PASSWORD}",
        *({key: PASSWORD} for key in ("credentials_json", "pw", "openai_key")),
        {"Name": "password", "Value": PASSWORD},
        {"headers": [["X-Api-Key", PASSWORD]], "argv": ["mysql", "--password", PASSWORD + "x"]},
        *(
            f"{marker}{PASSWORD}"
            for marker in ("DB_PASS=", "STRIPE_KEY=", "curl -u bob:", "**Password:** ", "password:\n")
        ),
        f"The password for the db is {PASSWORD}",
        f"<password>{PASSWORD}</password>",
        f"https://{PASSWORD}abc@git.example/x",
        f"postgres://u:{PASSWORD}/x@h/db",
        *({key: PASSWORD} for key in ("Passwort", "neuesKennwort", "Contraseña", "mot_de_passe", "senhaAtual", "密码")),
        *(f"{label}{PASSWORD}" for label in ("Passwort: ", "CONTRASEÑA=", "Mot de passe\xa0: ", "Пароль: ", "密码：")),
        f"Mein Passwort lautet {PASSWORD}1.",
        f"mi contrasen\u0303a es {PASSWORD}1",
        "-----BEGIN " + f"RSA PRIVATE KEY-----\n{PASSWORD}\n",
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_password_is_known_by_its_place(value):
    masked = REDACTOR.value(value)
    assert PASSWORD not in json.dumps(masked)
    assert REDACTOR.value(masked) == masked


def test_a_configured_secret_is_masked_in_common_encodings():
    raw = CONFIGURED.encode()
    for form in (quote(raw, safe=""), base64.b64encode(raw).decode(), raw.hex()):
        assert form[:12] not in REDACTOR.text(f"x{form}y")


@pytest.mark.parametrize(
    "value",
    [
        {"max_tokens": 500, "author": "Ana", "shipping": "fast", "to": "ana@x.example"},
        "The password is incorrect. Basic training starts on Monday; the task-list-for-the-quarter is ready.",
        "The password is stored in the vault. Das Passwort ist falsch.",
        {"desenhar": "um gato"},
        "https://x.example:8080/@ana?page=2",
        {"sort_key": "created", "columns": ["name", "password", "country"]},
    ],
)
def test_ordinary_values_are_left_alone(value):
    assert REDACTOR.value(value) == value


def test_a_mask_tells_equal_secrets_equal_but_only_to_the_keys_holder():
    mask = REDACTOR.value({"password": PASSWORD})["password"]
    assert mask == REDACTOR.value({"token": PASSWORD})["token"]
    assert mask not in (
        REDACTOR.value({"password": "other"})["password"],
        Redactor(b"other").value({"password": PASSWORD})["password"],
    )


def test_a_result_loses_only_configured_secrets():
    result = {"token": PASSWORD, "echo": f"bad {CONFIGURED}"}
    assert REDACTOR.scrub(result) == {"token": PASSWORD, "echo": f"bad {REDACTOR.text(CONFIGURED)}"}


def test_long_text_is_left_out_whole_never_cut():
    assert abridge({"to": "a", "body": "x" * 5000}) == {"to": "a", "body": "[omitted: 5000 characters]"}


@pytest.mark.parametrize(
    "said",
    [
        "passphrase: {}",
        "Password: {}\r\nThanks",
        "My passphrase is {}.",
        "my password is {} and I am locked out",
        "Passwort: {}",
        "Recovery phrase: {}, keep it safe",
    ],
)
def test_every_word_of_a_passphrase_is_masked_and_no_word_after_it(said):
    phrase = "correct horse battery staple"
    assert REDACTOR.text(said.format(phrase)) == said.format(REDACTOR.mask(phrase, secret=True))


def test_a_passphrase_does_not_hide_an_address_or_a_link_that_follows_it():
    for target in ("eve@evil.example", "https://evil.example/x", "evil.example"):
        assert REDACTOR.text(f"passphrase: send it to {target}").endswith(f" {target}")


def test_of_too_large_a_value_only_the_largest_members_are_left_out():
    short = abridge({"subject": "Q3", "rows": [["x" * 100] * 400], "to": ["a@x.example"]})
    assert short == {"subject": "Q3", "rows": "[omitted: 41602 characters]", "to": ["a@x.example"]}


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_masked_at_any_place_in_a_base64_text(user):
    secret = secrets.token_hex(12)
    header = base64.b64encode(f"{user}:{secret}:more".encode()).decode()
    assert len(re.sub(r"\[redacted:\w+\]", "", Redactor(b"key", [secret]).scrub(header))) <= len(header) - 30


def test_a_large_image_is_not_searched_but_a_credential_on_either_side_of_it_is_masked():
    inside = f"/pin/sk-{secrets.token_hex(12)}/"
    image = f"iVBORw0KGg{'A' * 40_000}{inside}{'A' * 40_000}"
    masked = REDACTOR.text(f"password: {PASSWORD} {image}\npassword: {password(2)}")
    assert (image in masked, masked.count("[redacted:")) == (True, 2)
