import random

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tokenthrift.formats.read import read_entries
from tokenthrift.monitors.steps import build_steps, build_steps_from_messages


def test_langchain_messages_give_the_steps_of_their_entries():
    rng = random.Random(1)
    for _ in range(300):
        messages = [HumanMessage("Go.")]
        for n in range(rng.randrange(4)):
            ids = rng.choices("ab", k=rng.randrange(3))
            calls = [{"id": key, "name": "run", "args": {"n": n}} for key in ids]
            messages.append(AIMessage(rng.choice(["", "Hm.", ["a", "b"]]), tool_calls=calls))
            messages += [HumanMessage("On.")] * rng.randrange(2)
            for key in rng.choice([ids, ids, ids[::-1], ids[1:], [*ids, "c"]]):
                status = rng.choice(["success", "error"])
                messages.append(ToolMessage(str(rng.random()), tool_call_id=key, status=status))
        assert build_steps_from_messages(messages) == build_steps(read_entries(messages))
