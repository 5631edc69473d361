"""Where steering keeps what in the store, and in which format.

| Namespace                    | Key       | Value                                  |
| patterns, scope, tier, shard | its id    | a `Pattern`                            |
| stamps, scope, tier          | the shard | a stamp that changes with the shard    |
| runs, experiment, scope      | its key   | a run's metrics                        |
| deletions                    | the scope | when the customer was last deleted     |
"""

import time
from collections.abc import Callable, Sequence
from uuid import uuid4

from tokenthrift.steering.patterns import Pattern
from tokenthrift.store import Connection, Record, digest
from tokenthrift.store.connection import MAX_BATCH

FORMAT = 1
_DELETIONS = ("deletions",)


def scope(customer_id: str | None) -> str:
    return "global" if customer_id is None else digest(customer_id)


def is_readable(record: Record) -> bool:
    """False for what a later release wrote in a newer format, which is left alone."""
    return bool(record.value.get("v") == FORMAT)


def pattern_of(record: Record) -> Pattern:
    return Pattern._make([record.value[field] for field in Pattern._fields])


def record_of(pattern: Pattern, customer: str | None) -> Record:
    namespace = ("patterns", scope(customer), pattern.tier, pattern.id[:2])
    return Record(namespace, pattern.id, {"v": FORMAT, **pattern._asdict()})


def save(connection: Connection, record: Record) -> None:
    connection.put([record, *_new_stamps([record])])


def delete(connection: Connection, records: Sequence[Record]) -> None:
    for start in range(0, len(records), MAX_BATCH):
        batch = records[start : start + MAX_BATCH]
        connection.delete(batch, then_put=_new_stamps(batch))


def _new_stamps(changed: Sequence[Record]) -> list[Record]:
    shards = sorted({one.namespace[1:] for one in changed if one.namespace[0] == "patterns"})
    return [
        Record(("stamps", where, tier), shard, {"v": FORMAT, "stamp": uuid4().hex})
        for where, tier, shard in shards
    ]


def delete_customer(connection: Connection, customer: str) -> int:
    """The time is noted first, so that a write in any process is either found here or undone."""
    where = scope(customer)
    connection.put([Record(_DELETIONS, where, {"v": FORMAT, "at": time.time()})])
    found = connection.under("patterns", where)
    found += [run for run in connection.under("runs") if run.namespace[-1] == where]
    delete(connection, found)
    return len(found)


def save_from_run(
    customer: str | None,
    began: float,
    make: Callable[[Connection], Record | None],
    connection: Connection,
) -> None:
    """Saves what a run gave, unless its customer has been deleted since the run began."""

    def is_deleted() -> bool:
        deletion = connection.get(_DELETIONS, scope(customer))
        return deletion is not None and began <= deletion["at"]

    if (record := make(connection)) and not is_deleted():
        save(connection, record)
        if is_deleted():
            delete(connection, [record])
