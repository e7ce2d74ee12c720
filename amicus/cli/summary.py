"""The result of a run, as data and as text."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from amicus.cli.output import print_json, say
from amicus.profile.words import counted

if TYPE_CHECKING:
    from amicus.fleet.opening import Fleet

_LINES_SHOWN = 20
_BAD_ROWS_IN_JSON = 1_000


def of(fleet: "Fleet") -> dict[str, Any]:
    """What `--json` prints."""
    from amicus.fleet.building import build
    from amicus.fleet.outcome import Outcome

    build(fleet, "rejected_rows")
    outcome, bad_rows = Outcome.of(fleet.manifest), fleet.warehouse["rejected_rows"].read()
    is_folder = fleet.path.is_dir()

    def path(user_key: str) -> str:
        return str(fleet.path / user_key if is_folder else fleet.path)

    summary = {
        "users": outcome.users,
        "written": len(outcome.written),
        "unchanged": outcome.unchanged(len(outcome.written)),
        "failed": [{"path": path(key), "error": cause} for key, cause in outcome.failed.items()],
        "opted_out": len(outcome.opted_out),
        "deferred": len(outcome.deferred),
        "deferred_files": list(map(path, outcome.deferred)),
        "shrank_from": outcome.shrank_from,
        "read": outcome.read,
        "opened": outcome.opened,
        "skipped": list(map(path, outcome.other_databases)),
        "rows_left_out_count": bad_rows.height,
        "rows_left_out": [
            {"path": path(user), "table": table, "key": key, "reason": reason}
            for user, table, key, reason in bad_rows.head(_BAD_ROWS_IN_JSON).iter_rows()
        ],
        "as_of": datetime.fromtimestamp(fleet.manifest.latest.as_of, UTC),
        "dry_run": fleet.dry_run,
        "warehouse": fleet.workspace.warehouse,
    }
    if fleet.dry_run:
        changes = outcome.targets_written.items()
        summary["would_write"] = [{"path": path(key), "tables": names} for key, names in changes]
    return summary


def show(summary: dict[str, Any], *, as_json: bool) -> None:
    if before := summary["shrank_from"]:
        now = summary["users"]
        say(
            f"warning: the fleet shrank from {before} users to {now}; is all of it there?", err=True
        )
    if as_json:
        print_json(summary)
        return
    _lines([f"skipped {path}: not a user.db" for path in summary["skipped"]])
    _lines(
        [
            f"left out of {row['path']}: {row['table']} row {row['key']!r}: {row['reason']}"
            for row in summary["rows_left_out"]
        ],
        total=summary["rows_left_out_count"],
    )
    for failure in summary["failed"]:
        say(f"failed {failure['path']}: {failure['error']}".replace("\n", " "), err=True)
    _lines(
        [
            f"deferred {path}: it kept changing; the next run does it"
            for path in summary["deferred_files"]
        ]
    )
    changes = summary.get("would_write", [])
    _lines([f"would write {c['path']}: {' and '.join(c['tables'])}" for c in changes], err=False)
    written = "would be written" if summary["dry_run"] else "written"
    others = (("deferred", "deferred"), ("opted_out", "opted out"))
    rest = "".join(f", {summary[key]} {words}" for key, words in others if summary[key])
    say(
        f"{counted(summary['users'], 'user')}: {summary['written']} {written},"
        f" {summary['unchanged']} unchanged, {len(summary['failed'])} failed{rest}."
    )
    if not summary["users"]:
        say("No user.db was found: a folder is searched for *.db, at any depth.", err=True)
    elif not summary["dry_run"]:
        say(f"Warehouse: {summary['warehouse']}")


def _lines(lines: Sequence[str], *, total: int | None = None, err: bool = True) -> None:
    for line in lines[:_LINES_SHOWN]:
        say(line.replace("\n", " "), err=err)
    if (more := (total or len(lines)) - _LINES_SHOWN) > 0:
        say(f"... and {more:,} more (see --json)", err=err)
