"""The result of a run, as data and as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from amicus.cli.output import print_json, say, warn_of_later_activity
from amicus.profile.words import counted
from amicus.settings import Settings
from amicus.userfile.parts import UNPACK_ARCHIVES, packing_of
from amicus.userfile.publish import WHY_NOT_STORED

if TYPE_CHECKING:
    from amicus.warehouse.store import Warehouse

_LINES_SHOWN = 20
_BAD_ROWS_IN_JSON = 1_000


def of(warehouse: "Warehouse", settings: Settings) -> dict[str, Any]:
    """Say what became, or would become, of the files, as `amicus run --json` prints it."""
    found, source = warehouse.summary(), settings.path()
    is_folder, bad_rows = source.is_dir(), warehouse.scan("rejected_rows")

    def path(user_key: str) -> str:
        packing = packing_of(warehouse.manifest[user_key].identity.path)
        return f"{source / user_key}{packing}" if is_folder else str(source)

    summary = {
        "users": found.users,
        "written": len(found.written),
        "unchanged": found.unchanged(len(found.written)),
        "failed": [{"path": path(key), "error": cause} for key, cause in found.failed.items()],
        "opted_out": len(found.opted_out),
        "cleared": list(map(path, found.cleared)),
        "deferred": len(found.deferred),
        "deferred_files": list(map(path, found.deferred)),
        "deferred_because": [WHY_NOT_STORED[outcome] for outcome in found.deferred.values()],
        "left_for_another_time": len(found.for_another_time),
        "active_after_as_of": _active_after(warehouse) if settings.as_of else 0,
        "notes": [{"path": path(key), "note": note} for key, note in found.notes.items()],
        "shrank_from": found.shrank_from,
        "read": found.read,
        "opened": found.opened,
        "skipped": list(map(path, found.other_databases)),
        "passed_over": warehouse.metadata.passed_over,
        "archives": warehouse.metadata.archives,
        "as_of": warehouse.metadata.time,
        "rows_left_out_count": bad_rows.select("user_key").count().collect().item(),
        "rows_left_out": [
            {"path": path(user), "table": table, "key": key, "reason": reason}
            for user, table, key, reason in bad_rows.head(_BAD_ROWS_IN_JSON).collect().iter_rows()
        ],
        "dry_run": warehouse.dry_run,
        "write_back": settings.write_back,
        "warehouse": warehouse.tables,
    }
    if warehouse.dry_run:
        changes = found.written.items()
        summary["would_write"] = [{"path": path(key), "tables": names} for key, names in changes]
    return summary


def _active_after(warehouse: "Warehouse") -> int:
    """Count the people who read, or worked on a plan, after the warehouse's `as_of`."""
    latest = warehouse.scan("profiles").select("last_activity_at").collect().to_series()
    return int((latest > warehouse.metadata.as_of).sum())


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
    if not summary["write_back"]:
        say("The files were only read (--no-write-back).")
    if summary["users"] and not summary["dry_run"]:
        say(f"Warehouse: {summary['warehouse']}")


def warn(summary: dict[str, Any], *, as_json: bool) -> None:
    """Print to stderr. Beside JSON, print only what the exit code does not tell."""
    if before := summary["shrank_from"]:
        say(
            f"warning: the fleet shrank from {counted(before, 'user')} to {summary['users']}",
            err=True,
        )
    _lines([f"warning: {each['path']}: {each['note']}" for each in summary["notes"]])
    if count := summary["left_for_another_time"]:
        left = f"{counted(count, 'file')} left unwritten"
        say(f"warning: this is a preview for another time: {left}; --force stores it", err=True)
    if count := summary["active_after_as_of"]:
        warn_of_later_activity(counted(count, "file"))
    if as_json:
        return
    _lines([f"skipped {path}: not a user.db" for path in summary["skipped"]])
    deferred = zip(summary["deferred_files"], summary["deferred_because"], strict=True)
    _lines([f"deferred {path} to the next run: {why}" for path, why in deferred])
    if count := summary["archives"]:
        say(f"passed over {counted(count, 'archive')}: {UNPACK_ARCHIVES}", err=True)
    if count := summary["passed_over"] - summary["archives"]:
        where = "in trash or system folders, excluded, erased, or copies of others"
        where += "; packed ones are read only with --no-write-back" * summary["write_back"]
        say(f"passed over {counted(count, 'database')}: {where}", err=True)
    for failure in summary["failed"]:
        say(f"failed {failure['path']}: {failure['error']}".replace("\n", " "), err=True)
    if not (summary["users"] or summary["passed_over"]):
        say(
            "No user.db was found: we look for *.db, *.sqlite and *.sqlite3, at any depth.",
            err=True,
        )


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
