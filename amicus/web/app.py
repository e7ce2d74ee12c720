"""Puts the Flask application together."""

from flask import Flask, Response, render_template
from jinja2 import StrictUndefined

from amicus import limits, times
from amicus.web import conversations, failures, importing, markup, profile, safety, usage, wipe
from amicus.web.site import Site, current


def create_app(site: Site, fleet_token: str) -> Flask:
    app = Flask(__name__)
    site.attach(app)
    safety.install(app, fleet_token)
    failures.install(app)
    app.before_request(site.require_same_file)

    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["requires_opt_in"] = site.settings.require_opt_in
    app.jinja_env.filters.update(
        markdown=markup.render,
        verbatim=markup.verbatim,
        marked=markup.marked,
        web_link=markup.web_link,
        direction=markup.direction,
        iso=times.to_iso,
        number="{:,}".format,
    )

    app.add_url_rule("/", view_func=page)
    app.add_url_rule("/revision", view_func=revision)
    for view in (conversations, importing, profile, usage, wipe):
        app.register_blueprint(view.routes)
    return app


def page() -> str:
    return render_template("page.html", site=current(), limits=limits)


def revision() -> Response:
    """Changes when anyone writes to the file, and when the server is started again."""
    site = current()
    return Response(f"{site.run_id}.{site.db.chats.revision()}", mimetype="text/plain")
