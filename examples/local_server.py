"""Overflow and recovery against a real server, whose window the middleware is not told.

    llama-server -m MODEL.gguf -c 2048 -np 1 --port 8080
    python examples/local_server.py http://127.0.0.1:8080/v1

Any chat model will do. The history is made up, so the model need not be able to call tools.
"""

import logging
import sys

import openai
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from tokenthrift import TokenSavingMiddleware


def steps(days):
    for day in days:
        lines = (f"Day {day}: truck {n} left the depot with a full load." for n in range(40))
        call = {"id": f"call_{day}", "name": "read_log", "args": {"day": day}}
        yield AIMessage("", tool_calls=[call])
        yield ToolMessage("\n".join(lines), tool_call_id=call["id"])


def main(url):
    model = ChatOpenAI(model="local", base_url=url, api_key="none", max_tokens=16, temperature=0)
    messages = [HumanMessage("Read the logs. What left the depot?"), *steps(range(12))]
    try:
        create_agent(model).invoke({"messages": messages})
    except openai.BadRequestError as error:
        print(f"Without tokenthrift: {error}")

    saver = TokenSavingMiddleware()
    agent = create_agent(model, middleware=[saver])
    for turn in range(1, 4):
        messages = agent.invoke({"messages": messages})["messages"]
        print(
            f"Turn {turn}: {messages[-1].usage_metadata['input_tokens']} tokens sent, "
            f"{saver.stats.overflow_recoveries} refused so far, "
            f"{saver.stats.steps_folded} steps folded so far. {messages[-1].text!r}"
        )
        messages += [HumanMessage("Read on."), *steps(range(12 * turn, 12 * turn + 12))]


if __name__ == "__main__":
    logging.basicConfig(format="%(name)s: %(message)s")
    main(sys.argv[1])
