"""The one path of every request: read it, let the policies decide, and write a copy."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tokenthrift.core.boundary import Boundary
from tokenthrift.core.call import Call, Prepared
from tokenthrift.core.format import Format, Refusal, Request
from tokenthrift.core.memo import MEMO_BYTES, Conversation, Memo
from tokenthrift.core.policy import Decision, Policy, Reading, State
from tokenthrift.core.records import RecordStore
from tokenthrift.core.stats import Stats
from tokenthrift.core.transcript import Transcript

Answer = TypeVar("Answer")

_BYTES_PER_CONVERSATION = 4096


class Pipeline:
    """One instance may serve many conversations, also at once."""

    def __init__(
        self,
        policies: Sequence[Policy[Any]],
        stats: Stats,
        *,
        records: RecordStore | None = None,
        is_tool_output: Callable[[str], bool] | None = None,
        takes_own_output: bool = False,
        memo_bytes: int = MEMO_BYTES,
    ) -> None:
        """`records` keeps those that the replies have no place for.

        With `takes_own_output`, the caller may keep what we wrote as its history.
        """
        self.boundary = Boundary(stats)
        self._policies = policies
        self._records = records
        self._is_tool_output = is_tool_output
        self._takes_own_output = takes_own_output
        self._memo = Memo(memo_bytes)

    def prepare(
        self,
        format: Format[Request],
        request: Request,
        *,
        caller: str = "",
        is_trial: bool = False,
    ) -> Call[Request]:
        """Never raises. Callers share no memo and no record. A trial leaves no record."""
        now = int(time.time())

        def prepared(refusals: Sequence[Refusal]) -> Prepared[Request]:
            decided = self.boundary.guarded(self._decide, format, request, caller, now, refusals)
            return decided or Prepared(request, Decision())

        return Call(format, prepared, self.boundary, None if is_trial else self._records)

    def pass_through(self, format: Format[Request], request: Request) -> Call[Request]:
        """The request as it came, which still gets recovery."""
        return Call(format, lambda _: Prepared(request, Decision()), self.boundary, None)

    def consult(
        self,
        format: Format[Any],
        messages: Sequence[object],
        policy: Policy[State],
        question: Callable[[State], Answer],
    ) -> Answer:
        """Asks something of a policy's state for these messages, between calls."""
        conversation, transcript = self._take(format, messages, "")
        answer = question(conversation.states[self._policies.index(policy)])
        self._keep(conversation, transcript)
        return answer

    def _decide(
        self,
        format: Format[Request],
        request: Request,
        caller: str,
        now: int,
        refusals: Sequence[Refusal],
    ) -> Prepared[Request]:
        prompt = format.read(request)
        conversation, transcript = self._take(format, prompt.messages, caller)
        if transcript.messages is not prompt.messages:
            request = format.with_messages(request, transcript.messages)
        hints, scan = conversation.hints, transcript.scan

        reading = Reading(prompt, transcript.entries_from, self.boundary.notices, scan.markers)
        reading.now, reading.refusals = None if prompt.must_repeat else now, refusals
        reading.takes_hint = hints.has_room and not prompt.has_pending_hint
        decision = Decision()
        for number, policy in enumerate(self._policies):
            state = conversation.states[number]
            if not self.boundary.guarded(_decided, policy, state, reading, decision):
                del conversation.states[number]
            reading.takes_hint &= not decision.record.hints

        patch = decision.patch
        new_notes = hints.notes_for(decision.record.hints, len(format.messages(request)))
        for note in (*hints.notes, *new_notes):
            if note.position not in patch.folded or (note.hint and note.hint.holds_rules):
                patch.notes.append(note)
        sent = format.write(request, patch)

        keys = {scan.key(len(scan))}
        if self._takes_own_output and not (patch.folded or patch.notes or decision.moves_blocks):
            output = format.scanner.scan(format.messages(sent))
            conversation.marked = {at for at, _ in {*output.markers} - {*scan.markers}}
            if len(output) == len(scan):
                keys.add(output.key(len(output)))
        self._keep(conversation, transcript, *keys)
        if not self._records:
            return Prepared(sent, decision)
        decision.record.model = prompt.model
        return Prepared(sent, decision, list(map(transcript.record_key, keys)))

    def _take(
        self, format: Format[Any], messages: Sequence[object], caller: str
    ) -> tuple[Conversation, Transcript]:
        """The conversation, with every message read."""
        scan = format.scanner.scan(messages)
        conversation = self._memo.take((caller, format.name), scan)
        if conversation.marked and (marked := conversation.marked & dict(scan.markers).keys()):
            # These are our own output, whose markers have served their turn.
            messages = [
                format.without_marker(message) if at in marked else message
                for at, message in enumerate(messages)
            ]
            scan = format.scanner.scan(messages)
        transcript = Transcript(
            format, messages, scan, caller, self._records, self._is_tool_output, self.boundary
        )
        is_new, fresh = not conversation.count, transcript.unread_by(conversation)
        conversation.hints.read(fresh)
        for number, policy in enumerate(self._policies):
            if number in conversation.states:
                policy.read(conversation.states[number], fresh)
            else:
                state = conversation.states[number] = policy.new_state()
                policy.read(state, fresh if is_new else transcript.entries_from(0))
        return conversation, transcript

    def _keep(self, conversation: Conversation, transcript: Transcript, *keys: int) -> None:
        conversation.bytes = _BYTES_PER_CONVERSATION
        for number, state in conversation.states.items():
            conversation.bytes += self._policies[number].bytes_held(state)
        owner, scan = (transcript.caller, transcript.format.name), transcript.scan
        self._memo.keep(owner, conversation, scan.key(len(scan)), *keys)


def _decided(policy: Policy[State], state: State, reading: Reading, decision: Decision) -> bool:
    policy.decide(state, reading, decision)
    return True
