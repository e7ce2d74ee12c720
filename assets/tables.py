"""The stored tables, as four subsettable multi-assets: extract, staging, signals and rollups."""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter

import dagster as dg

from amicus import code_version
from amicus.assets import checks, metadata
from amicus.assets.resources import Mount
from amicus.engine import raw
from amicus.engine.steps import STEPS, Step
from amicus.fleet.building import build
from amicus.fleet.extraction import extract
from amicus.userfile.sources import SOURCES

Event = dg.MaterializeResult[None] | dg.AssetMaterialization | dg.AssetCheckResult

_GROUPS_OF_OP = {
    "staging": ("catalog", "staging"),
    "signals": ("signals",),
    "rollups": ("rollups",),
}
_USER_FILES = (
    "One row per user.db that can be read and has not opted out: the person's settings."
    " Only files that changed are read."
)


def table_assets(mount: Mount) -> list[dg.AssetsDefinition]:
    described = {"user_files": _USER_FILES}
    described |= {s.name: f"{s.description} From `{s.table}`." for s in SOURCES}
    extracted = [
        dg.AssetSpec(
            mount.key(name),
            description=description,
            deps=[] if name == "user_files" else [mount.key("user_files")],
            group_name=mount.named("extract"),
            kinds={"sqlite", "parquet"},
            code_version=raw.version(),
        )
        for name, description in described.items()
    ]
    order = TopologicalSorter({name: _inputs(step) for name, step in STEPS.items()}).static_order()
    steps = [STEPS[name] for name in order if name in STEPS]
    built = {
        op: [_spec(mount, s) for s in steps if s.group in groups]
        for op, groups in _GROUPS_OF_OP.items()
    }
    return [_multi_asset(mount, op, specs) for op, specs in {"extract": extracted, **built}.items()]


def _spec(mount: Mount, step: Step) -> dg.AssetSpec:
    return dg.AssetSpec(
        mount.key(step.name),
        description=step.described(mount.rules),
        deps=list(map(mount.key, _inputs(step))),
        group_name=mount.named(step.group),
        kinds={step.engine, "parquet"},
        code_version=code_version.of(*step.code),
    )


def _inputs(step: Step) -> list[str]:
    return [table.partition(".")[0] for table in step.inputs]


def _multi_asset(mount: Mount, op: str, specs: Sequence[dg.AssetSpec]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=mount.named(op),
        specs=[spec.with_io_manager_key(mount.io_manager_key) for spec in specs],
        check_specs=checks.specs(mount, (spec.key.path[-1] for spec in specs)),
        can_subset=True,
        required_resource_keys={mount.resource_key},
    )
    def tables(context: dg.AssetExecutionContext) -> Iterator[Event]:
        selected = context.selected_asset_keys
        names = [spec.key.path[-1] for spec in specs if spec.key in selected]
        with mount.open(context) as fleet:
            # `amicus run` extracts while it imports Dagster, and a retry need not do it again.
            if op == "extract" and names and fleet.manifest.latest.run != context.run.run_id:
                extract(fleet)
            build(fleet, *names)
            verdicts = checks.results(mount, context, fleet)
            events: list[Event] = [*metadata.also_built(mount, fleet, selected)]
            for name in names:
                events.append(
                    dg.MaterializeResult(
                        asset_key=mount.key(name), metadata=metadata.of_table(fleet, name)
                    )
                )
        yield from (*events, *verdicts)

    return tables
