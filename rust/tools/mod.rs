//! What a tool call does and how it went. Compression and the monitors share these judgements.
//!
//! Text is UTF-8 that may hold encoded surrogates.

mod action;
mod arguments;
pub(crate) mod bytes;
mod cut;
pub mod failure;
mod instructions;
pub mod paths;
mod programs;
mod shell;
mod stubs;
mod tool_names;

pub use action::{Act, Action, Tools};
pub use arguments::{is_caption, is_command};
pub use cut::{cut_keeping_failures, middle_with_failures};
pub use instructions::{Instructions, LONGEST_INSTRUCTIONS, is_question};
pub use stubs::is_unchanged_stub;
pub use tool_names::may_check;
