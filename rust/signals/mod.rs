//! Fingerprints and similarity of steps, for the monitors.
