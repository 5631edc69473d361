"""What the pipeline needs of a policy, and what passes between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from tokenthrift.core.format import Refusal
from tokenthrift.core.log import Notices
from tokenthrift.core.patch import Patch
from tokenthrift.core.prompt import Entry, Prompt
from tokenthrift.core.record import Record
from tokenthrift.core.saving import Saving
from tokenthrift.core.usage import Usage

State = TypeVar("State")


@dataclass(slots=True)
class Reading:
    """One call, as far as it is known before any policy has decided."""

    prompt: Prompt
    entries_from: Callable[[int], list[Entry]]  # reads the messages again from a position
    notices: Notices
    markers: Sequence[tuple[int, str]] = ()  # those in the messages: position and lifetime
    now: int | None = None  # in seconds
    refusals: Sequence[Refusal] = ()  # of earlier tries at this same call
    takes_hint: bool = True


@dataclass(slots=True)
class Decision:
    """What the policies make of a call. Each adds its part."""

    record: Record = field(default_factory=Record)
    patch: Patch = field(default_factory=Patch)
    on_reply: list[Callable[["Decision", Usage | None], None]] = field(default_factory=list)
    saving: Saving | None = None  # known once the reply is
    moves_blocks: bool = False  # its output would not serve as the next call's history


class Policy(Protocol[State]):
    """Its state for a conversation follows from the entries, and holds only strings of theirs."""

    def new_state(self) -> State: ...

    def read(self, state: State, entries: list[Entry]) -> None:
        """Takes in the entries that the state has not had yet."""

    def decide(self, state: State, reading: Reading, decision: Decision) -> None: ...

    def bytes_held(self, state: State) -> int: ...
