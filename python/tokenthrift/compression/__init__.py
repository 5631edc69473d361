"""The policy that shortens a history. Rust decides; this tells it what a call costs."""
