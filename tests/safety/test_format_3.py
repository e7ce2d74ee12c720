"""A file that the first release wrote. Never make it again: a later format adds its own."""

import hashlib
import json
from dataclasses import astuple
from datetime import UTC, datetime

import pytest
import rfc8785

import amicus
from amicus.chats.model.objects import ChatMessage, Citation
from tests.helpers import NOW, User, refresh
from tests.safety import files

CALVIN = Citation("c1", "section_panel", "Calvin on Romans 3", "calvin")
FOCUS = {"book_id": "romans", "chapters_in_range": 3, "days_in_range": 14}
HASH = "daee5e602e1b7178358245239e73a3867a935deb9b1cf3d6b001891012de5cf2"


def hash_of(signals):
    return hashlib.sha256(rfc8785.dumps(signals)).hexdigest()


def november(minute):
    return datetime(2026, 11, 3, 9, minute, tzinfo=UTC)


@pytest.fixture(params=["as it was written", "after a run"])
def kept(request, tmp_path):
    path = files.copy(files.ROOT / "tests" / "fixtures" / "format-3.db", tmp_path / "user.db")
    if request.param == "after a run":
        assert refresh(path, force=True).report.written.keys() == {"user.db"}
    return User(path)


def test_its_threads_and_sessions_are_whole(kept):
    with amicus.open(kept.path) as db:
        threads, session = db.chats.list_threads(), db.sessions.load("grace")
        seen_by_the_app = db.chats.list_messages("grace")
        db.chats.append_message("empty", "user", "Who was Ruth?")
        assert db.chats.get_thread("empty").title == "Who was Ruth?"

    assert [(t.thread_id, t.title, t.chapter_ref, t.pinned) for t in threads] == [
        ("grace", "Grace", "romans/3", True),
        ("empty", "New Chat", None, False),
    ]
    assert [message.message_id for message in seen_by_the_app] == ["q", "a"]
    assert (session.model, session.provider) == ("a-model", "a-provider")
    assert (session.created_at, session.updated_at) == (november(0), november(4))
    assert session.messages == (
        ChatMessage("system", "Be brief.", message_id="s", created_at=november(0)),
        ChatMessage("user", "What is χάρις?", message_id="q", created_at=november(1)),
        ChatMessage("tool", "romans 3:24", message_id="t", created_at=november(2)),
        ChatMessage(
            "assistant",
            "A gift.",
            message_id="a",
            citations=[CALVIN],
            follow_ups=["And faith?"],
            created_at=november(3),
        ),
    )


def test_its_usage_is_whole(kept):
    with amicus.open(kept.path) as db:
        assert db.usage.this_month(as_of=NOW) == 2
        assert [astuple(month) for month in db.usage.monthly()] == [
            ("2026-11", 4, 1, 4, 1, 1, 1),
            ("2026-12", 2, 1, 2, 0, 0, 1),
        ]


def test_its_profile_and_settings_are_whole(kept):
    profile = kept.profile()

    assert (profile.hidden_sections, profile.generated_at) == (("focus",), NOW)
    assert profile.raw_signals["genre_distribution"] == {
        "epistle": 0.75,
        "theological_narrative": 0.25,
    }
    assert hash_of(profile.raw_signals | {"current_focus": FOCUS}) == HASH
    # The app's hash. That release took it over ties in our order, and the app has them in its own.
    *romans, genesis = profile.raw_signals["recent_chapters"]
    as_in_the_app = {"current_focus": FOCUS, "recent_chapters": [*reversed(romans), genesis]}
    assert profile.raw_signals_hash == hash_of(profile.raw_signals | as_in_the_app)
    # Emptied only under app compatibility, so that setting has lasted too.
    assert json.loads(kept.cached()[2])["current_focus"] is None
