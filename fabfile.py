"""Run the service on the hosts of conf/hosts.toml, or on those given with -H. See docs/guides/operations.md."""

from contextlib import AbstractContextManager
from pathlib import Path

from fabric.main import program
from invoke.context import Context
from invoke.executor import Executor
from invoke.tasks import task

from deploy import removal, rollout, upkeep
from deploy.fleet import Fleet, open_fleet
from deploy.moves import Moves
from deploy.releases import show_releases

# Fabric's own executor would run a task once for each host, and stop at the first failure.
program.executor_class = Executor


def _fleet(context: Context) -> AbstractContextManager[Fleet]:
    return open_fleet(Path(__file__).absolute().parent, context.config, program.args.hosts.value)


@task
def setup(context: Context) -> None:
    """Install Python where it is missing, and have the service start at boot."""
    with _fleet(context) as fleet:
        upkeep.setup(fleet)


@task(
    auto_shortflags=False,
    help={
        "move-store": "use another store than the hosts do now",
        "move-broker": "use another broker than they do now",
        "drop-token": "go on without the CRAWLER_ADMIN_TOKEN that they have now",
    },
)
def deploy(context: Context, move_store: bool = False, move_broker: bool = False, drop_token: bool = False) -> None:
    """Install this checkout, prove it, and switch to it host by host. Go back if its workers do not report in."""
    with _fleet(context) as fleet:
        rollout.deploy(fleet, Moves(move_store, move_broker, drop_token))


@task
def releases(context: Context) -> None:
    """List the releases that each host can go back to."""
    with _fleet(context) as fleet:
        show_releases(fleet)


@task(
    auto_shortflags=False,
    help={
        "to": "a release from `fab releases`, or the start of its hash",
        "restore": "also undo a migration of the store, from its backup",
    },
)
def rollback(context: Context, to: str | None = None, restore: bool = False) -> None:
    """Take all hosts back to one release: by default, the one before the newest."""
    with _fleet(context) as fleet:
        rollout.rollback(fleet, to, restore=restore)


@task
def remove(context: Context) -> None:
    """Drain the hosts given with -H, and keep them from starting again."""
    with _fleet(context) as fleet:
        removal.remove(fleet, is_named=bool(program.args.hosts.value))


@task(auto_shortflags=False)
def scale(
    context: Context, schedulers: str | None = None, downloaders: str | None = None, parsers: str | None = None
) -> None:
    """Set the counts of workers on each host: those given, or else those of conf/hosts.toml."""
    with _fleet(context) as fleet:
        rollout.scale(fleet, {"scheduler": schedulers, "downloader": downloaders, "parser": parsers})


@task
def restart(context: Context) -> None:
    """Drain and start the service, host by host."""
    with _fleet(context) as fleet:
        upkeep.restart(fleet)


@task
def stop(context: Context) -> None:
    """Drain and stop the service."""
    with _fleet(context) as fleet:
        upkeep.stop(fleet)


@task
def status(context: Context) -> None:
    """Show each host's release and programs. Exit 1 unless all are at work."""
    with _fleet(context) as fleet:
        upkeep.status(fleet)


@task(auto_shortflags=False, help={"role": "only this one, such as parser", "lines": "for each program"})
def logs(context: Context, role: str | None = None, lines: str = "20") -> None:
    """Show the end of each program's log."""
    with _fleet(context) as fleet:
        upkeep.logs(fleet, role, lines)
