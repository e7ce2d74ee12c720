"""The manual's examples run, and it stays in step with the product."""

import re
import shlex

import dagster as dg
import pytest

from amicus import demo
from amicus.cli import cli as commands
from amicus.pipelines.definitions import defs
from amicus.profile import rules_file
from amicus.settings.model import FIELDS
from amicus.sqlite import migrations
from tests.fleet.conftest import TABLES
from tests.helpers import NOW, User
from tests.manual import ROOT, examples, text_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/profile.md"])
def test_the_python_example_runs(page, user, monkeypatch, capsys):
    monkeypatch.chdir(user.with_all_six_sections().path.parent)
    (example,) = examples(page, "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("Studied 13 chapters total")


def test_the_rules_file_in_the_manual_is_the_defaults(tmp_path):
    (tmp_path / "rules.toml").write_text(*examples("docs/rules.md", "toml"))
    assert rules_file.load(tmp_path / "rules.toml") == rules_file.load()


def test_the_mounting_example_runs(user, tmp_path):
    (example,) = examples("docs/mounting.md", "python")
    user.used("2026-12-01", 7)
    exec(example.replace("/srv/users", str(user.path)), module := {})
    job = module["defs"].resolve_implicit_global_asset_job_def()
    wanted = (
        dg.AssetSelection.assets("queries_in_all").upstream().resolve(job.asset_layer.asset_graph)
    )
    assert (
        job.execute_in_process(asset_selection=list(wanted)).output_for_node("queries_in_all") == 7
    )


def test_the_readme_shows_the_demos_real_profiles(tmp_path):
    quoted = " ".join(re.findall(r"^> (.*)", text_of("README.md"), re.MULTILINE))
    files = demo.generate(tmp_path, 13, as_of=NOW)
    assert quoted == " ".join(User(files[n - 1]).profile().prose for n in (2, 13, 1))


@pytest.mark.slow
def test_the_readme_shows_a_real_plan(tmp_path, cli):
    (tmp_path / "new.toml").write_text("tradition_share = 0.5")
    assert cli("demo", tmp_path / "demo", "--as-of", NOW).code == 0
    asked = ("--rules", tmp_path / "new.toml", "--examples", 1, "--as-of", NOW)
    (shown,) = examples("README.md", "console")
    assert cli("plan", tmp_path / "demo", *asked).out.split() == shown.partition("\n")[2].split()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("README.md", [f"amicus {name}" for name in commands.list_commands(None)]),
        ("README.md", [f"(docs/{page.name})" for page in PAGES[1:]]),
        ("docs/formats.md", migrations.names()),
        ("docs/warehouse.md", [name for name in TABLES if not name.startswith(("stg_", "raw_"))]),
        ("docs/operations.md", [key.name for key in defs.resolve_asset_graph().asset_check_keys]),
        ("docs/settings.md", [f"`{name}`" for name in FIELDS]),
    ],
    ids=["commands", "pages", "migrations", "warehouse tables", "checks", "settings"],
)
def test_the_manual_names_all_of_them(page, names):
    assert [name for name in names if name not in text_of(page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked).lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


def test_the_page_on_servers_can_be_followed_and_gives_no_setting_as_a_flag(
    tmp_path, monkeypatch, cli
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "amicus.toml").write_text(*examples("docs/server.md", "toml"))
    lines = "".join(examples("docs/server.md", "sh")).splitlines()
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("amicus")]
    flags = {word.removeprefix("--no-").lstrip("-") for call in calls for word in call[1:]}
    assert not flags & {name.replace("_", "-") for name in FIELDS}

    demo.generate(tmp_path / calls[0][1], 6, as_of=NOW)  # Quicker than the whole `amicus demo`.
    outcomes = [cli(*call) for call in calls[1:] if call != ["serve"]]

    assert [(each.code, each.err) for each in outcomes] == [(0, "")] * 6
    assert all((tmp_path / name).exists() for name in ("report.html", "user-00002.zip"))
