"""The profile: what is sent, why, and the switches that keep a sentence out."""

import json
from datetime import timedelta
from typing import NamedTuple

from flask import Blueprint, Response, render_template

from amicus.profile.signals import ranked
from amicus.profile.words import counted, percent
from amicus.web import inputs
from amicus.web.site import current

routes = Blueprint("profile", __name__)


class Bar(NamedTuple):
    label: str
    share: float
    percent: str


@routes.get("/profile")
def show() -> str:
    site = current()
    now = site.now()
    profile = site.db.profile.inspect(now)
    return render_template(
        "profile.html",
        profile=profile,
        stored_prose=site.db.profile.stored_prose(),
        age=age(now - profile.generated_at),
        max_tokens=site.db.profile.rules.max_tokens,
        sections=site.db.profile.explain(now),
        genres=_bars(profile.raw_signals["genre_distribution"]),
        traditions=_bars(profile.raw_signals["tradition_distribution"]),
        raw_signals=json.dumps(profile.raw_signals, indent=2, ensure_ascii=False),
    )


@routes.post("/profile")
def regenerate() -> Response:
    current().db.profile.generate(force=True, as_of=current().now())
    return Response(status=204)


@routes.patch("/profile")
def switch() -> Response:
    store = current().db.profile
    change = store.hide if inputs.field("hidden", bool) else store.unhide
    change(inputs.field("section", str), current().now())
    return Response(status=204)


@routes.delete("/profile")
def clear() -> Response:
    current().db.profile.clear()
    return Response(status=204)


def age(elapsed: timedelta) -> str:
    for unit in ("day", "hour", "minute"):
        if (whole := elapsed // timedelta(**{f"{unit}s": 1})) > 0:
            return f"{counted(whole, unit)} ago"
    return "just now"


def _bars(shares: dict[str, float]) -> list[Bar]:
    return [Bar(name.replace("_", " "), share, percent(share)) for name, share in ranked(shares)]
