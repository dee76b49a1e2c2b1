"""Seeing and steering the service's workers. These commands need only the broker."""

import shlex
import time
from itertools import takewhile
from typing import TYPE_CHECKING

import click

from crawler.cli import common
from crawler.cli.common import EXIT_FAILED, json_option, place_options, say, show, show_json, show_table

if TYPE_CHECKING:
    from crawler.cluster.presence import WorkerInfo
    from crawler.cluster.tasks import HostAnswer

_POLL_S = 0.25


@click.command()
@json_option
@place_options
def workers(as_json: bool) -> None:
    """List the service's workers, also those that lately stopped or died."""
    from crawler.operations.monitoring import cluster

    found = common.operations().call(cluster.workers)
    if as_json:
        show_json(found)
    elif not found:
        say("No worker has reported to this broker lately.")
    else:
        columns = {"host": str, "role": str, "pid": str, "version": str, "state": str, "rate": str}
        show_table(columns | {"memory": str, "last seen": str}, map(_worker_row, found))


def _worker_row(worker: "WorkerInfo") -> tuple[str, ...]:
    return (
        worker.host,
        worker.role,
        str(worker.pid),
        f"{worker.version} ({worker.release})" if worker.release else worker.version,
        worker.note if worker.alive and worker.note else worker.state,
        f"{worker.rate:g}/s",
        f"{worker.memory_bytes >> 20} MiB",
        f"{max(0, time.time() - worker.seen_at):.0f} s ago",
    )


@click.command()
@click.argument("action", required=False, type=click.Choice(["dead", "replay", "drop"]))
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="How many dead letters to list.")
@json_option
@place_options
def queues(action: str | None, limit: int, as_json: bool) -> None:
    """Show each queue's depth and consumers.

    With `dead`, list the messages that no worker could use; `replay` sends them back, and `drop` deletes them.
    """
    from msgspec.structs import astuple

    from crawler.operations.monitoring import cluster

    call = common.operations().call
    if action in ("replay", "drop"):
        count = call(cluster.replay_dead if action == "replay" else cluster.drop_dead)
        done = "replayed" if action == "replay" else "dropped"
        show_json({done: count}) if as_json else say(f"Dead letters {done}: {count:,}")
    elif as_json:
        show_json(call(cluster.dead_letters, limit) if action else call(cluster.queues))
    elif not action:
        show_table({"queue": str, "depth": int, "consumers": int, "holds": str}, map(astuple, call(cluster.queues)))
    elif letters := call(cluster.dead_letters, limit):
        rows = [(each.queue, each.size_bytes, each.summary, each.cause) for each in letters]
        show_table({"queue": str, "bytes": int, "summary": str, "cause": str}, rows)
    else:
        say("There are no dead letters.")


class _TaskCommand(click.Command):
    """The task's words, up to our next option, are the task's own: in `run df -h`, the -h is for df."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours = {name for parameter in self.params for name in parameter.opts if name.startswith("--")} | {"--help"}
        start = 0
        while start < len(args) and args[start].startswith("-"):
            start += 1 if "=" in args[start] else 2
        words = list(takewhile(lambda word: word.partition("=")[0] not in ours, args[start:]))
        if len(words) > 1 and "--hosts" not in args[:start]:
            args = [*args[:start], shlex.join(words), *args[start + len(words) :]]
        return super().parse_args(ctx, args)


@click.command(cls=_TaskCommand)
@click.argument("task")
@click.argument("more_hosts", nargs=-1, metavar="")
@click.option("--hosts", metavar="HOST...", multiple=True, help="As `crawler workers` names them. [default: all]")
@place_options
def run(task: str, more_hosts: tuple[str, ...], hosts: tuple[str, ...]) -> None:
    """Ask hosts to run a command from their own list, and print the task's id.

    For example: crawler run df -h --hosts a b
    """
    from crawler.operations.monitoring import cluster

    names = [name for word in (*hosts, *more_hosts) for name in word.replace(",", " ").split()]
    if more_hosts and not hosts:
        raise click.UsageError("put the command first, and its hosts after --hosts: run df -h --hosts a b")
    if hosts and not names:
        raise click.UsageError("--hosts names no host")
    task_id, absent = cluster.run_task(common.settings(), task, names)
    show(task_id)
    if absent:
        say(f"No worker is alive on {', '.join(absent)}, so expect no answer from there. See: crawler workers")


@click.command("check-task")
@click.argument("task_id", metavar="ID")
@click.option("--wait", "wait_s", metavar="S", type=click.FloatRange(0), help="Wait so long for every host's answer.")
@json_option
@place_options
def check_task(task_id: str, wait_s: float | None, as_json: bool) -> int:
    """Show each host's output and exit status.

    With --wait, the exit status is 1 unless the command succeeded on every host.
    """
    from crawler.operations.monitoring import cluster

    settings, give_up_at = common.settings(), time.monotonic() + (wait_s or 0)
    status = cluster.check_task(settings, task_id.strip())
    while time.monotonic() < give_up_at and any(host.state in ("no answer", "running") for host in status.hosts):
        time.sleep(_POLL_S)
        status = cluster.check_task(settings, status.task)
    if as_json:
        show_json(status)
    else:
        show(f"$ {shlex.join(status.command)}")
        for host in status.hosts:
            show(f"\n{host.host}: {_verdict(host)}\n{host.output}".rstrip())
    return EXIT_FAILED if wait_s is not None and any(host.exit_status != 0 for host in status.hosts) else 0


def _verdict(host: "HostAnswer") -> str:
    if host.truncated:
        return "stopped at the limit of output"
    if host.state == "done":
        return f"exit status {host.exit_status}"
    return {"no answer": "has not answered", "running": "has started, and not answered yet"}.get(host.state, host.state)


COMMANDS = (workers, queues, run, check_task)
