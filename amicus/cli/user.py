from pathlib import Path
from typing import Any

import click

from amicus.cli import options
from amicus.cli.output import print_json, say
from amicus.profile.words import counted
from amicus.settings import Settings, load_settings

_person = options.together(options.source, click.argument("key"), options.config, options.warehouse)


@click.group("user")
def command() -> None:
    """Export or erase what we hold of one person.

    KEY is their file's path within PATH, such as user-00001.db.
    """


@command.command()
@_person
@click.option(
    "--output", "-o", metavar="FILE.zip", type=options.PATH, required=True, help="A new file."
)
@options.together(options.rules, options.require_opt_in, options.scripture_db)
@options.together(options.as_of, options.as_json)
def export(key: str, output: Path, as_json: bool, **given: Any) -> int:
    """Write a zip of KEY's profile, usage, conversations and rows in every warehouse."""
    if output.suffix.lower() != ".zip":
        raise click.UsageError(f"--output must name a .zip file, not {output}")
    from amicus.admin.export import export

    done = export(settings := _with_a_source(given), key, output)
    if not done.has_file:
        lack = f"{settings.source} has no file for {key}"
        say(f"warning: {lack}, so there are only warehouse rows", err=True)
    for name in done.left_out:
        say(
            f"warning: rows of {name} are left out, as nothing shows that they are this person's;"
            " after a run on their present file, export again",
            err=True,
        )
    for what in done.missing:
        say(f"amicus: the export lacks {what}", err=True)
    if as_json:
        print_json(done)
    else:
        rows = f"rows from {counted(len(done.warehouses), 'warehouse')}"
        say(f"Wrote {output}: {counted(len(done.files), 'file')}, with {rows}.")
    return 1 if done.missing else 0


@command.command()
@_person
@click.option("--undo", is_flag=True, help="Let runs and `serve` read the file again.")
@click.option("--force", is_flag=True, help="Go on although the key or the warehouse is not known.")
@options.as_json
def erase(key: str, undo: bool, force: bool, as_json: bool, **given: Any) -> None:
    """Remove KEY from every warehouse, and pass over their file from now on.

    That holds when a backup brings the file back. The file itself is yours to delete.
    """
    if undo and force:
        raise click.UsageError("give --undo or --force, not both")
    from amicus.admin import erase as erasing

    settings = _with_a_source(given)
    if undo:
        user = erasing.undo(settings, key)
        if as_json:
            print_json({"user": user, "erased": False})
        else:
            say(f"{user} is no longer erased. The next run reads their file, if it is there.")
        return
    done = erasing.erase(settings, key, force=force)
    if done.same_key_in:
        say(
            f"warning: {done.user} is also in {', '.join(done.same_key_in)}, from another file;"
            " if that is the same person, repeat this with --warehouse NAME",
            err=True,
        )
    if as_json:
        print_json({"erased": True, **vars(done)})
        return
    removed = f"removed from {counted(len(done.removed_from), 'warehouse')}"
    say(f"Erased {done.user}: {removed}. Runs and `serve` now pass over it.")
    if done.file:
        say(f"Their file is yours to delete: {done.file}")


def _with_a_source(given: dict[str, Any]) -> Settings:
    """Load the settings. With no source among them, the one argument may have been PATH or KEY."""
    if not (settings := load_settings(**given)).source:
        raise click.UsageError("Missing argument 'KEY' or PATH: give PATH and KEY, or set source")
    return settings
