"""Lists each public name, flag, argument and route on a line: `python -m tests.surface`."""

import dataclasses
import inspect
import tempfile
from pathlib import Path

import click

import amicus
from amicus.cli import cli
from amicus.pipelines.definitions import defs
from amicus.settings import Settings
from amicus.web.app import create_app
from amicus.web.site import Site


def library():
    with (
        tempfile.TemporaryDirectory() as folder,
        amicus.open(Path(folder, "u.db"), create=True) as db,
    ):
        stores = {
            f"db.{name}": type(getattr(db, name))
            for name in ("chats", "profile", "sessions", "usage")
        }
    for name, thing in ({name: getattr(amicus, name) for name in amicus.__all__} | stores).items():
        yield name
        if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
            yield from arguments(name, thing)
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2])
        elif inspect.isclass(thing) and not issubclass(thing, dict):
            for member, value in vars(thing).items():
                if not member.startswith("_"):
                    yield f"{name}.{member}"
                    if inspect.isfunction(value):
                        yield from arguments(f"{name}.{member}", value)


def arguments(name, function):
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if p.kind == p.KEYWORD_ONLY else place
        yield f"{name}({where}: {p.name}{' required' * (p.default is p.empty)})"


def commands(command=cli, path="amicus"):
    for place, param in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"{path} argument {place}{' required' * param.required}"
    for param in command.params:
        if isinstance(param, click.Option):
            yield from (f"{path} {flag}" for flag in param.opts + param.secondary_opts)
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), f"{path} {name}")


def routes():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "u.db")
        with amicus.open(path, create=True) as db:
            app = create_app(Site(db, path, Settings()), "token")
    for rule in app.url_map.iter_rules():
        yield from (f"route {method} {rule}" for method in rule.methods - {"HEAD", "OPTIONS"})


def dagster():
    repository = defs.get_repository_def()
    yield from (f"asset {spec.key.to_user_string()}" for spec in defs.resolve_all_asset_specs())
    yield from (f"check {key.to_user_string()}" for key in repository.asset_graph.asset_check_keys)
    yield from (f"job {job.name}" for job in repository.get_all_jobs())
    yield from (f"schedule {schedule.name}" for schedule in repository.schedule_defs)
    yield from (f"sensor {sensor.name}" for sensor in repository.sensor_defs)
    yield from (f"resource refresh {name}" for name in type(defs.resources["refresh"]).model_fields)


def surface():
    return sorted({*library(), *commands(), *routes(), *dagster()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
