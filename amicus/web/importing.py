"""Importing an export file that the person chose in the browser."""

from io import BytesIO

from flask import Blueprint, render_template, request

from amicus.web.site import current

LINES_SHOWN = 20

routes = Blueprint("importing", __name__)


@routes.post("/import")
def upload() -> str:
    """The body is the file itself: a form's upload would pass through a temporary file."""
    db, name = current().db, request.args.get("name") or "the file"
    before = {thread.thread_id: thread.last_message_at for thread in db.chats.list_threads(None)}
    report = db.sessions.import_file(BytesIO(request.get_data()), name=name)
    arrived = [
        thread
        for thread in db.chats.list_threads(None)
        if before.get(thread.thread_id) != thread.last_message_at
    ]
    return render_template(
        "imported.html", name=name, report=report, arrived=arrived, limit=LINES_SHOWN
    )
