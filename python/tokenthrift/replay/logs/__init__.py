"""Reads agents' logs: files to JSON records, records to drafts, and drafts to runs."""
