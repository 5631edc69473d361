use std::sync::Arc;

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::strings::{borrow, detach_if_long};
use crate::digest::{self, Examples, FEATURES, STAGE_AGES, Scorer};
use crate::tools::Action;

type Str<'py> = Bound<'py, PyString>;

/// CPython decodes straight into the `str`, which spares a copy at up to four bytes a character.
fn string(py: Python<'_>, utf8: Vec<u8>) -> PyResult<Str<'_>> {
    let (start, length) = (utf8.as_ptr().cast(), utf8.len() as ffi::Py_ssize_t);
    // SAFETY: the bytes outlive the call, which returns a new `str`, or null with an exception set.
    unsafe {
        let string = ffi::PyUnicode_DecodeUTF8(start, length, c"surrogatepass".as_ptr());
        Ok(Bound::from_owned_ptr_or_err(py, string)?.cast_into_unchecked())
    }
}

fn rewrite<'py>(
    text: &Str<'py>,
    work: impl FnOnce(&[u8]) -> Option<Vec<u8>> + Send,
) -> PyResult<Str<'py>> {
    let (py, source) = (text.py(), borrow(text)?);
    match detach_if_long(py, source.len(), || work(&source.utf8())) {
        Some(rewritten) => string(py, rewritten),
        None => Ok(text.clone()),
    }
}

fn checked_strength(strength: f64) -> PyResult<f64> {
    let error = || PyValueError::new_err(format!("strength must be from 0 to 1, not {strength}"));
    (0.0..=1.0).contains(&strength).then_some(strength).ok_or_else(error)
}

fn checked_id(id: usize, last: Option<usize>) -> PyResult<usize> {
    (Some(id) <= last)
        .then_some(id)
        .ok_or_else(|| PyIndexError::new_err(format!("unknown id {id}")))
}

#[pyfunction]
fn tidy_text<'py>(text: &Str<'py>) -> PyResult<Str<'py>> {
    rewrite(text, digest::tidy_text)
}

#[pyfunction]
fn digest_text<'py>(text: &Str<'py>, strength: f64) -> PyResult<Str<'py>> {
    let strength = checked_strength(strength)?;
    rewrite(text, |text| digest::digest_text(text, strength))
}

/// The digester without the planner, for training and tests.
#[pyclass(module = "tokenthrift._core")]
struct Digester {
    inner: digest::Digester,
    last_call: Option<usize>,
    last_result: Option<usize>,
}

#[pymethods]
impl Digester {
    #[classattr]
    const FEATURES: [&'static str; FEATURES.len()] = FEATURES;
    #[classattr]
    const STAGE_AGES: [usize; STAGE_AGES.len()] = STAGE_AGES;

    #[new]
    #[pyo3(signature = (strength, model=None))]
    fn new(strength: f64, model: Option<&str>) -> PyResult<Self> {
        let strength = checked_strength(strength)?;
        let inner = match model.map(|model| Scorer::parse(model.as_bytes())) {
            None => digest::Digester::new(strength),
            Some(Some(scorer)) => digest::Digester::with_scorer(strength, Arc::new(scorer)),
            Some(None) => return Err(PyValueError::new_err("not a model for these features")),
        };
        Ok(Self { inner, last_call: None, last_result: None })
    }

    fn next_turn(&mut self) {
        self.inner.next_turn();
    }

    fn set_batched(&mut self, batched: bool) {
        self.inner.set_batched(batched);
    }

    fn set_threshold(&mut self, chars: usize) {
        self.inner.set_threshold(chars);
    }

    fn add_text(&mut self, text: &Str<'_>, from_agent: bool) -> PyResult<()> {
        self.inner.add_text(&borrow(text)?.utf8(), from_agent);
        Ok(())
    }

    fn add_call(&mut self, tool: &str, args: Vec<(String, Str<'_>)>) -> PyResult<usize> {
        let args =
            args.into_iter().map(|(key, value)| Ok((key, borrow(&value)?.utf8().into_owned())));
        let args = args.collect::<PyResult<Vec<_>>>()?;
        let call = self.inner.add_call(Action::of(tool, &args), &args);
        Ok(*self.last_call.insert(call))
    }

    #[pyo3(signature = (call, text, is_error=false, exact=false))]
    fn add_result<'py>(
        &mut self,
        call: Option<usize>,
        text: &Str<'py>,
        is_error: bool,
        exact: bool,
    ) -> PyResult<(usize, Str<'py>)> {
        let call = call.map(|call| checked_id(call, self.last_call)).transpose()?;
        let (result, tidied) = self.inner.add_result(call, &borrow(text)?.utf8(), is_error, exact);
        self.last_result = Some(result);
        Ok((result, tidied.map_or(Ok(text.clone()), |tidied| string(text.py(), tidied))?))
    }

    fn due_stage(&self, result: usize, age: usize) -> PyResult<u8> {
        Ok(self.inner.due_stage(checked_id(result, self.last_result)?, age))
    }

    fn estimate(&mut self, result: usize, stage: u8) -> PyResult<f64> {
        Ok(self.inner.estimate(checked_id(result, self.last_result)?, stage))
    }

    fn digest<'py>(
        &mut self,
        py: Python<'py>,
        result: usize,
        stage: u8,
    ) -> PyResult<Option<Str<'py>>> {
        let digest = self.inner.digest(checked_id(result, self.last_result)?, stage);
        digest.map(|digest| string(py, digest)).transpose()
    }

    fn examples<'py>(
        &mut self,
        py: Python<'py>,
        result: usize,
    ) -> PyResult<Vec<(Vec<Str<'py>>, Bound<'py, PyBytes>)>> {
        let convert = |Examples { texts, rows }| {
            let texts = texts.into_iter().map(|text| string(py, text)).collect::<PyResult<_>>()?;
            Ok((texts, PyBytes::new(py, &rows)))
        };
        self.inner
            .examples(checked_id(result, self.last_result)?)
            .into_iter()
            .map(convert)
            .collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tidy_text, module)?)?;
    module.add_function(wrap_pyfunction!(digest_text, module)?)?;
    module.add_class::<Digester>()
}
