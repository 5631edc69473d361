//! One conversation: which of its texts are due for an edit, and when the edits go out.
