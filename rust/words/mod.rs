//! Word splitting, scoring and thinning.
