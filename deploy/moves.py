"""A release takes its store and its broker from the operator's shell, where a variable is easily missing."""

from dataclasses import dataclass
from typing import Any

from crawler.errors import UsageError
from deploy.fleet import Fleet


@dataclass(frozen=True)
class Moves:
    """The changes that the operator has asked for."""

    store: bool = False
    broker: bool = False
    token: bool = False


def check_moves(fleet: Fleet, release: str, moves: Moves) -> None:
    """Refuse a release that would leave the store, the broker or the admin token behind unasked."""
    running = {name: state.release for name, state in fleet.states().items() if state.release not in (None, release)}
    found = fleet.in_parallel(
        lambda remote: [remote.ask("places", release=each) for each in (running[remote.host.name], release)],
        list(running),
    )
    for name, (old, new) in found.items():
        if refusal := _refusal(old, new, moves):
            raise UsageError(f"{name} {refusal}. No host has switched")


def _refusal(old: dict[str, Any], new: dict[str, Any], moves: Moves) -> str | None:
    if old["store"] != new["store"] and not moves.store:
        return (
            f"uses the store {old['store']}, and this release would use {new['store']}: "
            "set CRAWLER_STORE as at the last deploy, or give --move-store"
        )
    if set(old["brokers"]).isdisjoint(new["brokers"]) and not moves.broker:
        return (
            f"uses the broker {' '.join(old['brokers'])}, and this release would use {' '.join(new['brokers'])}: "
            "set CRAWLER_BROKER as at the last deploy, or give --move-broker"
        )
    if old["has_token"] and not new["has_token"] and not moves.token:
        return "has an admin token that this release lacks: set CRAWLER_ADMIN_TOKEN, or give --drop-token"
    return None
