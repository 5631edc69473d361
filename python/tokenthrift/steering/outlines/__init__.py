"""An outline is what may be kept of a run's text: words from fixed lists, and `...` for the rest.

A secret can have any shape, so nothing here tries to recognise one. A listed word is left out too
where its place makes it a value, as in quotes or after "password".
"""

from tokenthrift.steering.outlines.calls import outline_call
from tokenthrift.steering.outlines.names import is_known_name
from tokenthrift.steering.outlines.text import outline_text

__all__ = ["is_known_name", "outline_call", "outline_text"]
