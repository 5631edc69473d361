//! The `tokenthrift._core` extension. It converts and delegates, and decides nothing.

mod digest;
mod entries;
mod history;
mod signals;
mod strings;
mod text;
mod tokens;
mod watch;

use pyo3::prelude::*;

// PyO3 would otherwise declare the module safe without the GIL, which no test has shown.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    digest::register(module)?;
    history::register(module)?;
    signals::register(module)?;
    text::register(module)?;
    tokens::register(module)?;
    module.add_class::<watch::Watch>()
}
