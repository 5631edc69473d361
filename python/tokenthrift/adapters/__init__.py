"""The ways in. Each hands requests to the pipeline, and decides nothing."""
