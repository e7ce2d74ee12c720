"""The application of `amicus serve`: its routes, behind the gate."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from amicus import limits
from amicus.api import failures
from amicus.api.gate import Gate
from amicus.api.routes import profile, service, threads, usage, user
from amicus.api.users import Users


def create_app(users: Users, token: str) -> ASGIApp:
    app = FastAPI(
        title="Amicus",
        summary="Each person's study profile, usage and conversations.",
        version=version("amicus-pipeline"),
        openapi_url=None,  # We have a route for it. FastAPI's pages would load scripts from a CDN.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        max_body_size=limits.REQUEST_BYTES,
        redirect_slashes=False,
    )
    app.state.users = users
    failures.install(app)
    for subject in (profile, usage, *([threads] if users.settings.chats else []), user, service):
        app.include_router(subject.router)
    # The gate checks the token before any route is matched, so no route declares it.
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return Gate(app, token, users.metrics)
