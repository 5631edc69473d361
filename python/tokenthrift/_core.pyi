import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, final

import numpy as np
from numpy.typing import NDArray

from tokenthrift.compression.settings import Settings
from tokenthrift.compression.terms import Terms
from tokenthrift.core.prompt import Entry

class PanicException(BaseException): ...

def compress_tool_output(
    content: str, *, threshold_chars: int = 1800, head_chars: int = 900, tail_chars: int = 700
) -> str: ...
def word_spans(text: str) -> NDArray[np.int32]: ...
def apply_keep_mask(text: str, mask: Sequence[bool] | NDArray[np.bool_]) -> str: ...
def compress_text_perplexity(
    text: str,
    *,
    classifier: Callable[[list[str]], list[bool]] | None = None,
    target_keep_ratio: float | None = None,
    window_words: int = 50,
    min_content_words: int = 30,
) -> str: ...
def hash_text(text: str) -> int: ...

@final
class HeuristicClassifier:
    def __new__(cls, ratio: float | None) -> HeuristicClassifier: ...
    @property
    def ratio(self) -> float | None: ...
    def __call__(self, words: list[str]) -> list[bool]: ...

@final
class Scanner:
    def __new__(cls, ignored: list[str] = ..., is_local: bool = False) -> Scanner: ...
    def scan(self, messages: Iterable[object]) -> Scan: ...

@final
class Scan:
    markers: list[tuple[int, str]]
    def __len__(self) -> int: ...
    def key(self, count: int) -> int: ...

@final
class Edit:
    entry: int
    part: int
    text: str

@final
class Plan:
    # What has changed since the plan before. Entries are numbered as they were given.
    edits: list[Edit]
    unpictured: list[int]
    unthought: list[int]
    folded: list[int]
    note: str | None  # the new note of a fold
    note_before: int
    # This request.
    breakpoint: int | None
    holds_back: bool  # nothing after the breakpoint should be cached
    has_unvouched: bool
    follows_pause: bool
    overflows: bool
    # For its record.
    preamble: int
    prefix: int
    after: int | None
    edits_from: int | None
    pace: str | None
    relief: list[str]
    # Estimates, in the provider's tokens.
    size: int
    limit: int
    removed: int
    read: int  # from the cache
    bare_read: int  # the same, had nothing ever been edited
    counts: dict[str, int]  # for the stats

@final
class Ungraded:
    texts: dict[int, str]

@final
class History:
    counted: int
    bytes: int
    def __new__(cls, settings: Settings, terms: Terms, counted: int) -> History: ...
    def set_grades(self, key: int, grades: builtins.bytes) -> None: ...
    def plan(
        self, entries: Iterable[Entry], *, preamble: int, at: int | None, refused_at: float | None
    ) -> Plan | Ungraded | None: ...

def tidy_text(text: str) -> str: ...
def digest_text(text: str, strength: float) -> str: ...

@final
class Digester:
    FEATURES: ClassVar[list[str]]
    STAGE_AGES: ClassVar[list[int]]
    def __new__(cls, strength: float, model: str | None = None) -> Digester: ...
    def next_turn(self) -> None: ...
    def set_batched(self, batched: bool) -> None: ...
    def set_threshold(self, chars: int) -> None: ...
    def add_text(self, text: str, from_agent: bool) -> None: ...
    def add_call(self, tool: str, args: list[tuple[str, str]]) -> int: ...
    def add_result(
        self, call: int | None, text: str, is_error: bool = False, exact: bool = False
    ) -> tuple[int, str]: ...
    def due_stage(self, result: int, age: int) -> int: ...
    def estimate(self, result: int, stage: int) -> float: ...
    def digest(self, result: int, stage: int) -> str | None: ...
    def examples(self, result: int) -> list[tuple[list[str], bytes]]: ...

@final
class Trajectory:
    def __new__(
        cls,
        max_tool_calls: int,
        limits: Mapping[str, int],
        verify: Sequence[str] | None,
        submit: Sequence[str] | None,
    ) -> Trajectory: ...
    def read(self, entry: Entry) -> None: ...
    def findings(self, least: float) -> list[tuple[str, float, int, str, str, list[int]]]: ...
    tool_calls: int
    def offer(self, names: Sequence[str]) -> None: ...
    def unchecked_by(self, call_id: str) -> int: ...
    def last_failure(self, steps: int) -> tuple[str, str] | None: ...
    def lessons(self) -> list[tuple[int, str, str, list[str]]]: ...

@final
class Topic:
    def __new__(cls, text: str) -> Topic: ...
    def __len__(self) -> int: ...
    def share_in(self, other: Topic) -> float: ...

def step_difficulty(text: str) -> float: ...
def count_tokens(text: str) -> int: ...
def estimate_tokens(text: str) -> float: ...
def texts_holding(quotes: list[str], texts: list[str]) -> list[list[int]]: ...
