"""`amicus chats import` and `amicus chats export`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import amicus
from amicus.chats.model import titles
from amicus.chats.storage.reading import no_thread
from amicus.chats.transfer.exporting import FILE_NAME_GLOB, file_name
from amicus.chats.transfer.importing import Progress
from amicus.cli import one_file, options
from amicus.cli.output import print_json, say, say_wrapped
from amicus.profile.words import counted

_COUNTS = ("created", "extended", "unchanged", "messages_added", "messages_updated")


@click.command("import")
@options.one_file
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.as_json
def import_files(path: Path, files: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Add the conversations in FILE.

    FILE is an export of ChatGPT, Claude or Open WebUI, a list of OpenAI messages, or our own
    JSON, zipped or not. Importing again adds only what is new. A bad record is named and skipped,
    and the exit code is then 1. `amicus init DB` makes a new file to import into.
    """
    reports: list[tuple[Path, amicus.ImportReport]] = []
    skipped: list[str] = []
    with one_file.opened(path, **given) as db:
        for file in files:
            try:
                with _progress_bar(file) as progress:
                    report = db.sessions.import_file(file, progress=progress)
            except (amicus.InvalidInputError, amicus.FileError) as error:
                if isinstance(error, amicus.FileError) and error.path != file:
                    raise  # The database failed, and would fail for every other file too.
                skipped.append(str(error))
                continue
            reports.append((file, report))
            skipped += [f"{file}: {problem}" for problem in report.skipped]
    for problem in skipped:
        say(f"amicus: skipped {problem}", err=True)
    totals = {name: sum(getattr(report, name) for _, report in reports) for name in _COUNTS}
    notes = next((report.notes for _, report in reversed(reports) if report.notes), ())
    for note in notes:
        say(note, err=True)
    if as_json:
        read = [{"file": file, "format": report.format} for file, report in reports]
        left_out = [f"{file}: {line}" for file, report in reports for line in report.left_out]
        print_json({**totals, "skipped": skipped, "left_out": left_out, "files": read})
    elif reports:
        _summarise(reports, totals, len(skipped))
    if skipped:
        raise click.exceptions.Exit(1)


@contextmanager
def _progress_bar(file: Path) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task(f"Importing {titles.shorten(file.name, 30)}", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _summarise(
    reports: list[tuple[Path, amicus.ImportReport]], totals: dict[str, int], skipped: int
) -> None:
    for file, report in reports:
        if report.left_out:
            say_wrapped(f"Left out of {file} ({report.format}): {', '.join(report.left_out)}.")
    completed = f", and completed {totals['messages_updated']}" * bool(totals["messages_updated"])
    say(
        f"Added {counted(totals['messages_added'], 'message')}{completed}."
        f" Sessions: {totals['created']} new, {totals['extended']} extended,"
        f" {totals['unchanged']} unchanged, {skipped} skipped."
    )


@click.command()
@options.one_file
@click.argument("thread_id", metavar="[THREAD]", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "json"]),
    help="[default: markdown, or json for an --output that ends in .json]",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--output", "-o", metavar="FILE", type=options.PATH, help="Write one new file.")
@click.option(
    "--folder", metavar="DIR", type=options.PATH, help="Write a file for each thread into DIR."
)
def export(
    path: Path,
    thread_id: str | None,
    form: str | None,
    as_json: bool,
    output: Path | None,
    folder: Path | None,
    **given: Any,
) -> None:
    """Print THREAD, or every thread, as Markdown with sources or as JSON that imports back."""
    if output and folder:
        raise click.UsageError("give --output or --folder, not both")
    if as_json and form == "markdown":
        raise click.UsageError("give --json or --format markdown, not both")
    if form is None and output and output.suffix.lower() == ".json":
        form = "json"
    as_json = as_json or form == "json"
    with one_file.opened(path, **given) as db:
        render = db.sessions.export_json if as_json else db.sessions.export_markdown
        if folder:
            suffix = ".json" if as_json else ".md"
            written = _write_each(_threads(db, thread_id), render, folder, suffix)
            say(f"Wrote {counted(len(written), 'file')} to {folder}.", err=True)
            if thread_id is None:
                _name_leftovers(path, folder, suffix, written)
        elif output:
            if output.exists():
                remedy = "use --folder" if output.is_dir() else "remove it, or choose another name"
                raise amicus.FileError(output, f"already exists; {remedy}")
            _replace(output, render(thread_id))
            say(f"Wrote {output}.", err=True)
        else:
            click.echo(render(thread_id).encode(), nl=False)


def _threads(db: amicus.Database, thread_id: str | None) -> list[amicus.Thread]:
    if thread_id is None:
        return db.chats.list_threads(limit=None)
    if (thread := db.chats.get_thread(thread_id)) is None:
        raise no_thread(thread_id)
    return [thread]


def _write_each(
    threads: list[amicus.Thread], render: Callable[[str], str], folder: Path, suffix: str
) -> set[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / file_name(thread, suffix): thread for thread in threads}
    for file, thread in files.items():
        _replace(file, render(thread.thread_id))
    return set(files)


def _name_leftovers(db_path: Path, folder: Path, suffix: str, written: set[Path]) -> None:
    """They are not ours to remove: one may be the only copy of a deleted thread."""
    for file in sorted(set(folder.glob(FILE_NAME_GLOB + suffix)) - written):
        say(f"Left {file}: its thread is renamed, deleted or not in {db_path}.", err=True)


def _replace(path: Path, text: str) -> None:
    """A failure leaves the earlier export whole, and no half of a new one."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(text.encode())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise amicus.FileError(path, str(error.strerror).lower()) from error
