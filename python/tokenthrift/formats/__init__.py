"""One view of LangChain, OpenAI and Anthropic messages."""
