"""The one error boundary: a run never fails because of us."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tokenthrift._core import PanicException
from tokenthrift.core.format import UnknownShape
from tokenthrift.core.log import Notices, logger, unquoted
from tokenthrift.core.stats import Stats

Args = ParamSpec("Args")
Result = TypeVar("Result")


class Boundary:
    def __init__(self, stats: Stats) -> None:
        self.notices = Notices()
        self.quotes_errors = True
        self._stats = stats

    def guarded(
        self, step: Callable[Args, Result], *args: Args.args, **kwargs: Args.kwargs
    ) -> Result | None:
        """Runs a step of ours. If it fails, that is reported, and gives None."""
        try:
            return step(*args, **kwargs)
        except UnknownShape as error:
            self.notices.give(f"{error}. Such requests are sent as they came.")
        except (Exception, PanicException) as error:  # noqa: BLE001
            if self.quotes_errors:
                logger.exception("A step was skipped after an internal error")
            else:
                logger.error("A step was skipped after an internal error (%s)", unquoted(error))
            self._stats.add(errors=1)
        return None
