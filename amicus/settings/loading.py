"""The order of precedence: an argument, a variable, the project file, and last the default."""

import os
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from amicus import home
from amicus.settings import project_file
from amicus.settings.kinds import PATH, SettingsError, suggestion
from amicus.settings.model import ARGUMENT, KINDS, LASTING, Settings, variable_of

# The settings whose variables are about no one source, and so suit every source in a process.
SHARED_VARIABLES = ("rules", "scripture_db", "require_opt_in", "app_waits")


class _Found(NamedTuple):
    name: str
    value: Any
    origin: str


def load_settings(
    *,
    config: str | os.PathLike[str] | None = None,
    variables: Collection[str] = (*LASTING, "config"),
    find_file: bool = True,
    **given: Any,
) -> Settings:
    """Load and check the settings. An argument that is None was not given.

    `config` names the project file. Without it and its variable, `find_file` looks in the working
    folder. `variables` are the names whose variables are read.
    """
    texts = {name: text for name in variables if (text := _variable(name))}
    named = texts.pop("config", None)
    file = _project_file(config or named, find_file)
    found = [*_in_file(file), *_in_variables(texts), *_in_arguments(given)]  # The last one wins.
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value, _ in found
    }
    origins = {name: origin for name, _, origin in found}
    return Settings(**values, config=str(file) if file else None, origins=origins)


def as_variables(settings: Settings) -> dict[str, str]:
    """Give the variables from which a program in another folder loads the same lasting settings.

    The project file is named and not copied, so that an edit to it counts.
    """
    texts = {"config": settings.config} if settings.config else {}
    for name in LASTING:
        value = getattr(settings, name)
        if settings.is_given(name) and settings.origin(name) != settings.config:
            value = home.expanded(value).absolute() if KINDS[name] is PATH else value
            texts[name] = os.pathsep.join(value) if isinstance(value, tuple) else str(value)
    return {variable_of(name): text for name, text in texts.items()}


def _project_file(named: str | os.PathLike[str] | None, find: bool) -> Path | None:
    if named:
        return home.expanded(named).absolute()
    # A broken link counts, and is refused: its settings must not be lost without a word.
    return (
        Path(project_file.NAME).absolute() if find and os.path.lexists(project_file.NAME) else None
    )


def _variable(name: str) -> str | None:
    text = os.environ.get(variable_of(name), "")
    # Kubernetes sets AMICUS_PORT=tcp://... in every pod, if it has a Service named amicus.
    is_ours = text.strip() and not (name == "port" and "://" in text)
    return text if is_ours else None


def _in_file(file: Path | None) -> Iterator[_Found]:
    for name, value in project_file.read(file).items() if file else ():
        yield _Found(name, value, str(file))


def _in_variables(texts: Mapping[str, str]) -> Iterator[_Found]:
    for name, text in texts.items():
        yield _Found(name, _checked(name, text, label=variable_of(name)), variable_of(name))


def _in_arguments(given: Mapping[str, object]) -> Iterator[_Found]:
    for name, value in given.items():
        if name not in KINDS:
            raise SettingsError(f"{name} is not a setting; {suggestion(name, KINDS)}")
        if (value := _checked(name, _plain(value), label=name)) is not None:
            yield _Found(name, value, ARGUMENT)


def _checked(name: str, value: object, label: str) -> object:
    if isinstance(value, str):
        value = KINDS[name].from_text(value)
    if value is not None and (fault := KINDS[name].fault(value)):
        raise SettingsError(f"{label} {fault}")
    return value


def _plain(value: object) -> object:
    """Spell paths and times as text, which is how Dagster's config holds them."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value) if isinstance(value, datetime) else value
