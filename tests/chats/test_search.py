import json
import random
import unicodedata

import pytest

from amicus import Citation
from amicus.chats.model import markers
from amicus.chats.search import finding, folding, matching

MACARTHUR = Citation("section_panel:romans-9-s1-mac", "section_panel", "MacArthur on Romans 9")


@pytest.fixture
def say(db):
    db.chats.create_thread("Words", "t")
    return lambda text, *sources: db.chats.append_message("t", "assistant", text, None, sources)


def matched(hit):
    return hit.snippet[hit.match_start : hit.match_end]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("αγαπη", "ἀγάπη"),
        ("τη αγαπη του", "τῇ ἀγάπῃ τοῦ"),
        ("ἀγάπη", "ΑΓΑΠΗ"),
        ("חסד", "חֶסֶד"),
        ("בראשית", "בְּרֵאשִׁ֖ית"),
        ("כל הארץ", "כָּל־הָאָרֶץ"),
        ("כל-הארץ", "כָּל־הָאָרֶץ"),
        ("hesed", "ḥesed"),
        ("hesed", unicodedata.normalize("NFD", "ḥeseḏ")),
        ("baal", "baʿal"),
        ("ba'al", "baʿal"),
        ("Soren", "Søren"),
        ("Jacob's", "Jacob’s"),
        ("Jacob’s", "Jacob's"),
        ('"I am"', "“I am”"),
        ("8:28-30", "8:28–30"),
        ("**two** readings", "two readings"),
        ("8:28 - 30", "8:28–30"),
        ("grace--and", "grace — and"),
        (" 1  John", "1\u00a0John"),
        ("sanctification", "sancti\u00adﬁcation"),
    ],
)
def test_what_people_type_finds_what_is_written(db, say, typed, written):
    say(f"Größe: {written}, we read.")
    (hit,) = db.chats.search(typed)
    assert matched(hit) == " ".join(written.split())
    assert db.chats.search(typed, exact=True) == []


@pytest.mark.parametrize(
    "written",
    [
        "**two** readings",
        "two\nreadings",
        "_two_ `readings`",
        "~~two~~ ***read***ings",
        "## two\n\n- readings",
        "> two\r\n> readings",
        "[two](https://example.org/a_(b)) readings",
        "two\n```text\nreadings\n```",
        "| two | readings |\n|---|:-:|",
    ],
)
def test_markup_is_neither_in_the_way_nor_in_the_snippet(db, say, written):
    say(written)
    (hit,) = db.chats.search("two readings")
    assert hit.snippet == matched(hit) == "two readings"


@pytest.mark.parametrize(
    ("typed", "written"),
    [("sin", "is in"), ("23", "2*3"), ("ab", "a_b"), ("we'll", "well"), ("कल", "कुल"), ("a_", "a")],
)
def test_different_words_stay_different(db, say, typed, written):
    say(written)
    assert db.chats.search(typed) == []


def test_a_sources_label_is_found_and_stands_for_its_marker(db, say):
    say("Mercy [section_panel:romans-9-s1-mac] wins.", MACARTHUR, Citation("c", "panel", "Calvin"))
    assert [(hit.snippet, matched(hit)) for hit in db.chats.search("macarthur")] == [
        ("Mercy [MacArthur on Romans 9] wins.", "MacArthur")
    ]
    assert [hit.snippet for hit in db.chats.search("calvin")] == ["Calvin"]
    assert db.chats.search("Calvin", exact=True) == db.chats.search("display_label") == []


def test_a_label_is_found_however_its_json_is_escaped(db, app, say):
    say("See this.")
    cell = json.dumps([{"chunk_id": "w", "source_type": "word", "display_label": "חֶסֶד"}])
    app.execute("UPDATE amicus_messages SET citations_json = ?", (cell,))
    assert [hit.snippet for hit in db.chats.search("חסד")] == ["חֶסֶד"]


def test_threads_past_the_first_are_searched_alike_and_in_order(db, app):
    keys = [f"t{number:03}" for number in range(finding._FIRST_THREADS + 20)]
    app.execute("BEGIN")
    for key in keys:
        app.execute("INSERT INTO amicus_threads (thread_id, title) VALUES (?, 'Ágape')", (key,))
        app.executemany(
            "INSERT INTO amicus_messages (message_id, thread_id, role, content)"
            " VALUES (?, ?, 'user', ?)",
            [(key, key, "agapē"), (f"{key}-other", key, "eros")],
        )
    app.execute("COMMIT")
    assert [(hit.thread_id, hit.message_id) for hit in db.chats.search("agape")] == [
        (key, message_id) for key in reversed(keys) for message_id in (None, key)
    ]


