"""Importing an export file that the person chose in the browser.

The file arrives as request bodies, since a form's upload would pass through a temporary file.
`PUT` adds a piece, `POST` adds the last and imports, `GET` gives the progress, `DELETE` cancels.
"""

import threading
from dataclasses import dataclass, field
from io import BytesIO

from flask import Blueprint, Response, current_app, render_template, request

from amicus import ConflictError, LimitError, limits
from amicus.web.site import current

LINES_SHOWN = 20

routes = Blueprint("importing", __name__)


@dataclass
class Job:
    """The latest import. Only one is kept, so an abandoned upload holds memory until the next."""

    id: str
    file: BytesIO = field(default_factory=BytesIO)
    cancel: threading.Event = field(default_factory=threading.Event)
    done: int = 0
    total: int = 0

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    def take_file(self) -> BytesIO:
        file, self.file = self.file, BytesIO()
        file.seek(0)
        return file


@routes.put("/import")
def add_piece() -> Response:
    _receive()
    return Response(status=204)


@routes.post("/import")
def run() -> str:
    db, job, name = current().db, _receive(), request.args.get("name") or "the file"
    report = db.sessions.import_file(
        job.take_file(), name=name, progress=job.advance, cancel=job.cancel
    )
    return render_template(
        "imported.html",
        name=name,
        report=report,
        job=job,
        get_thread=db.chats.get_thread,
        limit=LINES_SHOWN,
    )


@routes.get("/import")
def progress() -> dict[str, int]:
    job = _job()
    return {"done": job.done, "total": job.total}


@routes.delete("/import")
def cancel() -> dict[str, int]:
    job = _job()
    job.cancel.set()
    job.take_file()  # Frees an upload that was not imported.
    return progress()


def _job() -> Job:
    """The job that the request names, or else a new one."""
    wanted = request.args.get("id", "")
    latest: Job | None = current_app.extensions.get("import")
    return latest if latest and latest.id == wanted else Job(wanted)


def _receive() -> Job:
    if (offset := request.args.get("offset", "0")) == "0":
        if earlier := current_app.extensions.get("import"):
            earlier.cancel.set()  # Its own tab could no longer stop it.
        current_app.extensions["import"] = Job(request.args.get("id", ""))
    job, piece = _job(), request.get_data()
    if offset != str(job.file.tell()):
        raise ConflictError("the upload was interrupted, perhaps by another import; try again")
    if job.file.tell() + len(piece) > limits.IMPORT_BYTES:
        job.take_file()
        raise LimitError(f"the file is over the limit of {limits.IMPORT_BYTES // 2**20} MiB")
    job.file.write(piece)
    return job
