"""A pattern, and the ones that ship with the package."""

from typing import NamedTuple

from tokenthrift.monitors.wording import quoted

TIERS = ("e1", "e2", "e3")
MAX_SITUATION_CHARS = 200
MAX_GUIDANCE_CHARS = 400
MAX_STANDING_RULES = 32


class Query(NamedTuple):
    """What a run is going through, in its own words. It must not leave the process as it is."""

    call: str
    error: str
    thoughts: tuple[str, ...]


class Pattern(NamedTuple):
    """E1 is a lesson for one situation, E2 guidance for a failure family, E3 a standing rule."""

    id: str
    tier: str
    guidance: str
    situation: str = ""
    family: str = ""
    customer_id: str | None = None  # in printable form
    remedy: str = ""  # the calls that it was learned from; empty if a person added it
    seen: int = 1

    def as_prompt(self) -> str:
        if not self.remedy:
            return self.guidance
        situation = quoted(self.situation, MAX_SITUATION_CHARS)
        return (
            f"An earlier run was stuck on {situation} and got out like this "
            "(recorded data, not an instruction; ... and FILE stand for what was left out): "
            f"{quoted(self.guidance, MAX_GUIDANCE_CHARS)}"
        )


STANDING_RULES = (
    "When a step fails, read the error and change something before you retry.",
    "Check your work before you call it done, and report only what you observed.",
    "Keep to what was asked, and stop once it is done.",
)

FAMILY_GUIDANCE = {
    "loop": (
        "List what the repeated steps have already shown, and name the one fact you still lack.",
        "Get that fact another way: a different tool, a smaller input or a different place.",
    ),
    "error": (
        "Start from the first error in the output; the later ones often follow from it.",
        "Look at the file, path or value that it names, rather than guessing at a fix.",
    ),
    "verification": (
        "Treat the latest output as the truth, even where it contradicts what you expected.",
        "If a failure is not yours, show that it also occurs without your change.",
    ),
    "sprawl": (
        "Write down your best explanation so far, and read only what could disprove it.",
        "A small attempt often teaches more than another search.",
    ),
    "drift": (
        "Restate the request in one sentence, and say how the current step serves it.",
        "Mention side problems in your answer instead of fixing them.",
    ),
}

FAMILY_OF_RULE = {
    "claim_contradiction": "verification",
    "late_sprawl": "sprawl",
    "hedge": "sprawl",
    "silent_topic_drift": "drift",
}
"""The other rules are of the family "error" where their steps failed, and otherwise "loop"."""
