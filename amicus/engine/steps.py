"""Every table that follows extraction: what it reads, and how it is built.

Each step is one Dagster asset. The on-demand call runs the same steps, in memory.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from string import Template

import polars as pl

from amicus import code_version, sql
from amicus.catalog import Book, Scholar
from amicus.engine import duck, raw
from amicus.engine.context import Context, Frames
from amicus.engine.profiles import OPTIONAL_INPUTS, profiles
from amicus.engine.signals import profile_signals
from amicus.profile.cache import WORDING
from amicus.profile.request import Request
from amicus.profile.rules import RECENT_CHAPTERS, TOP_SCHOLARS, Rules


@dataclass(frozen=True)
class Step:
    name: str
    group: str
    engine: str
    description: str  # `$name` stands for a parameter.
    inputs: tuple[str, ...]  # `TABLE.bad_rows` is what TABLE's own step left out.
    build: Callable[[Frames, Context], pl.DataFrame]
    code: tuple[str, ...]  # The files that decide its rows.
    parameters: tuple[str, ...] = ()  # Rules, `catalog` or `as_of`.
    has_bad_rows: bool = False

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.name, f"{self.name}.bad_rows") if self.has_bad_rows else (self.name,)

    def run(self, inputs: Frames, context: Context) -> Frames:
        """The table and, if it marks rows in a `bad_row` column, those rows apart from it."""
        frame = self.build(inputs, context)
        if not self.has_bad_rows:
            return {self.name: frame}
        is_bad = pl.col("bad_row").is_not_null()
        bad_rows = frame.filter(is_bad).select("user_key", "bad_row").unnest("bad_row")
        return dict(
            zip(self.outputs, (frame.filter(~is_bad).drop("bad_row"), bad_rows), strict=True)
        )

    def described(self, rules: Rules) -> str:
        optional = ", ".join(rules.optional_sections) or "none"
        values = parameters(rules) | {"as_of": "`as_of`", "optional_sections": optional}
        return Template(self.description).safe_substitute(values)


def parameters(rules: Rules, as_of: datetime | None = None) -> dict[str, object]:
    """What a query may name with `$`."""
    fixed = {"recent_chapters": RECENT_CHAPTERS, "top_scholars": TOP_SCHOLARS}
    return asdict(rules) | fixed | {"as_of": as_of and as_of.replace(tzinfo=None)}


def step_of(table: str) -> Step | None:
    """None for a table that extraction makes."""
    return STEPS.get(table.partition(".")[0])


@cache
def upstream(table: str) -> frozenset[str]:
    """The table, and all that it is made from."""
    inputs = step.inputs if (step := step_of(table)) else ()
    return frozenset({table}).union(*map(upstream, inputs))


@cache
def is_dated(table: str) -> bool:
    """Whether its rows can change while a person's history does not: by the clock or a setting."""
    if step := step_of(table):
        return "as_of" in step.parameters or any(map(is_dated, step.inputs))
    return table == "user_files"


def versions(request: Request) -> dict[str, str]:
    """For each table, a digest of the code, rules and catalog behind it and its inputs."""
    values = parameters(request.rules) | {"catalog": request.catalog.digest}

    @cache
    def version(table: str) -> str:
        if not (step := step_of(table)):
            return raw.version()
        own = code_version.of(*step.code), [values[name] for name in step.parameters]
        return code_version.digest(own, *map(version, step.inputs))

    built = [table for step in STEPS.values() for table in step.outputs]
    return {table: version(table) for table in ("user_files", *raw.RAW_TABLES, *built)}


def _query(group: str, name: str) -> Step:
    text = sql.read(f"{group}/{name}")
    tables, named = duck.lineage(text)

    def build(inputs: Frames, context: Context) -> pl.DataFrame:
        values = parameters(context.request.rules, context.request.as_of)
        return duck.run(text, {table: inputs[table] for table in tables}, values)

    code = (f"{group}/{name}.sql", "macros.sql")
    has_bad_rows = " as bad_row" in text
    return Step(name, group, "duckdb", duck.header(text), tables, build, code, named, has_bad_rows)


def _catalog(name: str, fields: tuple[str, ...], description: str) -> Step:
    def build(inputs: Frames, context: Context) -> pl.DataFrame:
        rows = list(getattr(context.request.catalog, name).values())
        return pl.DataFrame(rows, dict.fromkeys(fields, pl.String), orient="row")

    return Step(f"catalog_{name}", "catalog", "python", description, (), build, (), ("catalog",))


_QUERIES = [
    _query(group, path.stem)
    for group in ("staging", "signals", "rollups")
    for path in sorted((sql.ROOT / group).glob("*.sql"))
]
_SIGNAL_INPUTS = (
    "user_files",
    "book_counts",
    "scholar_counts",
    "journey_status",
    "recent_chapters",
    "current_focus",
)
_BAD_ROWS = ("user_files.bad_rows", *(step.outputs[1] for step in _QUERIES if step.has_bad_rows))
_WORDED_BY = tuple(name for name in asdict(Rules()) if name != "monthly_quotas")

STEPS = {
    step.name: step
    for step in (
        _catalog(
            "books",
            Book._fields,
            "One row per book of the catalog: the bundled one, or the app's content database.",
        ),
        _catalog(
            "scholars",
            Scholar._fields,
            "One row per scholar of the catalog, with their tradition and panel key.",
        ),
        *_QUERIES,
        Step(
            "profile_signals",
            "signals",
            "polars",
            "One row per user: the nine signals, and the epoch second when the clock next moves"
            " them.",
            _SIGNAL_INPUTS,
            lambda inputs, context: profile_signals(*(inputs[name] for name in _SIGNAL_INPUTS)),
            ("engine/signals.py",),
        ),
        Step(
            "profiles",
            "signals",
            "python",
            "One row per user: the prose, of at most $max_tokens tokens, and the signals' JSON and"
            " hash. It names a scholar at $deep_opens opens, and a tradition above a share of"
            " $tradition_share. Optional sections that are on for all: $optional_sections.",
            ("user_files", "profile_signals", *OPTIONAL_INPUTS),
            profiles,
            WORDING,
            ("as_of", "catalog", *_WORDED_BY),
        ),
        Step(
            "rejected_rows",
            "rollups",
            "polars",
            "One row per source row that was left out: its table, its key and the reason.",
            _BAD_ROWS,
            lambda inputs, context: pl.concat(inputs[name] for name in _BAD_ROWS).sort(pl.all()),
            (),
        ),
    )
}
