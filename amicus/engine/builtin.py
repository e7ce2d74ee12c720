"""The built-in pipeline, and the one that a run's settings name."""

from dataclasses import replace
from functools import cache

from amicus import catalog, sql
from amicus.engine.extensions import extended
from amicus.engine.pipeline import Pipeline, queries_in
from amicus.errors import InvalidInputError
from amicus.profile import rules_file
from amicus.profile.rules import Rules
from amicus.profile.sections import SECTIONS
from amicus.settings import Settings
from amicus.userfile.sources import SOURCES
from amicus.userfile.targets import MONTHS, PROFILE


@cache
def builtin() -> Pipeline:
    groups = ("staging", "signals", "rollups")
    queries = tuple(query for group in groups for query in queries_in(sql.ROOT / group, group))
    return Pipeline(SOURCES, queries, SECTIONS, (PROFILE, MONTHS), Rules(), catalog.bundled())


def load(settings: Settings) -> Pipeline:
    """Make the pipeline of a run, from its rules file and its catalog."""
    return assemble(rules_file.load(settings.rules), catalog.load(settings.scripture_db))


def assemble(rules: Rules, books_and_scholars: catalog.Catalog | None = None) -> Pipeline:
    """Give the built-in pipeline these rules with their extensions, and this catalog."""
    pipeline = replace(builtin(), rules=rules, catalog=books_and_scholars or catalog.bundled())
    for name in rules.extensions:
        pipeline = extended(pipeline, name)
    optional = [section.name for section in pipeline.sections if section.optional]
    if not set(rules.optional_sections) <= set(optional):
        raise InvalidInputError(
            f"in the rules file, optional_sections must be a list of some of {optional},"
            f" not {list(rules.optional_sections)}"
        )
    return pipeline
