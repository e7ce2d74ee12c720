"""The store against a model made of lists, under random sequences of calls."""

import tempfile
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import amicus
from amicus import ChatMessage, ChatSession

VISIBLE = ("user", "assistant")
texts = st.text("aAλΛ%_'\0 ", max_size=4)
titles = st.sampled_from(["New Chat", "Grace", "λ%!"])
moments = st.none() | st.datetimes(
    datetime.fromisoformat("2001-01-01"),
    datetime.fromisoformat("2099-01-01"),
    timezones=st.just(UTC),
)
has_threads = precondition(lambda self: self.threads)


class Said(NamedTuple):
    role: str
    text: str
    shape: str = "plain"

    def item(self):
        return {"role": self.role} | {
            "plain": {"content": self.text},
            "calling": {"content": self.text or None, "tool_calls": [{"id": "c"}]},
            "parts": {"content": [{"type": "image_url"}, {"type": "text", "text": self.text}]},
        }[self.shape]

    def message(self, key, moment=None):
        if self.shape == "plain":
            return ChatMessage(self.role, self.text, message_id=key, created_at=moment)
        return replace(ChatMessage.from_openai(self.item(), message_id=key), created_at=moment)

    def is_visible(self):
        return self.role in VISIBLE and self.text.strip()


sayings = st.builds(
    Said,
    st.sampled_from([*VISIBLE, "system", "tool"]),
    texts,
    st.sampled_from(["plain", "calling", "parts"]),
)


def built(messages, moment=None):
    return [said.message(key, moment) for key, said in messages]


