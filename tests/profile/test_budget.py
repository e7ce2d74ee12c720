"""The token budget, measured by GPT-2's real tokenizer."""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import product

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from amicus import catalog
from amicus.profile import prose, tokens
from amicus.profile.rules import Rules
from amicus.profile.sections import Facts
from amicus.profile.words import Names, percent
from amicus.userfile.stored import Choices
from tests.helpers import NOW, ago

CATALOG = catalog.bundled()
PHRASES = (
    "Studied",
    "Recently focused on",
    "Engages deeply with",
    "Shows interest in",
    "currently on",
    "Currently reading",
)
JUST_BEGUN = {"last_activity_at": ago(), "next_book_id": None}
awkward = st.text(max_size=80) | st.builds(
    str.__mul__,
    st.sampled_from(["🇮🇱", "חֶסֶד ", "λόγος", "a\u0301", "\u0301", "x\n", "9", "道"]),
    st.integers(1, 300),
)


@pytest.fixture(scope="module")
def gpt2():
    try:
        path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    except OSError as error:
        pytest.skip(f"GPT-2's tokenizer cannot be downloaded: {type(error).__name__}")
    tokenizer = Tokenizer.from_file(path).compile()
    return lambda text: len(tokenizer.encode(text))


def facts(book="job", scholars=("jerome",), titles=("A",), count=10, genres=("wisdom",)):
    """All six sections apply. The defaults give the fewest words."""
    visits = [{"book_id": book, "chapter_num": count - n, "last_visit": ago()} for n in range(3)]
    signals = {
        "total_chapters_read": count,
        "last_30_day_chapters": count,
        "top_scholars_opened": [{"scholar_id": key, "open_count": count} for key in scholars],
        "tradition_distribution": {"Jewish": 1},
        "genre_distribution": dict.fromkeys(genres, 1 / len(genres)) if genres else {},
        "completed_journeys": list(titles[1:]),
        "active_journey": titles[0],
        "recent_chapters": visits,
        "current_focus": {"book_id": book, "chapters_in_range": count, "days_in_range": 14},
    }
    extra = {
        "baseline": [{"book_id": book, "chapters_read": count, "chapters": range(1, 11)}],
        "tradition": [{"tradition": "Jewish", "opens": count}],
        "journeys": [{"status": "active", "steps": 1, "steps_done": 0} | JUST_BEGUN],
    }
    return Facts(signals, Names(CATALOG), NOW, extra=defaultdict(list, extra))


@given(awkward | st.lists(st.text("a's1(.é \xa0\x1c", max_size=4)).map(" ".join))
@example("<|endoftext|>")
def test_our_count_is_gpt2s_but_for_special_tokens(gpt2, text):
    assert tokens.count(text) == (7 if text == "<|endoftext|>" else gpt2(text))


def test_any_text_can_be_counted():
    assert (tokens.count(""), tokens.count("\ud800")) == (0, 1)
    assert tokens.count(" " * 1_200_000 + "a") == 1_200_001


def test_counting_needs_no_network_and_writes_no_file(tmp_path):
    script = (
        "import sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))\n"
        "from amicus.profile import tokens\n"
        "print(tokens.count('Studied 3 chapters total.'))"
    )
    folders = dict.fromkeys(("HOME", "TMPDIR", "TIKTOKEN_CACHE_DIR"), str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | folders)
    assert (int(printed), list(tmp_path.iterdir())) == (6, [])


def test_our_count_of_a_real_profile_is_gpt2s(gpt2, user):
    profile = user.with_all_six_sections().profile()
    assert profile.token_count == gpt2(profile.prose)


@given(
    book=st.sampled_from(sorted(CATALOG.books)),
    scholars=st.lists(st.sampled_from(sorted(CATALOG.scholars)), min_size=1, max_size=2),
    titles=st.lists(awkward, min_size=1, max_size=3),
    count=st.integers(10, 99_999),
    genres=st.sampled_from([("law",), ("theological_narrative", "love_poetry", "apocalyptic")]),
)
@example(book="job", scholars=["jerome"], titles=["A"], count=10, genres=("law",))
@example(book="x", scholars=["y"], titles=["A"], count=10, genres=())
def test_all_six_sections_take_100_to_200_tokens_whatever_the_titles(
    gpt2, book, scholars, titles, count, genres
):
    text = prose.compose(facts(book, scholars, titles, count, genres)).text
    assert all(phrase in text for phrase in PHRASES)
    assert 100 <= gpt2(text) <= 200


@settings(max_examples=50)
@given(
    awkward, st.lists(awkward, min_size=1, max_size=2), st.lists(awkward, min_size=1, max_size=3)
)
def test_no_id_or_title_makes_it_long_or_more_than_one_line(book, scholars, titles):
    text = prose.compose(facts(book, scholars, titles, 2**53 - 1, genres=(book, *scholars))).text
    assert tokens.count(text) <= 200
    assert text.splitlines() == [text]
    assert text.endswith(".")


def test_the_fewest_words_that_six_sections_can_have_are_100_tokens(user):
    user.read("job", 1, 2, 3, at=ago(hours=1)).opened(None, 10, scholar_id="y").opened("calvin", 3)
    profile = user.journey("A", ago(days=1)).profile()
    assert "Shows interest" in profile.prose
    assert profile.token_count >= 100
    for book, titles in product(["jude", "x"], [[None, "A"], [None, "A", "B"], ["A"]]):
        shortest = facts(book, ["y"], titles)
        assert prose.compose(shortest).token_count >= 100
        shortest.signals["recent_chapters"][1:] = [shortest.signals["recent_chapters"][0]]
        assert prose.compose(shortest).token_count >= 100


def test_titles_that_fit_stay_whole():
    title = "The Presence of God, from the Garden of Eden to the New Jerusalem"
    assert f"currently on {title} (0 of" in prose.compose(facts(titles=[title, title])).text


def test_over_budget_it_shortens_titles_then_drops_detail_then_sections():
    long = facts(titles=["Walking through the wilderness " * 12, "Exile"])

    def within(budget):
        return prose.compose(replace(long, rules=Rules(max_tokens=budget))).text

    assert "... (0 of 1 step done). Currently reading Job 10, opened within" in within(155)
    assert "personal belief" in within(115)
    assert within(115).endswith("... (0 of 1 step done). Currently reading Job 10.")
    assert within(15) == "Studied 10 chapters total. Recently focused on Job."
    explained = prose.explain(replace(long, rules=Rules(max_tokens=15)), Choices())
    assert [section.status for section in explained][1:3] == ["included", "over_budget"]


def test_a_percentage_never_rounds_some_to_none_or_most_to_all():
    shares = (0.004, 0.005, 0.994, 0.996, 1)
    assert [*map(percent, shares)] == ["under 1%", "1%", "99%", "over 99%", "100%"]
