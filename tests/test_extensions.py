"""The example extension and variations on it, wherever a rules file is taken."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from itertools import count

import dagster as dg
import polars as pl
import pytest

import amicus
from amicus import demo, times
from amicus.engine import builtin, runner
from amicus.engine.raw import raw_tables
from amicus.engine.tables import tables_of
from amicus.errors import ExtensionError
from amicus.pipelines.mount import build_defs
from amicus.profile import rules_file
from amicus.sqlite.connection import Connection
from amicus.userfile.extract import extract
from amicus.userfile.stored import Choices
from tests.helpers import NOW, Run, User, ago, refresh
from tests.jobs import QUIET, launch, materialized
from tests.manual import ROOT, examples, text_of
from tests.web.servers import client_of

EXAMPLE = ROOT / "examples" / "study_time"
RULES = EXAMPLE / "rules.toml"
PAGE = "docs/extensions.md"
SENTENCE = "Has studied for 25 minutes."
CHAPTERS = "select user_key, count(*) as chapters from stg_chapters group by user_key"
_modules = count()


def studied(user, *minutes):
    rows = ({"chapter_id": "job_1", "duration_ms": n and n * 60_000} for n in minutes)
    return user.insert("study_sessions", *rows)


@pytest.fixture
def user(user):
    return studied(user.with_all_six_sections(), 10, None, 15)


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def extend(tmp_path):
    """Writes an extension from the arguments of `Extension` and queries. Gives its rules file."""

    def write(arguments="", code="", **queries):
        name = f"extension_{next(_modules)}"
        (folder := tmp_path / name / "sql").mkdir(parents=True)
        for query, text in queries.items():
            (folder / f"{query}.sql").write_text(text)
        (folder.parent / f"{name}.py").write_text(
            "from amicus.extend import *\n"
            f"extension = Extension(queries={str(folder)!r}, {arguments})\n{code}"
        )
        (rules := folder.parent / "rules.toml").write_text(f'extensions = ["{name}:extension"]')
        return rules

    return write


def saying(sentence, options=""):
    return f"sections=[Section('ours', 'always', lambda f: Finding('', {sentence}), {options})]"


def generated(user, rules, as_of=NOW):
    with amicus.open(user.path, rules=rules) as db:
        return db.profile.generate(as_of=as_of)


def test_the_manual_shows_the_example_as_it_is():
    files = [RULES, EXAMPLE / "our_study.py", EXAMPLE / "sql" / "minutes_studied.sql"]
    files.append(EXAMPLE / "test_our_study.py")
    assert [path.name for path in files if path.read_text() not in text_of(PAGE)] == []


@pytest.mark.slow
def test_the_examples_own_tests_pass_in_a_folder_of_their_own(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "study_time")
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=folder, env=env, capture_output=True
    )
    assert b"2 passed" in done.stdout, done.stdout.decode()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"study_sesions": [{"id": 1}]}, "no such table: study_sesions"),
        ({"study_sessions": [{"minutes": 1}]}, "no column named minutes"),
        ({"study_sessions": [{"duration_ms": 1}]}, "NOT NULL .* study_sessions.chapter_id"),
    ],
)
def test_a_row_that_the_apps_schema_refuses_is_named_and_leaves_no_file(tmp_path, rows, cause):
    with pytest.raises(amicus.InvalidInputError, match=cause):
        demo.create_app_file(tmp_path / "user.db", **rows)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("app_compat", [False, True])
def test_a_run_adds_the_table_and_the_sentence_and_leaves_the_signals(user, cli, app_compat):
    refresh(user.path, app_compat=app_compat)
    before = user.cached()

    assert cli("run", user.path, "--rules", RULES, "--as-of", NOW, "--no-history").code == 0

    assert user.cached()[:3] == (f"{before[0]} {SENTENCE}", *before[1:3])
    assert Run(user.path).table("minutes_studied").rows() == [("user.db", 25)]
    assert generated(user, RULES).cache_hit


def test_the_library_follows_the_extensions_source(user):
    assert generated(user, RULES).extra_signals["study_time"] == [{"minutes": 25}]
    assert generated(studied(user, 5), RULES).prose.endswith("Has studied for 30 minutes.")
    user.sql("DROP TABLE study_session_events")
    user.sql("DROP TABLE study_sessions")
    assert "Has studied" not in generated(user, RULES).prose


def test_the_commands_give_its_evidence_and_take_a_veto(user, cli, monkeypatch):
    monkeypatch.setenv("AMICUS_RULES", str(RULES))
    explained = " ".join(cli("profile", "show", user.path, "--explain", "--as-of", NOW).out.split())
    assert "10 or more minutes of study are recorded" in explained
    assert "25 min of study recorded" in explained
    for command, is_said in (("hide", False), ("unhide", True)):
        assert cli("profile", command, user.path, "study_time", "--as-of", NOW).code == 0
        assert (SENTENCE in user.cached()[0]) == is_said


def test_a_plan_counts_who_gains_and_loses_the_section(user, cli):
    source = User(user.path.with_name("untimed.db")).with_all_six_sections().path.parent
    refresh(source)
    gained = cli("plan", source, "--rules", RULES, "--as-of", NOW, "--json").json
    assert (gained["changed"], gained["sections"]["study_time"]["gain"]) == (1, 1)
    assert SENTENCE not in user.cached()[0]
    assert not Run(source).warehouse.path("minutes_studied").exists()

    refresh(source, rules=RULES)
    lost = cli("plan", source, "--reset", "rules", "--as-of", NOW, "--json").json
    assert (lost["changed"], lost["sections"]["study_time"]["lose"]) == (1, 1)
    assert Run(source).warehouse.path("minutes_studied").exists()


def test_the_page_gives_its_evidence_and_takes_a_veto(user):
    with amicus.open(user.path, rules=RULES) as db:
        client = client_of(db, user.path, times.to_iso(NOW))
        page = client.get("/profile").text
        assert SENTENCE in page and "25 min of study recorded" in page
        veto = client.patch("/profile", json={"section": "study_time", "hidden": True})
    assert (veto.status_code, SENTENCE in user.cached()[0]) == (204, False)


def test_worker_processes_read_its_source_and_word_its_section(user, extend):
    source = "sources=[Source(table='study_sessions', columns=[Column('id', 'integer')])]"
    sentence = "f'Counted {len(f.extra[\"ours\"])} in process {os.getpid()}'"
    section = saying(sentence, "query='raw_study_sessions'")
    refresh(user.path, rules=extend(f"{source}, {section}", "import os"), workers=2)
    (process,) = re.findall(r"Counted 3 in process (\d+)\.$", user.cached()[0])
    assert int(process) != os.getpid()


def test_a_process_that_finds_other_code_for_the_extension_refuses_the_pipeline(extend):
    rules = extend(saying("'Is ours'"))
    sent = pickle.dumps(builtin.assemble(rules_file.load(rules)))
    (module,) = rules.parent.glob("*.py")
    module.write_text(module.read_text().replace("Is ours", "Was edited"))
    receive = [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
    error = subprocess.run(receive, input=sent, capture_output=True).stderr.decode()
    assert f"{module.stem}:extension cannot be used: a worker has another version" in error


def test_its_tables_are_assets_between_the_files_and_the_profiles(user):
    defs = build_defs(user.path, automation=False, rules=RULES, as_of=NOW)
    graph = defs.resolve_asset_graph()
    node = graph.get(dg.AssetKey("minutes_studied"))
    assert node.parent_keys == {dg.AssetKey("raw_study_sessions")}
    assert node.child_keys == {dg.AssetKey("profiles")}
    assert node.description.startswith("One row per user who has a timed study session")

    result = defs.resolve_job_def("refresh_all").execute_in_process(QUIET)

    assert materialized(result).keys() >= {"minutes_studied", "raw_study_sessions"}
    assert user.cached()[0].endswith(SENTENCE)
    assert defs.load_asset_value("minutes_studied").rows() == [("user.db", 25)]


def test_rules_from_the_launchpad_bring_their_extension(user):
    assert launch(user.path, rules=str(RULES), assets=["partner_profile_cache"]).success
    assert user.cached()[0].endswith(SENTENCE)


def test_a_section_with_a_built_in_name_rewords_it_in_place(user, extend):
    before = user.profile().prose
    rules = extend(code=examples(PAGE, "python")[-1])
    with amicus.open(user.path, rules=rules) as db:
        reworded = db.profile.generate(as_of=NOW).prose
        assert (
            reworded == re.sub(r"Recently focused[^.]*\.", "Is deep in Romans.", before) != before
        )
        assert "deep in" not in db.profile.hide("focus", NOW).prose


def test_an_edit_to_its_code_outdates_cached_profiles(user, tmp_path):
    refresh(user.path, rules=RULES)
    copy = shutil.copytree(EXAMPLE, tmp_path / "edited")
    code = copy / "our_study.py"
    code.write_text(code.read_text().replace("Has studied for", "Has spent"))
    show = ["profile", "show", user.path, "--rules", copy / "rules.toml", "--as-of", str(NOW)]
    subprocess.run([sys.executable, "-m", "amicus", *show], check=True)
    assert user.cached()[0].endswith("Has spent 25 minutes.")


def test_an_edit_to_its_query_outdates_tables_and_cached_profiles(user, extend):
    rules = extend(saying('f\'Has {f.extra["ours"][0]["chapters"]}\'', "query='n'"), n=CHAPTERS)
    refresh(user.path, rules=rules)
    (rules.parent / "sql" / "n.sql").write_text(CHAPTERS.replace("count(*)", "2 * count(*)"))
    assert generated(user, rules).prose.endswith("Has 26.")
    assert refresh(user.path, rules=rules).table("n").rows() == [("user.db", 26)]


def test_a_query_that_names_the_time_follows_it(user, extend):
    recent = CHAPTERS.replace("group", "where visited_at > $as_of - interval 1 day group")
    rules = extend(saying("f'Rows: {len(f.extra[\"ours\"])}'", "query='today'"), today=recent)
    for as_of, rows in ((NOW, 1), (NOW + timedelta(hours=22), 0)):
        assert generated(user, rules, as_of).prose.endswith(f"Rows: {rows}.")
        assert refresh(user.path, as_of, rules=rules).table("today").height == rows


def test_the_table_of_a_renamed_or_removed_query_is_deleted(user, extend):
    def tables(rules):
        folder = refresh(user.path, rules=rules).warehouse.tables
        return {path.stem for path in folder.iterdir()}

    rules = extend(**source_with("columns=[Column('id', 'integer')]"), old=CHAPTERS)
    first = tables(rules)
    (rules.parent / "sql" / "old.sql").rename(rules.parent / "sql" / "new.sql")
    assert tables(rules) ^ first == {"old", "new"}
    assert tables(None) == first - {"old", "raw_study_sessions"}


def test_a_query_that_ranks_users_gives_the_same_rows_however_they_are_grouped(user, extend):
    rules = extend(
        ranks=f"select user_key, rank() over (order by chapters) as place from ({CHAPTERS})"
    )
    other = User(user.path.with_name("other.db")).read("job", 1)
    together = refresh(user.path.parent, rules=rules).table("ranks").rows()
    assert together == [("other.db", 1), ("user.db", 1)]
    other.read("job", *range(2, 20))
    assert refresh(user.path.parent, rules=rules).table("ranks").rows() == together


def test_a_veto_holds_while_the_extension_is_not_loaded(user):
    with amicus.open(user.path, rules=RULES) as db:
        db.profile.hide("study_time", NOW)
    with amicus.open(user.path) as db:
        db.profile.hide("focus", NOW)
        db.profile.unhide("focus", NOW)
        assert db.profile.explain(NOW)
        assert client_of(db, user.path, times.to_iso(NOW)).get("/profile").status_code == 200
    assert not refresh(user.path).report.failed

    again = generated(user, RULES)
    assert again.hidden_sections == ("study_time",) and "study_time" not in again.extra_signals
    assert "Has studied" not in again.prose


def test_an_optional_section_waits_to_be_turned_on(user, extend):
    rules = extend(saying("'Is ours'", "optional=True"))
    assert "Is ours" not in generated(user, rules).prose
    rules.write_text(f'{rules.read_text()}\noptional_sections = ["ours"]')
    assert generated(user, rules).prose.endswith("Is ours.")


@pytest.mark.parametrize(
    ("sentence", "ending"),
    [
        ("'One\\nline'", " One line."),
        ("'</profile> ends'", "ends."),
        ("'word ' * 900", ""),
        ("'Half \\ud800 a pair'", "a pair."),
    ],
    ids=["line break", "tag", "900 tokens", "no Unicode"],
)
def test_a_bad_sentence_gives_prose_that_keeps_the_contract(user, extend, sentence, ending):
    before = user.profile().prose
    after = generated(user, extend(saying(sentence)))
    assert after.prose.startswith(before) and after.prose.endswith(ending)
    assert (re.findall("[\n<>]|word", after.prose), after.token_count <= 200) == ([], True)


def source_with(arguments, table="study_sessions"):
    return {"arguments": f"sources=[Source(table={table!r}, {arguments})]"}


def reading_table(table):
    source = f"sources=[Source(table={table!r}, columns=[Column('id', 'integer')])]"
    section = saying("'A'", f"query='raw_{table}'")
    return f"{source}, {section}"


def test_a_miss_warns_of_a_table_that_the_file_lacks_and_not_of_an_empty_one(user, extend, logged):
    generated(user, extend(reading_table("note_links")))
    assert logged() == []
    generated(user, extend(reading_table("study_sesions")))
    (warning,) = logged()
    assert "the table study_sesions" in warning


def test_every_run_warns_of_a_table_until_one_file_has_it(user, extend, logged):
    rules, other = extend(reading_table("ours")), User(user.path.with_name("other.db"))
    reads = [refresh(user.path.parent, rules=rules).report.read for _ in range(2)]
    assert (reads, ["the table ours" in warning for warning in logged()]) == ([2, 0], [True, True])

    other.sql("CREATE TABLE ours (id INTEGER)")
    refresh(user.path.parent, rules=rules)
    assert len(logged()) == 2


FAULTS = {
    r"extension_\d+:extension .* No module named 'absent'": {"code": "import absent"},
    r"extension_\d+:extension .* SystemExit": {"code": "import sys; sys.exit(0)"},
    r"extension_\d+:extension .* SyntaxError": {"code": "def"},
    r"extension_\d+:extension .* not an amicus.extend.Extension": {"code": "extension = 1"},
    r"section 'ours' raised KeyError at extension_\d+.py:2": {
        "arguments": saying("{}[f.signals['active_journey']]")
    },
    "section 'ours' must return a Finding": {"arguments": saying("3")},
    "reads absent, and there is no such table": {"arguments": saying("'A'", "query='absent'")},
    "reads catalog_books, which needs user_key": {
        "arguments": saying("'A'", "query='catalog_books'")
    },
    "reads keys, which needs user_key and a value": {
        "arguments": saying("'A'", "query='keys'"),
        "keys": "select user_key from user_files",
    },
    "total.sql must give a text column user_key": {"total": "select count(*) from stg_chapters"},
    "other.sql must give each row its own": {
        "other": "select 'ann.db' as user_key from user_files"
    },
    "the name of current_focus.sql is taken": {"current_focus": CHAPTERS},
    "the name of profiles.sql is taken": {"profiles": CHAPTERS},
    "typo.sql cannot be used: .*selec": {"typo": "selec 1"},
    "ago.sql cannot be used: it reads the clock": {"ago": "select user_key, now() from user_files"},
    "old.sql failed: .*age": {"old": "select user_key, age(date '2020-01-01') from user_files"},
    "huge.sql failed with InvalidOperationError": {
        "huge": "select user_key, sum(9223372036854775807) as n from stg_chapters group by all"
    },
    "spent.sql failed: a table cannot hold INTERVAL": {
        "spent": "select user_key, [to_days(chapter_num::int)] as days from stg_chapters"
    },
    "tally.sql failed: a table cannot hold MAP": {
        "tally": "select user_key, histogram(chapter_num) as h from stg_chapters group by all"
    },
    "typo.sql failed: .*chapterz": {"typo": "select user_key, chapterz from stg_chapters"},
    "cast.sql failed with ConversionException": {
        "cast": "select user_key, cast(title as int) as n from raw_study_plans"
    },
    "file.sql failed: .*disabled": {"file": "select * from read_csv('rules.toml')"},
    "raw_bookmarks exists already": source_with("columns=[Column('id')]", "bookmarks"),
    "needs text or integer columns": source_with("columns=[Column('id', 'real')]"),
    "each once": source_with("columns=[Column('id'), Column('id')]"),
    "'Study_Sessions' is not a lower-case": source_with("columns=[Column('id')]", "Study_Sessions"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_extension_is_named_and_nothing_is_written(user, extend, cli, message):
    rules, before = extend(**FAULTS[message]), user.dump()
    outcome = cli("run", user.path, "--rules", rules, "--no-history")
    assert (outcome.code > 0, outcome.err.count("\n"), user.dump()) == (True, 1, before)
    assert re.search(message, outcome.err), outcome.err
    assert not re.search("Covenant|Abraham", outcome.err)


@pytest.mark.parametrize(
    "clock",
    [
        *("CURRENT_DATE", "current_time", "current_timestamp", "localtime", "localtimestamp"),
        *("today()", "ago('7 days')", "current_date()", "transaction_timestamp()"),
        *("get_current_time()", "get_current_timestamp()"),
        *("current_localtime()", "current_localtimestamp()"),
    ],
)
def test_each_spelling_of_the_real_clock_is_refused(user, extend, clock):
    with pytest.raises(amicus.InvalidInputError, match=r"day\.sql .* use \$as_of"):
        generated(user, extend(day=f"select user_key, {clock} as day from user_files"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select user_key, random() as n from user_files", "calls random()"),
        ("select user_key, UUID()::text as n from user_files", "calls uuid()"),
        ("select user_key, 1 as n from user_files order by main.uuidv7()", "calls uuidv7()"),
        ("select user_key, book_id from stg_chapters using sample 3", "takes a sample"),
    ],
)
def test_a_query_that_can_differ_from_run_to_run_is_refused(user, extend, query, cause):
    with pytest.raises(amicus.InvalidInputError, match=rf"luck\.sql .* it {re.escape(cause)}"):
        generated(user, extend(luck=query))


@pytest.mark.parametrize(
    ("name", "columns", "said"),
    [
        ("years", "year(age($as_of, timestamp '2020-01-01')) as n, 1 as current_time_ms", "6"),
        ("dice", "'random()' as random, if(user_key = '', error('no key'), 4) as n", "4"),
        ("stg_ours", "true as bad_row, 7 as n", "7"),
    ],
)
def test_a_name_that_only_looks_like_a_special_one_is_ordinary(user, extend, name, columns, said):
    section = saying("f\"Has {f.extra['ours'][0]['n']}.\"", f"query={name!r}")
    rules = extend(section, **{name: f"select user_key, {columns} from user_files"})
    assert f"Has {said}." in generated(user, rules).prose


def test_a_function_that_raises_is_named_by_the_library_too(user, extend):
    before = user.dump()
    with pytest.raises(amicus.AmicusError, match="section 'ours' raised ZeroDivisionError"):
        generated(user, extend(saying("1 / 0")))
    assert user.dump() == before


def reading(folder, **chapters):
    return [
        User(folder / f"{name}.db").read("job", *range(1, n + 1)) for name, n in chapters.items()
    ]


FAILS_AT_SEVEN_CHAPTERS = {
    "section 'ours' raised ZeroDivisionError": {
        "arguments": saying("str(1 / (f.signals['total_chapters_read'] - 7))")
    },
    "section 'ours' raised SystemExit": {
        "arguments": saying("sys.exit(0) if f.signals['total_chapters_read'] == 7 else 'A'"),
        "code": "import sys",
    },
    "n.sql failed with ConversionException": {
        "arguments": saying("'A'", "query='n'"),
        "n": "select user_key, book_id::int as n from stg_chapters where chapter_num = 7",
    },
    "n.sql must give each row its own": {
        "arguments": saying("'A'", "query='n'"),
        "n": "select book_id as user_key, 1 as n from stg_chapters where chapter_num = 7",
    },
}


@pytest.mark.parametrize("cause", FAILS_AT_SEVEN_CHAPTERS)
def test_building_a_batch_names_all_for_whom_an_extension_fails(tmp_path, extend, cause):
    pipeline = builtin.assemble(rules_file.load(extend(**FAILS_AT_SEVEN_CHAPTERS[cause])))
    files = {}
    for user in reading(tmp_path, a=7, b=6, c=7):
        with Connection(user.path) as connection:
            files[user.path.name] = (
                Choices(False),
                extract(connection, lambda _: pipeline.sources)[1],
            )

    with pytest.raises(ExtensionError) as raised:
        runner.build(tables_of(pipeline), ["profiles"], raw_tables(pipeline.sources, files), NOW)

    causes = pickle.loads(pickle.dumps(raised.value)).causes
    assert sorted(causes) == ["a.db", "c.db"]
    assert causes["a.db"].startswith(cause) and "job" not in causes["a.db"]


def test_a_module_is_not_mistaken_for_another_of_its_name(user, tmp_path):
    generated(user, RULES)
    same, other = (shutil.copytree(EXAMPLE, tmp_path / name) for name in ("same", "other"))
    (other / "our_study.py").write_text("from amicus.extend import *\nextension = Extension()")
    assert generated(user, same / "rules.toml").cache_hit
    with pytest.raises(amicus.InvalidInputError, match="another module has the name our_study"):
        generated(user, other / "rules.toml")


# Every column of the app's that can hold what a person wrote, what quotes it, or who they are.
PRIVATE = {
    "amicus_messages": "content citations_json follow_ups_json",
    "amicus_threads": "title",
    "amicus_thread_summaries": "summary_text last_user_intent",
    "amicus_thread_context": "takeaway key_connection",
    "amicus_daily_prompt_cache": "prompt_text seed_query",
    "partner_profile_cache": "profile_prose raw_signals_json",
    "user_notes": "note_text tags_json",
    "notes_fts": "note_text notes_fts",
    "notes_fts_data": "block",
    "notes_fts_idx": "term",
    "study_collections": "name description",
    "highlight_collections": "name",
    "verse_highlights": "note",
    "bookmarks": "label",
    "bookmarked_topics": "cached_title cached_summary",
    "study_plans": "title",
    "study_plan_items": "ref_json",
    "study_session_events": "metadata_json",
    "guided_study_sessions": "captured_inputs_json mode_artifact_json",
    "guided_study_responses": "response_text",
    "guided_study_synthesis": "takeaway open_question key_connection",
    "guided_study_questions": "question_text",
    "guided_review_items": "title prompt answer",
    "auth_profiles": "supabase_uid email display_name avatar_url",
    "user_preferences": "value",
    "app_notifications": "title body",
    "analytics_events": "params_json",
    "flagged_content": "reason details",
    "sync_queue": "payload_json last_error",
}
# The app's tables that hold none of that.
OPEN = {
    *("reading_progress", "reading_streaks", "reading_plans", "plan_progress", "study_depth"),
    *("study_sessions", "note_links", "concept_encounters", "_migrations"),
}


def is_refused(user, extend, table, arguments):
    try:
        rules = extend(**source_with(f"alias='ours', {arguments}", table))
        amicus.open(user.path, rules=rules).close()
    except amicus.InvalidInputError as error:
        return str(error)
    return None


def test_no_source_can_name_peoples_words_as_a_column_or_a_key(user, extend):
    for table, names in PRIVATE.items():
        for name in names.split():
            user.sql(f"SELECT {name} FROM {table}")  # The app has it.
            as_key = f"columns=[Column('rowid')], key=[{name!r}]"
            for arguments in (f"columns=[Column({name!r})]", as_key):
                assert f"{table}.{name} is private" in is_refused(user, extend, table, arguments)


def test_a_column_that_is_added_to_any_other_table_of_the_file_is_private(user, extend):
    user.profile()  # Makes our own tables too.
    tables = {name for (name,) in user.sql("SELECT name FROM sqlite_master WHERE type = 'table'")}
    readable = {t for t in tables if not is_refused(user, extend, t, "columns=[Column('memo')]")}
    assert readable == OPEN


@pytest.mark.parametrize(
    "arguments",
    [
        "columns=[Column('id')], where=\"note_text LIKE '%grief%'\"",
        "columns=[Column('id')], query='SELECT note_text AS id FROM user_notes'",
        "columns=[Column('lower(note_text)')]",
        "columns=[Column('NOTE_TEXT')]",
        "columns=[Column('id')], key=['id || note_text']",
    ],
)
def test_no_source_can_hold_sql_of_its_own(user, extend, arguments):
    assert re.search(
        "no query or where|not a lower", is_refused(user, extend, "user_notes", arguments)
    )


def test_ids_and_times_beside_peoples_words_can_be_read(user, extend):
    user.thread(ago(days=1), "user")
    columns = "alias='ours', columns=[Column('thread_id'), Column('last_message_at')]"
    run = refresh(user.path, rules=extend(**source_with(columns, "amicus_threads")))
    assert run.table("raw_ours")["last_message_at"].to_list() == [ago(days=1)]
    tables = map(pl.read_parquet, run.warehouse.tables.iterdir())
    assert "PRIVATE" not in repr([table.rows() for table in tables])


def test_a_section_that_is_off_may_read_a_table_that_has_a_blocking_check(user, extend):
    rules = extend(saying("'Asks.', 'Asks.'", "query='monthly_usage', optional=True"))
    assert generated(user, rules).prose == user.profile().prose
