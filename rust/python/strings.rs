//! Python strings in and out, without copying on the way in and with surrogates intact.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::types::string::PyStringData;

use crate::text::Text;
use crate::with_units;

/// Below this many code points, handing over the GIL costs more than the work.
const LONG_TEXT: usize = 64 * 1024;

pub fn borrow<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Text<'a>> {
    // SAFETY: `data` reads a C bit field, whose layout PyO3 tests on every platform we build for.
    Ok(match unsafe { string.data() }? {
        PyStringData::Ucs1(units) if is_ascii(string) => Text::Ascii(units),
        PyStringData::Ucs1(units) => Text::Latin1(units),
        PyStringData::Ucs2(units) => Text::Ucs2(units),
        PyStringData::Ucs4(units) => Text::Ucs4(units),
    })
}

#[cfg(not(Py_3_14))]
fn is_ascii(string: &Bound<'_, PyString>) -> bool {
    // SAFETY: the pointer is a live `str`, which `data` has made ready.
    unsafe { ffi::PyUnicode_IS_ASCII(string.as_ptr()) != 0 }
}

/// PyO3 does not expose the flag from 3.14 on. The method reads it in constant time.
#[cfg(Py_3_14)]
fn is_ascii(string: &Bound<'_, PyString>) -> bool {
    let py = string.py();
    let flag = py.get_type::<PyString>().call_method1(pyo3::intern!(py, "isascii"), (string,));
    flag.is_ok_and(|flag| flag.is_truthy().unwrap_or(false))
}

pub fn build<'py>(py: Python<'py>, text: Text<'_>) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: the kind is the unit's size, the length is the slice's, and the call returns a new
    // `str` of the narrowest width, or null with an exception set.
    unsafe {
        let string = with_units!(text, units => ffi::PyUnicode_FromKindAndData(
            unit_size(units),
            units.as_ptr().cast(),
            units.len() as ffi::Py_ssize_t,
        ));
        Ok(Bound::from_owned_ptr_or_err(py, string)?.cast_into_unchecked())
    }
}

fn unit_size<U>(_: &[U]) -> i32 {
    size_of::<U>() as i32
}

/// Runs `work`, with the GIL released if it covers enough text to be worth it.
pub fn detach_if_long<T: Send>(py: Python<'_>, chars: usize, work: impl FnOnce() -> T + Send) -> T {
    if chars < LONG_TEXT { work() } else { py.detach(work) }
}
