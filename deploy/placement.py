"""Which roles go on which host. A SQLite store lives on one host, so only that host may run what opens it."""

from collections.abc import Collection, Mapping

from crawler.errors import UsageError
from deploy.agent.protocol import State
from deploy.inventory import HOSTS_FILE, Inventory, Machine, checked_counts


def place(inventory: Inventory, states: Mapping[str, State], live_schedulers: Collection[str]) -> dict[str, State]:
    """The names and counts that the hosts in `states` should have.

    A host that is given no roles keeps those it has. A new one downloads and parses, and the first also gets the
    scheduler and the admin page if no other host has a scheduler.
    """
    hosts = [host for host in inventory.chosen if host.name in states]
    known = [host.counts for host in inventory.listed] + [states[h.name].counts for h in hosts if h.counts is None]
    has_scheduler = bool(live_schedulers) or any(counts and counts.get("scheduler") for counts in known)
    placed = {}
    for host in hosts:
        state, counts = states[host.name], host.counts
        if counts is None and state.release:
            counts = state.counts
        elif counts is None:
            counts = inventory.default_counts | ({"scheduler": 0, "admin": 0} if has_scheduler else {})
            has_scheduler = True
        placed[host.name] = State(state.release, state.earlier, _name(host, state), checked_counts(counts))
    return placed


def _name(host: Machine, state: State) -> str:
    return host.name if host.is_listed else state.name or host.name


def check_one_store(counts: Mapping[str, Mapping[str, int]], other_schedulers: Collection[str] = ()) -> None:
    """Refuse roles that would make a second SQLite store. `other_schedulers` are hosts that run one now."""
    owners = {name for name in counts if counts[name].get("scheduler")}
    if owners and len(all_owners := owners | set(other_schedulers)) > 1:
        raise UsageError(
            f"{' and '.join(sorted(all_owners))} would each have a SQLite store of its own: "
            f"keep the scheduler on one host in {HOSTS_FILE}, or set `store` to PostgreSQL"
        )
    for name, roles in counts.items():
        if roles.get("scheduler", 0) > 1:
            raise UsageError(f"{name} would run several schedulers, which needs `store` to be PostgreSQL")
        if roles.get("admin") and not roles.get("scheduler"):
            raise UsageError(f"the admin page on {name} needs the SQLite store: put it on the scheduler's host")
