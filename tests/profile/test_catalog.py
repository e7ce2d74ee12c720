import sqlite3
from contextlib import closing

import pytest

import amicus
from amicus import catalog
from tests.helpers import NOW, User, ago, refresh


@pytest.fixture
def scripture(tmp_path):
    path = tmp_path / "scripture.db"
    with closing(sqlite3.connect(path)) as con:
        con.executescript("""
            CREATE TABLE books (id, name, genre);
            CREATE TABLE scholars (id, name, tradition);
            INSERT INTO books VALUES ('tobit', 'The Book of Tobit', 'tale'), ('job', 'Job', NULL);
            INSERT INTO scholars VALUES ('macarthur', 'J. MacArthur', 'Evangelical · Reformed');
        """)
    return path


def test_the_bundled_catalog_is_whole():
    assert (len(catalog.bundled().books), len(catalog.bundled().scholars)) == (66, 80)


@pytest.mark.parametrize(
    ("descriptor", "tradition"),
    [
        ("Reformed Theology · 16th Century", "Reformed"),
        ("Evangelical Anglican", "Anglican"),
        ("Narrative Criticism", "Literary"),
        ("Historical-critical", "Critical"),
        ("Greek Grammar", None),
        ("Textual-Critical Scholarship · Contemporary", None),
        ("text critical notes", None),
        ("Evangelical · Textual-Critical", "Evangelical"),
        ("Textual-Critical and Historical-Critical", "Critical"),
    ],
)
def test_a_descriptor_has_the_first_listed_tradition_that_it_contains(descriptor, tradition):
    assert catalog.tradition_of(descriptor) == tradition


def test_net_bible_notes_counts_for_no_tradition(user, scripture):
    user.read("job", 1).opened("net", 21).opened("mac", 3)
    assert user.profile().raw_signals["tradition_distribution"] == {"Evangelical": 1}
    User(scripture).sql("INSERT INTO scholars VALUES ('netbible', 'NET', 'Textual-Critical')")
    with amicus.open(user.path, scripture_db=scripture) as db:
        assert db.profile.generate(as_of=NOW).preferred_traditions == ("Reformed",)


def test_a_content_database_replaces_the_catalog_but_not_the_panel_keys(user, scripture):
    user.read("tobit", 1, 2, 3, at=ago(days=2)).read("job", 1).opened("mac", 10).opened("calvin")
    with amicus.open(user.path, scripture_db=scripture) as db:
        profile = db.profile.generate(as_of=NOW)
    assert "focused on The Book of Tobit (tale)" in profile.prose
    assert "with J. MacArthur" in profile.prose
    assert profile.raw_signals["genre_distribution"] == {"tale": 1}
    assert profile.raw_signals["tradition_distribution"] == {"Reformed": 1}


def test_a_content_database_gives_the_length_of_its_books_if_it_has_them(
    user, scripture, monkeypatch
):
    monkeypatch.setenv("AMICUS_SCRIPTURE_DB", str(scripture))
    user.read("tobit", 1, 2, 3, 4).read("job", 1)
    assert "4 chapters of The Book of Tobit and 1 chapter of Job." in user.profile().prose
    User(scripture).sql("ALTER TABLE books ADD total_chapters")
    User(scripture).sql("UPDATE books SET total_chapters = 4 WHERE id = 'tobit'")
    assert "all of The Book of Tobit and 1 chapter of Job." in user.profile().prose


def test_the_apps_content_database_agrees_with_the_bundled_catalog(app_database):
    real, bundled = catalog.load(app_database("scripture.db")), catalog.bundled()
    assert real.chapter_counts == bundled.chapter_counts
    assert real.scholars["netbible"].tradition is None


def test_a_change_of_catalog_is_never_a_hit_or_skipped(user, scripture, monkeypatch):
    refresh(user.read("tobit", 1, at=ago(hours=1)).path)
    monkeypatch.setenv("AMICUS_SCRIPTURE_DB", str(scripture))
    assert set(refresh(user.path).report.written) == {"user.db"}
    User(scripture).sql("UPDATE books SET name = 'Tobias'")
    assert "Currently reading Tobias 1" in user.profile().prose


def test_a_file_that_is_no_content_database_is_named(user):
    with pytest.raises(amicus.FileError, match="not the app's content database: no table books"):
        catalog.load(user.path)
