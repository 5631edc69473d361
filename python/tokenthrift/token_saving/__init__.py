"""Compression of an agent's history."""
