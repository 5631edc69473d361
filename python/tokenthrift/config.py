"""One object that holds every option, and the middleware stack that it describes."""

from tokenthrift.adapters.langchain.stack import build_middleware
from tokenthrift.steering.config import ReasonBlocksConfig

__all__ = ["ReasonBlocksConfig", "build_middleware"]
