"""Where records are kept when replies have no place for them."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from tokenthrift.core.record import Record


class RecordStore(Protocol):
    """A key is a hash of the caller and of the history that the call was made with."""

    def get(self, keys: Sequence[str]) -> Mapping[str, Record]: ...

    def put(self, key: str, record: Record) -> None: ...


class MemoryRecords:
    """The latest records of this process."""

    def __init__(self, most: int = 50_000) -> None:
        self._most = most
        self._records: OrderedDict[str, Record] = OrderedDict()

    def __reduce__(self) -> tuple[Any, ...]:
        # From a copy, as another thread may be writing.
        return type(self), (self._most,), {"_records": self._records.copy()}

    def get(self, keys: Sequence[str]) -> dict[str, Record]:
        return {key: record for key in keys if (record := self._records.get(key))}

    def put(self, key: str, record: Record) -> None:
        self._records.pop(key, None)
        self._records[key] = record
        if len(self._records) > self._most:
            self._records.popitem(last=False)
