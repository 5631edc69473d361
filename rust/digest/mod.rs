//! Tidies results before their first send, and digests them once they are old.
