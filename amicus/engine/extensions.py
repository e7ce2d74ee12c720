"""Adding a host's extension to a pipeline. What is wrong with one is named before anything runs."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from amicus import code_version
from amicus.engine.pipeline import EXTENSIONS, Extension, Pipeline, Query, queries_in
from amicus.errors import InvalidInputError
from amicus.profile.sections import Facts, Finding, Section
from amicus.userfile.private import is_private
from amicus.userfile.sources import UNREADABLE_ROWS, Source

# Tables that are neither a source nor a query, and so could be taken by mistake.
_RESERVED = re.compile(
    r"(raw|catalog|fleet)_\w+|user_files|profiles|profile_signals|rejected_rows"
    r"|manifest|last_run|file_snapshots"
)


class _Origin(NamedTuple):
    """Where another process finds an extension, and the digest of the code that it must find."""

    name: str
    rules_folder: str | None
    code: str


@dataclass(frozen=True)
class _Function:
    """A section's `find`. It may be a lambda, so it is pickled as its place in the extension."""

    function: Callable[[Facts], Finding]
    origin: _Origin
    position: int

    def __call__(self, facts: Facts) -> Finding:
        return self.function(facts)

    def __reduce__(self) -> tuple[Callable[[_Origin, int], "_Function"], tuple[_Origin, int]]:
        return _function_at, (self.origin, self.position)


def extended(pipeline: Pipeline, name: str) -> Pipeline:
    """Return the pipeline with the extension `module:name`."""
    with _naming(name):
        extension, code = _imported(name, pipeline.rules.folder)
        for source in extension.sources:
            _check(source, pipeline)
            pipeline = replace(pipeline, sources=(*pipeline.sources, source))
        return replace(
            pipeline,
            queries=pipeline.queries + _queries(extension, pipeline),
            sections=_sections(extension, pipeline, _Origin(name, pipeline.rules.folder, code)),
            extension_code=(*pipeline.extension_code, code),
        )


def _function_at(origin: _Origin, position: int) -> _Function:
    with _naming(origin.name):
        extension, code = _imported(origin.name, origin.rules_folder)
        if code != origin.code:
            raise InvalidInputError("a worker has another version; restart it and this program")
        return _Function(extension.sections[position].find, origin, position)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # Importing runs the host's code, which may exit.
        cause = error if type(error) is InvalidInputError else f"{type(error).__name__}: {error}"
        raise InvalidInputError(f"the extension {name} cannot be used: {cause}") from error


def _imported(name: str, rules_folder: str | None) -> tuple[Extension, str]:
    """Import an extension, and digest its whole package."""
    module, _, attribute = name.partition(":")
    if rules_folder and rules_folder not in sys.path:
        sys.path.append(rules_folder)
    top = module.partition(".")[0]
    found = import_module(top).__spec__
    assert found
    beside = PathFinder.find_spec(top, [rules_folder or ""])
    if beside and beside.origin and _code_of(beside) != _code_of(found):
        raise InvalidInputError(f"another module has the name {top}: {found.origin}")
    extension = getattr(import_module(module), attribute)
    if not isinstance(extension, Extension):
        raise InvalidInputError("it is not an amicus.extend.Extension")
    return extension, _code_of(found)


def _code_of(module: ModuleSpec) -> str:
    return code_version.of(*map(Path, module.submodule_search_locations or [str(module.origin)]))


def _check(source: Source, pipeline: Pipeline) -> None:
    if source.name in (UNREADABLE_ROWS, *(known.name for known in pipeline.sources)):
        raise InvalidInputError(f"{source.name} exists already; give the source an alias")
    if source.query or source.where != Source.where:  # SQL could read any column.
        raise InvalidInputError(f"{source.name} may have no query or where; filter in a .sql file")
    names = [column.name for column in source.columns]
    for name in (source.table, source.name, *names, *source.key):
        _require_name(name)
    for name in (*names, *source.key):
        if is_private(source.table, name):
            raise InvalidInputError(f"{source.table}.{name} is private, and no run may read it")
    types = {column.type for column in source.columns}
    if not types or types - {"text", "integer"} or len({"user_key", *names}) <= len(names):
        raise InvalidInputError(
            f"{source.name} needs text or integer columns, each once, and no user_key"
        )


def _queries(extension: Extension, pipeline: Pipeline) -> tuple[Query, ...]:
    if extension.queries is None:
        return ()
    if not (folder := Path(extension.queries)).is_dir():
        raise InvalidInputError(f"there is no folder {folder}")
    taken = {query.name for query in pipeline.queries} | {t.name for t in pipeline.targets}
    queries = queries_in(folder, EXTENSIONS)
    for query in queries:
        _require_name(query.name)
        if query.name in taken or _RESERVED.fullmatch(query.name):
            raise InvalidInputError(f"the name of {query.name}.sql is taken; rename the file")
    return queries


def _sections(extension: Extension, pipeline: Pipeline, origin: _Origin) -> tuple[Section, ...]:
    """A section with a known name changes that one's wording, and nothing about who sees it."""
    sections = {section.name: section for section in pipeline.sections}
    for position, given in enumerate(extension.sections):
        _require_name(given.name)
        new = replace(given, find=_Function(given.find, origin, position))
        if old := sections.get(new.name):
            new = replace(old, rule=new.rule, find=new.find, query=new.query or old.query)
        sections[new.name] = new
    return tuple(sections.values())


def _require_name(name: str) -> None:
    if not re.fullmatch("[a-z_][a-z0-9_]*", name):
        raise InvalidInputError(f"{name!r} is not a lower-case name like study_time")
