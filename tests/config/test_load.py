from pathlib import Path

import pytest

from agenttop.config.analysis import Price
from agenttop.config.load import load_settings
from agenttop.config.mistakes import describe_mistake
from agenttop.config.section import NonNegative
from agenttop.config.settings import Settings
from agenttop.config.sources import Address
from agenttop.model.errors import InputError
from agenttop.model.vocabulary import Kind

WHOLE = """
default_source = "prod"

[sources.prod]
tempo = "https://tempo.example/tempo"
ca_file = "certs/ca.pem"

[prices."llama-3.1"]
input = 1
output = 2.5

[[rules]]
name = "fetch *"
kind = "tool"
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.toml"


def test_no_config_file_means_defaults():
    assert load_settings() == Settings()


@pytest.mark.parametrize("text", [WHOLE, "\ufeff" + WHOLE.replace("\n", "\r\n")], ids=["plain", "notepad"])
def test_a_file_gives_sources_prices_and_rules(file, text):
    file.write_bytes(text.encode())
    settings = load_settings(file)
    assert str(settings.sources["prod"].address) == "https://tempo.example/tempo"
    assert settings.sources["prod"].ca_file == str(file.parent / "certs" / "ca.pem")
    assert settings.prices["llama-3.1"].output == 2.5
    assert settings.rules[0].kind is Kind.TOOL


def test_the_flag_beats_the_variable_which_beats_the_usual_place(tmp_path, monkeypatch):
    files = [tmp_path / "agenttop" / "config.toml", tmp_path / "variable.toml", tmp_path / "flag.toml"]
    files[0].parent.mkdir()
    for nesting, path in enumerate(files, 1):
        path.write_text(f"limits.nesting = {nesting}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert load_settings().limits.nesting == 1
    monkeypatch.setenv("AGENTTOP_CONFIG", str(files[1]))
    assert load_settings().limits.nesting == 2
    assert load_settings(files[2]).limits.nesting == 3


def test_a_named_file_must_exist(file):
    with pytest.raises(InputError, match=r"config\.toml: cannot read"):
        load_settings(file)
    with pytest.raises(InputError, match="cannot read"):
        load_settings(Path("~no-such-user/config.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defualt_source = 'a'", "defualt_source: unknown key; did you mean `default_source`?"),
        (
            "[sources.prod]\ntempo = 'http://t'\ntenent = 'a'",
            "sources.prod.tenent: unknown key; did you mean `tenant`?",
        ),
        ("[sources.prod]\ntempo = 'http://t'\nretries = '3'", "sources.prod.retries: expected a whole number"),
        ("[sources.prod]\ntenant = 'a'", "sources.prod: a source needs exactly one of"),
        ("[sources.prod]\njaeger = 'grpc://j:1'", "sources.prod: `jaeger` is not an http"),
        ("[sources.a]\njaeger = 'j'\nheaders = {X-Team = 1}", "sources.a.headers.X-Team: expected text"),
        ("default_source = 'b'\n[sources.a]\njaeger = 'j'", "`default_source` must name one of"),
        ("[prices.'llama-3.1']\ninput = -1", 'prices."llama-3.1".input: expected a number >= 0'),
        ("[prices.m]\ninput = inf\noutput = 1", "prices.m.input: expected a number <="),
        ("[prices.m]\noutput = 1", "prices.m: needs the key `input`"),
        ("[[rules]]\nname = 'a'\nkind = 'llm'\n[[rules]]\nname = 'b'\nkind = 'tools'", "rules[2].kind: not a known"),
        ("[[rules]]\nname = 'a'\nphase = 'retreival'", "did you mean `retrieval`?"),
        ("[rules]\nname = 'a'", "rules: expected a list, got a table"),
        ("a = 1\nb = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_reported_with_file_and_key(file, text, message):
    file.write_text(text)
    with pytest.raises(InputError) as error:
        load_settings(file)
    assert str(error.value).startswith(f"{file}: ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("value", "expected", "message"),
    [
        (1, str, "expected text in quotes, got a whole number"),
        ("a", int, "expected a whole number, got text in quotes"),
        (True, float, "expected a number, got true or false"),
        (1.5, bool, "expected true or false, got a number"),
        ([], dict[str, str], "expected a table, got a list"),
        (1, str | None, "expected text in quotes, got a whole number"),
        ([], str | int | None, "expected text in quotes, got a list"),
        (-1, NonNegative, "expected a number >= 0.0"),
        ({"output": 1}, Price, "needs the key `input`"),
    ],
)
def test_msgspec_still_words_its_errors_as_they_are_translated(value, expected, message):
    """msgspec gives the cause of an error only as text, so an upgrade that rewords it must fail here."""
    assert describe_mistake(value, expected) == message


@pytest.mark.parametrize(
    "line",
    [
        "tempo = 'http://t'\ntoken = 'hunter2'",
        "tempo = 'http://t'\ntoken_env = 'hunter2-abc'",
        "tempo = 'http://t'\nretries = 'hunter2'",
        "tempo = 'http://t'\ntoken_env = hunter2",
        "tempo = 'http://me:hunter2@t:port'",
        "tempo = 'http://me:hunter2/x@t'",
        "tempo = 'http://t'\nproxy = 'ftp://me:hunter2@p'",
    ],
)
def test_a_misplaced_secret_is_not_repeated(file, line):
    file.write_text(f"[sources.prod]\n{line}")
    with pytest.raises(InputError) as error:
        load_settings(file)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[prices.gpt-4.1]\ninput = 1\noutput = 2", 'in quotes: [prices."gpt-4.1"]'),
        ("[prices.m-1.2.3]\ninput = 1\noutput = 2", 'in quotes: [prices."m-1.2.3"]'),
        ('[sources.p]\njaeger = "http://j"\ndefault_source = "p"', "move it to the top"),
        ('[sources.p.header]\nteam = "a"', "did you mean `headers`"),
    ],
)
def test_a_key_that_toml_put_elsewhere_is_explained(file, text, advice):
    file.write_text(text)
    with pytest.raises(InputError) as raised:
        load_settings(file)
    assert advice in str(raised.value)


@pytest.mark.parametrize("password", ["left/right", "left@middle/right", "left@middle#right"])
def test_a_password_that_breaks_its_url_is_refused_unprinted(password):
    with pytest.raises(ValueError, match=r"URL|in a password") as refusal:
        Address.parse(f"https://me:{password}@tempo.example")
    assert not any(part in str(refusal.value) for part in ("left", "middle", "right"))


@pytest.mark.parametrize("address", ["https://proxy.example/a@b", "https://proxy/@team/tempo", "http://proxy:81/a@b"])
def test_a_path_may_hold_an_at_sign_beside_a_password(address):
    assert str(Address.parse(address.replace("//", "//me:secret@"))) == address


@pytest.mark.parametrize(("written", "meant"), [("runs", "{folder}/runs"), ("~/runs", "/home/me/runs"), ("/a", "/a")])
def test_the_stores_path_counts_from_the_config_file(file, monkeypatch, written, meant):
    monkeypatch.setenv("HOME", "/home/me")
    file.write_text(f"store.path = '{written}'")
    assert load_settings(file).store.path == meant.format(folder=file.parent)
