"""What can be done with an open store."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenthrift.store.forks import delaying_forks

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

MAX_BATCH = 500
"""The most records that one call of `get_many`, `put` or `delete` should be given."""

_ROOT = "tokenthrift"  # a store may be shared with the user's own records


class Record(NamedTuple):
    namespace: tuple[str, ...]  # any part that a user chose goes through `digest`
    key: str
    value: dict[str, Any]
    lifetime: float | None = None  # seconds from its writing until `delete_expired` may take it


def digest(name: str) -> str:
    """A name as part of a namespace. Stores match namespaces by prefix and by pattern; digests of
    one length can be neither for each other."""
    return sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]


class Connection:
    def __init__(self, backend: "BaseStore") -> None:
        self._backend = backend

    def get(self, namespace: tuple[str, ...], key: str) -> dict[str, Any] | None:
        with delaying_forks():
            found = self._backend.get((_ROOT, *namespace), key, refresh_ttl=False)
        return found.value if found else None

    def get_many(self, namespace: tuple[str, ...], keys: Iterable[str]) -> dict[str, Any]:
        """The values of those keys that have one. All of it is one batch."""
        with delaying_forks():
            from langgraph.store.base import GetOp, Item

            found = self._backend.batch([GetOp((_ROOT, *namespace), key, False) for key in keys])
        return {item.key: item.value for item in found if isinstance(item, Item)}

    def under(self, *namespace: str, where: Mapping[str, str] | None = None) -> list[Record]:
        """The records under a namespace whose values have these fields.

        It is one query, since pages of a store in use would skip and repeat.
        """
        fields = dict(where) if where else None
        with delaying_forks():
            found = self._backend.search(
                (_ROOT, *namespace), filter=fields, limit=2**31 - 1, refresh_ttl=False
            )
        return [Record(item.namespace[1:], item.key, item.value) for item in found]

    def put(self, records: Iterable[Record]) -> None:
        self.delete((), then_put=records)

    def delete(self, records: Iterable[Record], *, then_put: Iterable[Record] = ()) -> None:
        """All of it is one batch."""
        with delaying_forks():
            from langgraph.store.base import PutOp

            changes = [PutOp((_ROOT, *one.namespace), one.key, None) for one in records]
            for namespace, key, value, lifetime in then_put:
                minutes = None if lifetime is None else lifetime / 60
                changes.append(PutOp((_ROOT, *namespace), key, value, False, minutes))
            self._backend.batch(changes)

    def delete_expired(self) -> None:
        """Records can be read until this takes them. A `BaseStore` may have no way to."""
        if sweep := getattr(self._backend, "sweep_ttl", None):
            with delaying_forks():
                sweep()
