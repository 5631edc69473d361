//! The text kernels and the edit planner behind the `tokenthrift` Python package.

pub mod digest;
pub mod history;
pub mod signals;
pub mod text;
pub mod tools;

#[cfg(feature = "python")]
mod python;
