"""The profile: what is sent, why, and the switches that keep a sentence out."""

import json
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from flask import Blueprint, Response, render_template

from amicus import ConflictError, LockedError
from amicus.profile.rules import THIN_BELOW_CHAPTERS
from amicus.profile.signals import ranked
from amicus.profile.words import counted, percent
from amicus.web import inputs
from amicus.web.sending import Sending
from amicus.web.site import current

log = logging.getLogger(__name__)
routes = Blueprint("profile", __name__)


class Bar(NamedTuple):
    label: str
    share: float
    percent: str


@routes.get("/profile")
def show() -> str:
    store, as_of = current().db.profile, current().as_of
    profile, stored_prose = store.inspect(as_of), store.stored_prose()
    if profile.opted_out:
        return render_template("opted_out.html", stored_prose=stored_prose)
    signals = {**profile.raw_signals, **profile.extra_signals}
    return render_template(
        "profile.html",
        profile=profile,
        stored_prose=stored_prose,
        sending=Sending.of(store, profile, as_of),
        age=age(current().now() - profile.generated_at),
        rules=store.rules,
        thin_below=THIN_BELOW_CHAPTERS,
        sections=store.explain(as_of, all_sections=True),
        genres=_bars(profile.raw_signals["genre_distribution"]),
        traditions=_bars(profile.raw_signals["tradition_distribution"]),
        raw_signals=json.dumps(signals, indent=2, ensure_ascii=False),
    )


@routes.get("/consent")
def consent() -> str:
    """The banner above every view while Amicus is off."""
    return render_template("consent.html", is_opted_out=current().db.profile.is_opted_out())


@routes.post("/profile")
def regenerate() -> Response:
    profile = current().db.profile.generate(force=True, as_of=current().as_of)
    if profile.why_not_stored:
        raise ConflictError(profile.why_not_stored)
    return Response(status=204)


@routes.patch("/profile")
def switch() -> Response:
    store, as_of = current().db.profile, current().as_of
    if "app_compat" in inputs.body():
        on = inputs.field("app_compat", bool)
        _choose(
            lambda: store.set_app_compat(on, as_of), lambda: store.inspect(as_of).app_compat == on
        )
    else:
        hidden, name = inputs.field("hidden", bool), inputs.field("section", str)
        _choose(
            lambda: (store.hide if hidden else store.unhide)(name, as_of),
            lambda: (
                (name, hidden)
                in {(each.section, each.hidden) for each in store.explain(as_of, all_sections=True)}
            ),
        )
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


def _choose(change: Callable[[], object], holds: Callable[[], bool]) -> None:
    """A choice is stored first and the new profile after it, so a lock can come between them."""
    try:
        change()
    except LockedError as error:
        if not holds():
            raise
        log.warning("%s, so the choice is stored but the new profile is not", error)


def _bars(shares: dict[str, float]) -> list[Bar]:
    return [Bar(name.replace("_", " "), share, percent(share)) for name, share in ranked(shares)]