@dataclass
class Expected:
    chosen: str | None = None
    pinned: bool = False
    messages: dict[str, Said] = field(default_factory=dict)

    @property
    def title(self):
        questions = (text for role, text, _ in self.messages.values() if role == "user")
        lines = (" ".join(text.replace("\0", " ").split()) for text in questions)
        return self.chosen or next(filter(None, lines), None)

    def visible(self):
        return [(key, s.role, s.text) for key, s in self.messages.items() if s.is_visible()]


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "user.db")
        self.db = amicus.open(self.path, create=True)
        self.threads = {}
        self.ids = map(str, count(999, -1))

    def teardown(self):
        self.db.close()
        self.folder.cleanup()

    def pick(self, data):
        key = data.draw(st.sampled_from(sorted(self.threads)))
        return key, self.threads[key]

    def save(self, key, messages, moment=None, replace=False):
        self.db.sessions.save(ChatSession(id=key, messages=built(messages, moment)), replace)

    @rule(key=st.sampled_from("abc"), title=st.none() | titles)
    def create(self, key, title):
        if key in self.threads:
            with pytest.raises(amicus.ConflictError):
                self.db.chats.create_thread(title, key)
        else:
            self.db.chats.create_thread(title, key)
            self.threads[key] = Expected(title)

    @has_threads
    @rule(data=st.data(), role=st.sampled_from(VISIBLE), text=texts, repeats=st.integers(1, 2))
    def append(self, data, role, text, repeats):
        (key, thread), message_id = self.pick(data), next(self.ids)
        for _ in range(repeats):
            self.db.chats.append_message(key, role, text, message_id)
        thread.messages[message_id] = Said(role, text)

    @rule(key=st.sampled_from("abc"), new=st.lists(sayings, max_size=3), known=st.integers(0, 5))
    def save_from_an_old_copy(self, key, new, known):
        thread = self.threads.setdefault(key, Expected())
        added = {next(self.ids): said for said in new}
        self.save(key, [*list(thread.messages.items())[:known], *added.items()])
        thread.messages |= added

    @has_threads
    @rule(data=st.data(), said=sayings, moment=moments, inserting=st.booleans())
    def insert_or_edit(self, data, said, moment, inserting):
        key, thread = self.pick(data)
        messages = list(thread.messages.items())
        place = data.draw(st.integers(0, len(messages)))
        if inserting or place == len(messages):
            messages.insert(place, (next(self.ids), said))
        else:
            messages[place] = (messages[place][0], said)
        self.save(key, messages, moment)
        thread.messages = dict(messages)

    @has_threads
    @rule(data=st.data(), dropped=st.integers(0, 2))
    def reorder_and_drop(self, data, dropped):
        key, thread = self.pick(data)
        thread.messages = dict(data.draw(st.permutations(list(thread.messages.items())))[dropped:])
        self.save(key, thread.messages.items(), replace=True)

    @rule(key=st.sampled_from("abc"), new=st.lists(sayings, min_size=1, max_size=4), moment=moments)
    def append_to_session(self, key, new, moment):
        thread = self.threads.setdefault(key, Expected())
        added = {next(self.ids): said for said in new}
        stored = self.db.sessions.append(key, *built(added.items(), moment))
        assert self.db.sessions.append(key, *built(added.items(), moment)) == stored
        thread.messages |= added

    @rule(key=st.sampled_from("abc"))
    def pop(self, key):
        popped = self.db.sessions.pop(key)
        if messages := self.threads.get(key, Expected()).messages:
            message_id, said = messages.popitem()
            assert (popped.message_id, popped.to_openai()) == (message_id, said.item())
        else:
            assert popped is None

    @has_threads
    @rule(data=st.data(), last=st.integers(0, 3), said=sayings, replacing=st.booleans())
    def save_a_part(self, data, last, said, replacing):
        """Its first message is dropped from the part, and its last is edited or a new one added."""
        key, thread = self.pick(data)
        part = self.db.sessions.load(key, last=last)
        kept = replace(part, messages=part.messages[1:])
        message_id = kept.messages[-1].message_id if kept.messages else next(self.ids)
        self.db.sessions.save(kept.with_message(said.message(message_id)), replacing)
        if replacing and part.messages:
            del thread.messages[part.messages[0].message_id]
        thread.messages[message_id] = said

    @has_threads
    @rule(data=st.data(), changes=st.lists(st.tuples(st.integers(0, 4), sayings), max_size=4))
    def autosave(self, data, changes):
        """Each change edits the message that is so far from the end, or else adds one."""
        key, thread = self.pick(data)
        session = self.db.sessions.load(key)
        with self.db.sessions.autosaver(3600) as saver:
            for back, said in changes:
                ids = list(thread.messages)
                message_id = ids[-back] if 0 < back <= len(ids) else next(self.ids)
                session = session.with_message(said.message(message_id))
                saver.save(session)
                saver.flush()
                thread.messages[message_id] = said

    @has_threads
    @rule(data=st.data(), title=titles)
    def rename_and_toggle(self, data, title):
        key, thread = self.pick(data)
        thread.chosen, thread.pinned = title, not thread.pinned
        self.db.chats.rename(key, title)
        assert self.db.chats.toggle_pin(key) == thread.pinned

    @has_threads
    @rule(data=st.data())
    def delete(self, data):
        key, _ = self.pick(data)
        self.db.chats.delete(key)
        del self.threads[key]

    @has_threads
    @rule()
    def export_clear_reopen_and_import(self):
        file = self.path.with_suffix(".json")
        file.write_text(self.db.sessions.export_json())
        before = {key: self.db.sessions.load(key) for key in self.threads}
        assert self.db.chats.clear() == len(self.threads)
        self.db.close()
        self.db = amicus.open(self.path)
        assert self.db.sessions.import_file(file).created == len(self.threads)
        for key, session in before.items():
            # An import dates nothing in the future. The invariant checks all but the times.
            times = [
                session.created_at,
                session.updated_at,
                *(m.created_at for m in session.messages),
            ]
            if max(times) <= datetime.now(UTC):
                assert self.db.sessions.load(key) == session

    @has_threads
    @rule(text=texts.filter(bool))
    def search(self, text):
        expected = {
            (key, message_id)
            for key, thread in self.threads.items()
            for message_id, _, words in [(None, "", thread.title or "New Chat"), *thread.visible()]
            if text.lower() in words.lower()
        }
        assert {
            (hit.thread_id, hit.message_id) for hit in self.db.chats.search(text, exact=True)
        } == expected

    @invariant()
    def both_views_match_the_model(self):
        listed = self.db.chats.list_threads()
        assert {t.thread_id: (t.title, t.pinned) for t in listed} == {
            key: (t.title or "New Chat", t.pinned) for key, t in self.threads.items()
        }
        ranks = [(t.pinned, t.last_message_at) for t in listed]
        assert ranks == sorted(ranks, reverse=True)
        for thread in listed:
            expected = self.threads[thread.thread_id]
            messages = self.db.chats.list_messages(thread.thread_id)
            assert [(m.message_id, m.role, m.content) for m in messages] == expected.visible()
            assert all(m.created_at <= thread.last_message_at for m in messages)
            whole = self.db.sessions.load(thread.thread_id).messages
            assert [(m.message_id, m.content, m.to_openai()) for m in whole] == [
                (key, said.text, said.item()) for key, said in expected.messages.items()
            ]
            for last in (1, 3):
                assert self.db.sessions.load(thread.thread_id, last).messages == whole[-last:]


TestStore = Store.TestCase
TestStore.settings = settings(max_examples=20, stateful_step_count=30)
