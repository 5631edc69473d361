"""One reader for each agent's own log."""
