"""The `profiles` table. Prose is the costliest step, so a row that still holds is kept."""

import hashlib
from functools import partial
from itertools import chain

import polars as pl

from amicus.engine.context import Context, Frames
from amicus.profile.draft import draft_batch
from amicus.profile.rules import Rules
from amicus.profile.sections import SECTIONS
from amicus.userfile.stored import Choices

# Each is joined only for those who need it, so that one person's call skips the rest.
OPTIONAL_INPUTS = ("app_signals", *(section.query for section in SECTIONS if section.query))

_DRAFTS_PER_BATCH = 250
_DRAFTS_PER_FILE = 10  # So many cost about as much as reading one file.
_DRAFT = pl.Schema(
    {
        "profile_prose": pl.String(),
        "raw_signals_hash": pl.String(),
        "raw_signals_json": pl.String(),
        "extra_signals_json": pl.String(),
        "changes_at": pl.Int64(),
        "token_count": pl.Int64(),
        "is_thin": pl.Boolean(),
        "is_shortened": pl.Boolean(),
        "sections": pl.List(pl.String),
    }
)


def inputs_for(choices: Choices, rules: Rules) -> list[str]:
    """Those of `OPTIONAL_INPUTS` that one person's profile needs."""
    queries = [s.query for s in SECTIONS if s.query and s.is_on(choices, rules)]
    return ["app_signals", *queries] if choices.app_compat else queries


def signal_rows(inputs: Frames, rules: Rules) -> pl.DataFrame:
    """`user_key`, and in `signals` all that the person's draft is made from, as JSON."""
    files = inputs["user_files"]
    needs = {key: inputs_for(Choices(*chosen), rules) for key, *chosen in files.iter_rows()}
    users = inputs["profile_signals"].join(files, on="user_key", maintain_order="left")
    for name in OPTIONAL_INPUTS:
        if keys := [key for key, names in needs.items() if name in names]:
            rows = inputs[name].filter(pl.col("user_key").is_in(keys))
            lists = rows.group_by("user_key").agg(pl.struct(pl.exclude("user_key")).alias(name))
            users = users.join(lists, on="user_key", how="left", maintain_order="left")
        else:
            users = users.with_columns(pl.lit(None, pl.String).alias(name))
    return users.select("user_key", signals=pl.struct(pl.exclude("user_key")).struct.json_encode())


def profiles(inputs: Frames, context: Context) -> pl.DataFrame:
    users = signal_rows(inputs, context.request.rules)
    digests = [hashlib.sha256(row.encode()).hexdigest()[:32] for row in users["signals"].to_list()]
    users = users.with_columns(signals_digest=pl.Series(digests, dtype=pl.String))
    kept = []
    if context.earlier:
        key, now = ["user_key", "signals_digest"], context.request.as_of.timestamp()
        holding = context.earlier().filter(pl.col("changes_at").fill_null(now + 1) > now)
        kept.append(holding.join(users, on=key, how="semi"))
        users = users.join(holding, on=key, how="anti")

    rows = users["signals"].to_list()
    batches = [rows[at : at + _DRAFTS_PER_BATCH] for at in range(0, len(rows), _DRAFTS_PER_BATCH)]
    with context.workers(len(rows) // _DRAFTS_PER_FILE) as mapper:
        drafts = list(chain.from_iterable(mapper(partial(draft_batch, context.request), batches)))
    fresh = pl.DataFrame(drafts, _DRAFT, orient="row")
    fresh = fresh.insert_column(0, users["user_key"]).with_columns(users["signals_digest"])
    return pl.concat([fresh, *kept]).sort("user_key") if kept else fresh
