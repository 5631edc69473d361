"""The pipeline, and the values that pass through it. Nothing here imports a framework."""
