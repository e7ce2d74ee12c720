import pytest


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["usage", "missing.db", "--json"], 1, "missing.db"),
        (["usage", "--json"], 2, "Missing argument"),
        (["usage", "any.db", "--as-of", "soon", "--json"], 2, "'soon' is not a time"),
        (["chats", "list", "--json", "missing.db"], 1, "missing.db"),
    ],
)
def test_a_failure_is_json_too(cli, tmp_path, monkeypatch, args, code, cause):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*args)
    assert (outcome.code, list(outcome.json)) == (code, ["error"])
    assert cause in outcome.json["error"]
    assert outcome.err == f"amicus: {outcome.json['error']}\n"


@pytest.mark.parametrize("args", [["usage", "missing.db"], ["usage", "--", "--json"]])
def test_without_the_flag_a_failure_leaves_stdout_empty(cli, tmp_path, monkeypatch, args):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*args)
    assert (outcome.code, outcome.out) == (1, "")
