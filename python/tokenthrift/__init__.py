"""Makes long-running LLM agents cheaper without making them worse."""
