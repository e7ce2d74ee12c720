"""Where a value comes from, and how a wrong one is refused."""

import pickle
from dataclasses import replace

import pytest

import amicus
from amicus.settings import LASTING, Settings, as_variables, load_settings


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes amicus.toml in the working folder."""
    monkeypatch.chdir(tmp_path)

    def written(text, encoding="utf-8"):
        (tmp_path / "amicus.toml").write_text(text, encoding)
        return tmp_path / "amicus.toml"

    return written


@pytest.mark.parametrize(
    ("name", "in_file", "in_variable", "argument", "expected"),
    [
        ("workers", "2", "3", 4, [None, 2, 3, 4]),
        ("require_opt_in", "true", "No", True, [False, True, False, True]),
        ("app_waits", "false", "1", False, [False, False, True, False]),
        ("exclude", '["a"]', "b:c", [], [(), ("a",), ("b", "c"), ()]),
    ],
)
def test_an_argument_wins_over_a_variable_that_over_the_file_and_that_over_the_default(
    write, monkeypatch, name, in_file, in_variable, argument, expected
):
    loaded = [load_settings(**{name: None})]
    file = write(f"{name} = {in_file}")
    monkeypatch.setenv(variable := f"AMICUS_{name.upper()}", "")
    loaded.append(load_settings())
    monkeypatch.setenv(variable, in_variable)
    loaded += [load_settings(), load_settings(**{name: argument})]

    assert [getattr(each, name) for each in loaded] == expected
    assert [each.origin(name) for each in loaded] == ["default", str(file), variable, "argument"]


def test_settings_keep_their_origins_when_changed_or_sent_to_a_worker():
    settings = pickle.loads(pickle.dumps(replace(load_settings(write_back=True), force=True)))
    assert (settings.is_given("write_back"), settings.is_given("require_opt_in")) == (True, False)
    assert settings in {Settings(force=True)}


def test_the_files_paths_are_relative_to_it_and_links_are_kept(write, tmp_path, monkeypatch):
    (tmp_path / "latest").symlink_to("monday")
    file = write('source = "latest"\nrules = "~/rules.toml"\nscripture_db = "/srv/content.db"')
    monkeypatch.setenv("HOME", "/home/ann")
    monkeypatch.chdir(tmp_path.parent)

    settings = load_settings(config=file.relative_to(tmp_path.parent))

    assert (settings.source, settings.rules, settings.scripture_db) == (
        str(tmp_path / "latest"),
        "/home/ann/rules.toml",
        "/srv/content.db",
    )


def test_a_named_file_takes_the_place_of_the_one_in_the_working_folder(write, monkeypatch):
    folder = write("workers = 1\nwrite_back = false").parent
    (folder / "by_variable.toml").write_text("workers = 2")
    (folder / "by_flag.toml").write_text("workers = 3")
    monkeypatch.setenv("AMICUS_CONFIG", "by_variable.toml")
    assert (load_settings().workers, load_settings().write_back) == (2, True)
    assert load_settings(config="by_flag.toml").workers == 3


def test_another_folder_loads_the_same_from_the_variables_that_dev_passes_on(write, monkeypatch):
    file = write('source = "backups"\nworkers = 2\nrequire_opt_in = true')
    settings = load_settings(rules="r.toml", exclude=["a", "b"], require_opt_in=False)
    for name, text in as_variables(settings).items():
        monkeypatch.setenv(name, text)
    monkeypatch.chdir("/")

    assert load_settings() == replace(settings, rules=str(file.with_name("r.toml")))
    write("workers = 5")
    assert load_settings().workers == 5


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("require_optin = true", "no setting 'require_optin'; did you mean require_opt_in?"),
        ('workers = "4"', "workers must be a whole number from 1 to 256, not '4'"),
        ("workers = true", "workers must be a whole number"),
        ("# Ours\r\nwrite_back =\u00a0false", "line 2, column 13); the character there is U+00A0"),
        ("warehouse = \u201cprod\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("write_back = False", "not TOML: Invalid value (at line 1"),
        ('write_back = "false"', "write_back must be true or false, not 'false'"),
        ('exclude = "old"', "exclude must be a list of globs"),
        ('source = ""', "source must be a path, not ''"),
        ('warehouse = "../prod"', "warehouse must be up to 64 letters"),
        ('timezone = "Paris"', "timezone must be a time zone"),
        ("accept_removals = true", "accept_removals is for one run"),
        ("[rules]\nmax_tokens = 99\nwrite_back = false", "write_back is a setting; move it above"),
        ("max_tokens = 99\n[rules]", "there is no setting 'max_tokens'"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_runs(write, cli, user, home, text, named):
    file = write(text)
    outcome = cli("run", user.path)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert outcome.err.startswith(f"amicus: {file}: ") and named in outcome.err
    assert (user.cached(), home.exists()) == (None, False)


def test_the_file_is_utf_8_with_or_without_a_byte_order_mark(write):
    assert load_settings(config=write("workers = 2", "utf-8-sig")).workers == 2
    with pytest.raises(amicus.InvalidInputError, match="must be saved as UTF-8"):
        load_settings(config=write("workers = 2", "utf-16"))


def test_a_project_file_that_is_missing_or_a_broken_link_stops_the_command(write, cli, user):
    assert "typo.toml: no such file" in cli("run", user.path, "--config", "typo.toml").err
    (file := write("")).unlink()
    file.symlink_to("unmounted/amicus.toml")
    assert "amicus.toml: no such file" in cli("run", user.path).err
    assert user.cached() is None


@pytest.mark.parametrize(
    ("variable", "text", "wanted"),
    [
        ("AMICUS_WORKERS", "0", "a whole number from 1 to 256, not 0"),
        ("AMICUS_WORKERS", "many", "a whole number from 1 to 256, not 'many'"),
        ("AMICUS_WRITE_BACK", "flase", "true or false, not 'flase'"),
    ],
)
def test_a_wrong_variable_is_named(cli, user, monkeypatch, variable, text, wanted):
    monkeypatch.setenv(variable, text)
    outcome = cli("run", user.path)
    assert (outcome.code, outcome.err) == (2, f"amicus: {variable} must be {wanted}\n")


def test_the_port_variable_that_kubernetes_makes_for_a_service_is_not_ours(monkeypatch):
    monkeypatch.setenv("AMICUS_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8471


def test_config_gives_each_value_and_its_origin(write, cli, monkeypatch):
    file = str(write('warehouse = "prod"\n[rules]\ntradition_share = 0.5'))
    monkeypatch.setenv("AMICUS_WORKERS", "2")

    shown = cli("config", "--json").json

    assert list(shown) == list(LASTING)
    assert [shown[name] for name in ("warehouse", "rules", "workers", "write_back")] == [
        {"value": "prod", "origin": file},
        {"value": {"tradition_share": 0.5}, "origin": file},
        {"value": 2, "origin": "AMICUS_WORKERS"},
        {"value": True, "origin": "default"},
    ]
    assert ["workers", "2", "AMICUS_WORKERS"] in map(str.split, cli("config").out.splitlines())


def test_config_names_a_wrong_rule(write, cli):
    write("[rules]\ntradition_share = 50")
    assert "amicus.toml: tradition_share must be a number from 0 to 1" in cli("config").err
