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


def of_files(fleet: "Fleet") -> dict[str, Any]:
    """What became, or would become, of the files."""
    outcome, path = fleet.outcome(), fleet.path_of_user
    return {
        "users": outcome.users,
        "written": len(outcome.written),
        "unchanged": outcome.unchanged(len(outcome.written)),
        "failed": [{"path": path(key), "error": cause} for key, cause in outcome.failed.items()],
        "opted_out": len(outcome.opted_out),
        "cleared": list(map(path, outcome.cleared)),
        "deferred": len(outcome.deferred),
        "deferred_files": list(map(path, outcome.deferred)),
        "shrank_from": outcome.shrank_from,
        "read": outcome.read,
        "opened": outcome.opened,
        "skipped": list(map(path, outcome.other_databases)),
        "as_of": datetime.fromtimestamp(fleet.manifest.latest.as_of, UTC),
    }


def of(fleet: "Fleet") -> dict[str, Any]:
    """What `amicus run --json` prints."""
    bad_rows, path = fleet.warehouse["rejected_rows"].read(), fleet.path_of_user
    summary = of_files(fleet) | {
        "rows_left_out_count": bad_rows.height,
        "rows_left_out": [
            {"path": path(user), "table": table, "key": key, "reason": reason}
            for user, table, key, reason in bad_rows.head(_BAD_ROWS_IN_JSON).iter_rows()
        ],
        "dry_run": fleet.dry_run,
        "warehouse": fleet.workspace.warehouse,
    }
    if fleet.dry_run:
        changes = fleet.outcome().targets_written.items()
        summary["would_write"] = [{"path": path(key), "tables": names} for key, names in changes]
    return summary


def show(summary: dict[str, Any], *, as_json: bool) -> None:
    warn(summary, as_json=as_json)
    if as_json:
        print_json(summary)
        return
    _lines(
        [
            f"left out of {row['path']}: {row['table']} row {row['key']!r}: {row['reason']}"
            for row in summary["rows_left_out"]
        ],
        total=summary["rows_left_out_count"],
    )
    changes = summary.get("would_write", [])
    _lines([f"would write {c['path']}: {' and '.join(c['tables'])}" for c in changes], err=False)
    remove = "would remove" if summary["dry_run"] else "removed"
    _lines([f"{remove} our rows from {path}: opted out" for path in summary["cleared"]], err=False)
    say(counts(summary, "would be written" if summary["dry_run"] else "written"))
    if summary["users"] and not summary["dry_run"]:
        say(f"Warehouse: {summary['warehouse']}")


def warn(summary: dict[str, Any], *, as_json: bool) -> None:
    """On stderr. Beside JSON, only what a program that reads the exit code would miss."""
    if before := summary["shrank_from"]:
        say(
            f"warning: the fleet shrank from {counted(before, 'user')} to {summary['users']}",
            err=True,
        )
    if as_json:
        return
    _lines([f"skipped {path}: not a user.db" for path in summary["skipped"]])
    _lines(
        [f"deferred {path} to the next run: it kept changing" for path in summary["deferred_files"]]
    )
    for failure in summary["failed"]:
        say(f"failed {failure['path']}: {failure['error']}".replace("\n", " "), err=True)
    if not summary["users"]:
        say("No user.db was found: a folder is searched for *.db, at any depth.", err=True)


def counts(summary: dict[str, Any], written: str) -> str:
    others = (("deferred", "deferred"), ("opted_out", "opted out"))
    rest = "".join(f", {summary[key]} {words}" for key, words in others if summary[key])
    return (
        f"{counted(summary['users'], 'user')}: {summary['written']} {written},"
        f" {summary['unchanged']} unchanged, {len(summary['failed'])} failed{rest}."
    )


def _lines(lines: Sequence[str], *, total: int | None = None, err: bool = True) -> None:
    for line in lines[:_LINES_SHOWN]:
        say(line.replace("\n", " "), err=err)
    if (more := (total or len(lines)) - _LINES_SHOWN) > 0:
        say(f"... and {more:,} more (see --json)", err=err)
