//! The `tokenthrift._core` extension. It converts and delegates, and decides nothing.

mod digest;
mod entries;
mod history;
mod plan;
mod scan;
mod signals;
mod strings;
mod text;
mod tokens;

use pyo3::panic::PanicException;
use pyo3::prelude::*;

// PyO3 would otherwise declare the module safe without the GIL, which no test has shown.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    digest::register(module)?;
    history::register(module)?;
    signals::register(module)?;
    text::register(module)?;
    tokens::register(module)?;
    module.add("PanicException", module.py().get_type::<PanicException>())?;
    module.add_class::<scan::Scan>()?;
    module.add_class::<scan::Scanner>()
}
