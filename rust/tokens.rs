//! Exact token counts, for reports.
