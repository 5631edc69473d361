"""Replays recorded runs through the compressor, and bills them under a simulated cache."""
