"""The result of a run, as data and as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from amicus.cli.output import print_json, say
from amicus.profile.words import counted

if TYPE_CHECKING:
    from amicus.fleet.refresh import Refresh

_LINES_SHOWN = 20
_BAD_ROWS_IN_JSON = 1_000


def of(refresh: "Refresh") -> dict[str, Any]:
    """What `--json` prints."""
    report, source = refresh.report, refresh.source
    is_folder = source.is_dir()

    def path(user_key: str) -> str:
        return str(source / user_key if is_folder else source)

    bad_rows = refresh.table("rejected_rows")
    summary = {
        "users": report.users,
        "written": len(report.written),
        "unchanged": report.unchanged(report.written),
        "failed": [{"path": path(key), "error": cause} for key, cause in report.failed.items()],
        "opened": report.opened,
        "skipped": [path(key) for key in sorted(report.other_databases)],
        "rows_left_out_count": bad_rows.height,
        "rows_left_out": [
            {"path": path(user), "table": table, "key": key, "reason": reason}
            for user, table, key, reason in bad_rows.head(_BAD_ROWS_IN_JSON).iter_rows()
        ],
        "as_of": refresh.request.as_of,
        "dry_run": refresh.options.dry_run,
        "warehouse": refresh.workspace.warehouse,
    }
    if refresh.options.dry_run:
        parts = {
            "partner_profile_cache": report.profiles_written,
            "amicus_usage_monthly": report.months_written,
        }
        summary["would_write"] = [
            {"path": path(key), "tables": [table for table, keys in parts.items() if key in keys]}
            for key in sorted(report.written)
        ]
    return summary


def show(summary: dict[str, Any], *, as_json: bool) -> None:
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
    changes = summary.get("would_write", [])
    _lines([f"would write {c['path']}: {' and '.join(c['tables'])}" for c in changes], err=False)
    written = "would be written" if summary["dry_run"] else "written"
    say(
        f"{counted(summary['users'], 'user')}: {summary['written']} {written},"
        f" {summary['unchanged']} unchanged, {len(summary['failed'])} failed."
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
