"""Which arm of an experiment a run is in."""

from hashlib import sha256
from typing import Literal, NamedTuple

from tokenthrift.core import checks

Arm = Literal["on", "off"]


class Assignment(NamedTuple):
    experiment_id: str
    unit_id: str
    arm: Arm
    on_fraction: float


def assign_arm(experiment_id: str, unit_id: object, *, on_fraction: float = 0.5) -> Arm:
    """The same for one experiment and unit, in every process."""
    checks.text("experiment_id", experiment_id)
    fraction = checks.number("on_fraction", on_fraction, most=1)
    digest = sha256(f"{experiment_id}:{unit_id}".encode(errors="surrogatepass")).digest()
    return "on" if int.from_bytes(digest[:8], "big") < fraction * 2**64 else "off"
