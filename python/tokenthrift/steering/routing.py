"""Which model serves a run in each state."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tokenthrift.core import checks
from tokenthrift.fsm import FSMState

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def routed_models(
    routing: "Mapping[str, str | BaseChatModel] | None",
) -> "dict[str, BaseChatModel]":
    """The models by state. Names are resolved now, so that a bad one fails at construction."""
    if routing is None:
        return {}
    from langchain.chat_models import BaseChatModel, init_chat_model

    if not isinstance(routing, Mapping) or not all(
        isinstance(model, str | BaseChatModel) for model in routing.values()
    ):
        accepts = "map a state's name to a chat model or a model's name"
        raise TypeError(f"model_routing must {accepts}, not {routing!r:.80}")
    states = [state.value for state in FSMState]
    return {
        checks.one_of("each key of model_routing", str(state).upper(), states): (
            init_chat_model(model) if isinstance(model, str) else model
        )
        for state, model in routing.items()
    }
