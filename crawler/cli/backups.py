"""`backup` and `restore`."""

from pathlib import Path

import click

from crawler.cli import common
from crawler.cli.common import place_options, say


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@place_options
def backup(file: Path) -> None:
    """Write the whole store to one file, also while it is in use. The file holds cookies and proxy passwords."""
    from crawler.operations.maintenance.backups import back_up

    back_up(common.local_settings(), file.expanduser())
    say(f"Wrote {file}, {file.expanduser().stat().st_size / 1e6:,.1f} MB")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Even if the store holds crawls. They are saved in backups/ first.")
@place_options
def restore(file: Path, replace: bool) -> None:
    """Put a backup in the store, on either engine. Unfinished crawls go on from the moment of the backup."""
    from crawler.operations.maintenance import backups

    saved = backups.restore(common.local_settings(), file.expanduser(), replace=replace)
    say(f"Restored {file}." + (f" What the store held is in {saved}" if saved else ""))


COMMANDS = (backup, restore)
