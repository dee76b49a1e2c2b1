"""How far each server's address is booked, which several schedulers must agree on."""

import zlib
from collections.abc import Mapping

from crawler.store.database import Database

_SLOTS = 2**20
"""Addresses share so many rows, which therefore need no clearing. Two that meet in one only share its pace."""


def book_time(db: Database, wanted: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Book so many seconds of each address, from the given time or when it is free, and return where each ends."""
    slots = {address: zlib.crc32(address.encode()) % _SLOTS for address in wanted}
    rows: dict[int, tuple[int, float, float]] = {}
    for address, (starts_at, seconds) in wanted.items():
        _, ends_at, earlier_s = rows.get(slots[address], (0, starts_at, 0.0))
        rows[slots[address]] = slots[address], max(ends_at, starts_at) + seconds, earlier_s + seconds
    # In order, so that two schedulers never wait for each other's rows.
    db.insert(
        "address_bookings",
        "slot, until, seconds",
        sorted(rows.values()),
        "ON CONFLICT (slot) DO UPDATE SET until = CASE WHEN address_bookings.until + excluded.seconds > excluded.until "
        "THEN address_bookings.until + excluded.seconds ELSE excluded.until END",
    )
    found = db.rows_among("SELECT slot, until FROM address_bookings WHERE slot IN", among=list(rows))
    ends = {row[0]: row[1] for row in found}
    return {address: ends[slot] for address, slot in slots.items()}
