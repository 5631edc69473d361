"""Sees to it that each model call is billed once, however many logs hold it."""

from collections.abc import Iterable, Iterator

from tokenthrift.replay.logs.run import Run

_OPEN_CONVERSATIONS = 32


def joined_requests(runs: Iterable[Run]) -> Iterator[Run]:
    """Logs of each request in turn repeat one run, so only the last of them is replayed."""
    latest: list[Run] = []  # of each conversation that may go on
    for run in runs:
        if not run.is_request:
            yield run
            continue
        if earlier := next((one for one in reversed(latest) if _extends(run, one)), None):
            run.replies[: len(earlier.replies)] = earlier.replies
        latest = [*(one for one in latest if one is not earlier), run]
        if len(latest) > _OPEN_CONVERSATIONS:
            yield latest.pop(0)
    yield from latest


def _extends(run: Run, earlier: Run) -> bool:
    sent = len(earlier.messages) - 1
    return (
        len(run.replies) > len(earlier.replies)
        and run.marks[: len(earlier.marks) - 1] == earlier.marks[:-1]
        and run.messages[:sent] == earlier.messages[:sent]
    )


def counted_once(runs: Iterable[Run]) -> Iterator[Run]:
    """Marks the replies that resumed and forked logs repeat, and leaves out runs of no others."""
    seen: set[int] = set()
    for run in runs:
        has_usage = any(reply.usage for reply in run.replies)
        for reply, mark in zip(run.replies, run.marks, strict=True):
            # A request that follows an edit of the history has its earlier replies without ids.
            if run.is_request and has_usage and mark:
                reply.is_repeat |= mark in seen and not reply.usage
                seen.add(mark)
            if reply.id and not reply.is_repeat:
                key = hash((reply.id, mark))
                reply.is_repeat = key in seen
                seen.add(key)
        if not all(reply.is_repeat for reply in run.replies):
            yield run
