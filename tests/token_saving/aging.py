"""Lets results grow old in a conversation, and shows what the model is then sent of them."""

import json
import random

from tokenthrift import Compressor

PLACES = ["Aosta", "Bergen", "Cork", "Delft", "Evora", "Graz", "Lund", "Metz", "Pula", "Split"]
THINGS = ["anvil", "bellows", "chisel", "dowel", "ferrule", "gimlet", "hasp", "mallet", "rasp"]
NAMES = [f"{place.lower()}-{thing}" for thing in THINGS for place in PLACES]


def prose(count, seed=0, separator="\n"):
    chance = random.Random(seed)
    verbs = ["stores", "inspects", "lends out", "polishes", "sorts"]
    return "".join(
        f"The workshop {chance.choice(verbs)} every {chance.choice(THINGS)} "
        f"with the usual care and keeps a note of it.{separator}"
        for _ in range(count)
    )


def bash(command):
    return "bash", {"command": command}


def views(task, *steps, strategy="digest", calls=25, **options):
    """Each step is a user's message, or a tool, its arguments and its result."""
    messages, count = [{"role": "user", "content": task}], 0
    for number, step in enumerate([*steps, *[(*bash("true"), "done")] * calls]):
        if isinstance(step, str):
            messages += [
                {"role": "assistant", "content": "Yes?"},
                {"role": "user", "content": step},
            ]
            continue
        tool, args, output = step
        function = {"name": tool, "arguments": json.dumps(args)}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": str(number), "function": function}]},
            {"role": "tool", "tool_call_id": str(number), "content": output},
        ]
        count += number < len(steps)
    sent = Compressor(strategy=strategy, cache=False, **options).compress(messages)
    return [message["content"] for message in sent if message["role"] == "tool"][:count]


def view(task, call, output, **options):
    return views(task, (*call, output), **options)[0]
