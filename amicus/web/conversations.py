"""The sidebar, the open conversation, and the changes that a person makes to them."""

from flask import Blueprint, Response, render_template, request

from amicus import ChatMessage, ChatSession, InvalidInputError, Thread
from amicus.chats.model import titles
from amicus.chats.storage.reading import no_thread
from amicus.chats.transfer.exporting import file_name
from amicus.web import inputs, turns, window
from amicus.web.site import current

THREADS_AT_ONCE = 100

routes = Blueprint("conversations", __name__)
routes.add_app_template_filter(titles.shorten, "shorten")


@routes.get("/threads")
def sidebar() -> str:
    chats, limit = current().db.chats, inputs.count("limit", THREADS_AT_ONCE)
    paging = {"limit": limit, "next_limit": limit + THREADS_AT_ONCE}
    # One more than is shown tells whether there are more.
    if text := request.args.get("search", "").strip():
        hits = chats.search(text, limit + 1)
        return render_template("hits.html", hits=hits, text=text, **paging)
    return render_template("threads.html", threads=chats.list_threads(limit + 1), **paging)


@routes.post("/threads")
def create() -> dict[str, str]:
    """Stores a new chat with its first message, or an empty one if the request has none."""
    if not (request.data and inputs.body()):
        return {"id": current().db.chats.create_thread().thread_id}
    message = _new_message()
    # The page chooses the id, so that sending again starts no second chat.
    session = ChatSession(id=inputs.thread_id() or message.message_id, messages=[message])
    return {"id": current().db.sessions.save(session).id}


@routes.get("/thread")
def conversation() -> str:
    thread, session = _thread(), _session()
    ids = [message.message_id for message in session.messages]
    shown = window.choose(ids, request.args, inputs.count("limit", window.STEP))
    return render_template(
        "thread.html",
        thread=thread,
        turns=turns.of(session.messages[shown.start : shown.stop]),
        found=request.args.get("message"),
        search=request.args.get("search", ""),
        earlier=shown.start,
        later=len(ids) - shown.stop,
        bounds=window.bounds(ids, shown.start, shown.stop),
        with_earlier=window.bounds(ids, shown.start - window.STEP, shown.stop),
        with_later=window.bounds(ids, shown.start, shown.stop + window.STEP),
        chapter=_chapter(thread),
        file_name=file_name(thread, ".md"),
    )


@routes.get("/thread.md")
def export() -> Response:
    text = current().db.sessions.export_markdown(inputs.thread_id())
    return Response(text, mimetype="text/markdown")


@routes.post("/thread")
def append() -> Response:
    message = _new_message()
    current().db.chats.append_message(
        inputs.thread_id(), message.role, message.content, message.message_id
    )
    return Response(status=204)


@routes.patch("/thread")
def change() -> Response:
    chats = current().db.chats
    match inputs.body():
        case {"title": str(title), **rest} if not rest:
            chats.rename(inputs.thread_id(), title)
        case {"pinned": bool(pinned), **rest} if not rest:
            chats.set_pinned(inputs.thread_id(), pinned)
        case _:
            raise InvalidInputError("give either title, as text, or pinned, as true or false")
    return Response(status=204)


@routes.delete("/thread")
def delete() -> Response:
    current().db.chats.delete(inputs.thread_id())
    return Response(status=204)


def _new_message() -> ChatMessage:
    if not (content := inputs.field("content", str)).strip():
        raise InvalidInputError("a message cannot be blank")
    # The page chooses the id, so that sending again after a lost answer stores nothing twice.
    return ChatMessage("user", content, message_id=inputs.field("message_id", str))


def _thread() -> Thread:
    if (thread := current().db.chats.get_thread(inputs.thread_id())) is None:
        raise no_thread(inputs.thread_id())
    return thread


def _session() -> ChatSession:
    if (session := current().db.sessions.load(inputs.thread_id())) is None:
        raise no_thread(inputs.thread_id())
    return session


def _chapter(thread: Thread) -> str | None:
    """`1_samuel/3` as `1 Samuel 3`."""
    if thread.chapter_ref is None:
        return None
    book_id, _, number = thread.chapter_ref.partition("/")
    names = current().names
    if number.isdecimal() and len(number) < 10:
        return names.chapter(book_id, int(number))
    return f"{names.book(book_id)} {number}".strip()  # Another program may have stored anything.