def test_any_stretch_of_a_message_finds_it_with_and_without_exact(db, say):
    pieces = [
        *"ab ßİıΣς\n*_`-–'’%\\[]()|#\u0301\u0345\u200d\0",
        "ῃ",
        "חֶ",
        "한",
        "が",
        "](x)",
        "ﬁ",
        "½",
    ]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=12)) for _ in range(40)]
    for text in texts:
        say(text)
    for text in texts * 5:
        start = chance.randrange(len(text))
        wanted = folding.caseless(text)[start : start + chance.randint(1, 6)] or text
        exact, default = db.chats.search(wanted, exact=True), db.chats.search(wanted)
        assert exact and {hit.message_id for hit in exact} <= {hit.message_id for hit in default}
        assert all(0 <= h.match_start <= h.match_end <= len(h.snippet) for h in exact + default)


def test_the_sieve_keeps_whatever_differs_only_in_case():
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    changed = {each: folded for each in characters if (folded := folding.caseless(each)) != each}
    assert [
        each
        for each, folded in changed.items()
        if folding.letters(each.encode()) != folding.letters(folded.encode())
    ] == []


@pytest.mark.parametrize("exact", [False, True])
def test_a_hit_says_where_its_match_lies_in_a_cut_snippet(db, say, exact):
    say("groß  e\u0301\n" * 40 + "a חֶסֶד b" + " more" * 40)
    (hit,) = db.chats.search("חֶסֶד", exact=exact)
    assert hit.snippet.startswith("...") and hit.snippet.endswith("...")
    assert matched(hit) == "חֶסֶד"


def test_every_match_in_a_displayed_text_is_found():
    text = "Straße ἀγάπη, ΑΓΑΠΗ and 100%"
    assert [text[slice(*span)] for span in matching.find(text, "αγαπη")] == ["ἀγάπη", "ΑΓΑΠΗ"]
    assert matching.find(text, "αγαπη", exact=True) == [(14, 19)]
    assert matching.find(text, "strasse") == [(0, 6)]
    assert matching.find(text, "") == []


def test_only_brackets_that_name_a_source_are_markers():
    text = f"[{MACARTHUR.chunk_id}][CITE:{MACARTHUR.chunk_id}] [John 3:16] [word:gone]"
    assert markers.labelled(text, [MACARTHUR]) == (
        "[MacArthur on Romans 9][MacArthur on Romans 9] [John 3:16] [word:gone]"
    )


def test_the_commands_show_labels_and_take_exact(cli, path, say):
    say(f"ἀγάπη [CITE:{MACARTHUR.chunk_id}]", MACARTHUR)
    assert "ἀγάπη [MacArthur on Romans 9]\n" in cli("chats", "show", path, "t").out
    (hit,) = cli("chats", "search", path, "αγαπη", "--json").json
    assert (hit["match_start"], hit["match_end"]) == (0, 5)
    assert cli("chats", "search", path, "αγαπη", "--exact").out == "No matches.\n"


@pytest.mark.parametrize(
    ("chapter", "typed"),
    [("romans/8", "Romans 8"), ("1_samuel:3", "1 Samuel 3"), ("psalms/23", "Psalm 23")],
)
def test_a_conversation_is_found_by_its_chapter(db, chapter, typed):
    db.chats.create_thread("Other", "other", "ruth/1")
    db.chats.create_thread("Hope", "t", chapter)
    (hit,) = db.chats.search(typed.lower())
    assert (hit.thread_id, hit.message_id, hit.found_in) == ("t", None, "chapter")
    assert matched(hit) == typed
    assert [hit.found_in for hit in db.chats.search("hope")] == ["title"]


def test_a_follow_up_is_found(db, say):
    answer = db.chats.append_message("t", "assistant", "Yes.", follow_ups=["What of Melchizedek?"])
    (hit,) = db.chats.search("of melchizedek")
    assert (hit.message_id, hit.snippet) == (answer.message_id, "What of Melchizedek?")
