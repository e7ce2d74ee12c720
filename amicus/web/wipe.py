"""Says when deleted text may still be in the file, and finishes the wipe."""

from flask import Blueprint, render_template

from amicus.web.site import current

routes = Blueprint("wipe", __name__)


@routes.get("/wipe")
def show() -> str:
    return render_template("wipe.html", pending=current().db.chats.wipe_pending())


@routes.post("/wipe")
def finish() -> dict[str, bool]:
    return {"finished": current().db.chats.finish_wipe()}
