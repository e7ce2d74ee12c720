"""Where the token comes from."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from amicus import AmicusError
from amicus.web.access import load_token


def test_it_is_made_once_and_kept_for_its_owner_alone_though_servers_start_together(home):
    with ThreadPoolExecutor(8) as pool:
        (token,) = set(pool.map(lambda _: load_token(), range(8)))
    (file,) = home.iterdir()
    assert (file.read_text().strip(), stat.S_IMODE(file.stat().st_mode)) == (token, 0o600)
    file.unlink()
    assert len(token) >= 32
    assert load_token() != token


def test_the_variable_decides_and_is_not_stored(home, monkeypatch):
    monkeypatch.setenv("AMICUS_TOKEN", "chosen=1\n")
    assert (load_token(), home.exists()) == ("chosen=1", False)
    monkeypatch.setenv("AMICUS_TOKEN", "")
    assert load_token() == (home / "token").read_text().strip()


@pytest.mark.parametrize("token", ["two words", "χάρις"])
def test_a_variable_that_no_header_could_carry_is_refused(monkeypatch, token):
    monkeypatch.setenv("AMICUS_TOKEN", token)
    with pytest.raises(AmicusError, match="AMICUS_TOKEN must be printable ASCII"):
        load_token()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.chmod(0o644), "is open to other accounts; delete it"),
        (lambda file: file.write_text("\n"), "does not hold a token; delete it"),
    ],
)
def test_a_stored_token_that_protects_nothing_is_refused(home, spoil, cause):
    load_token()
    spoil(home / "token")
    with pytest.raises(AmicusError, match=cause):
        load_token()
