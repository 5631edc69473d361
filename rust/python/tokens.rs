use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings::{borrow, detach_if_long};
use crate::text::tokens;

#[pyfunction]
fn count_tokens(text: &Bound<'_, PyString>) -> PyResult<usize> {
    let borrowed = borrow(text)?;
    Ok(detach_if_long(text.py(), borrowed.len(), || tokens::count(borrowed)))
}

#[pyfunction]
fn estimate_tokens(text: &Bound<'_, PyString>) -> PyResult<f64> {
    borrow(text).map(|text| text.estimated_tokens())
}

#[pyfunction]
fn texts_holding(
    py: Python<'_>,
    quotes: Vec<Bound<'_, PyString>>,
    texts: Vec<Bound<'_, PyString>>,
) -> PyResult<Vec<Vec<usize>>> {
    let quotes = quotes.iter().map(borrow).collect::<PyResult<Vec<_>>>()?;
    let texts = texts.iter().map(borrow).collect::<PyResult<Vec<_>>>()?;
    let chars = texts.iter().map(|text| text.len()).sum();
    detach_if_long(py, chars, || tokens::holders(&quotes, &texts))
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(count_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(estimate_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(texts_holding, module)?)
}
