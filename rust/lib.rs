//! The text kernels and the edit planner behind the `tokenthrift` Python package.

pub mod digest;
pub mod history;
pub mod signals;
pub mod text;
pub mod tokens;
pub mod truncate;
pub mod words;

#[cfg(feature = "python")]
mod python;
