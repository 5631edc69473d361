//! Head and tail truncation.
