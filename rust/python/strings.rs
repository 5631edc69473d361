//! Python strings in and out, without copying on the way in and with surrogates intact.

use std::slice::from_raw_parts_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyList, PyString};

use crate::text::{Text, write};

/// Below this many code points, handing over the GIL costs more than the work.
const LONG_TEXT: usize = 64 * 1024;

#[inline]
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

#[inline]
pub fn build<'py>(py: Python<'py>, text: Text<'_>) -> PyResult<Bound<'py, PyString>> {
    join(py, &[text])
}

/// One `str` from the parts. It has the narrowest width that fits, or it would compare unequal.
#[inline(always)]
pub fn join<'py>(py: Python<'py>, parts: &[Text<'_>]) -> PyResult<Bound<'py, PyString>> {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    let ceiling = parts.iter().map(|part| part.ceiling()).max().unwrap_or(0x7f);
    // SAFETY: `PyUnicode_New` returns null with an exception set, or a `str` that nobody else has
    // seen, with room for `len` units of the width that `ceiling` needs. All of them are written.
    unsafe {
        let string = ffi::PyUnicode_New(len as ffi::Py_ssize_t, ceiling);
        let string = Bound::from_owned_ptr_or_err(py, string)?;
        let data = ffi::PyUnicode_DATA(string.as_ptr());
        match ceiling {
            0..=0xff => write(parts, from_raw_parts_mut(data.cast(), len), |point| point as u8),
            0xffff => write(parts, from_raw_parts_mut(data.cast(), len), |point| point as u16),
            _ => write(parts, from_raw_parts_mut(data.cast(), len), |point| point),
        }
        Ok(string.cast_into_unchecked())
    }
}

/// Runs `work`, with the GIL released if it covers enough text to be worth it.
pub fn detach_if_long<T: Send>(py: Python<'_>, chars: usize, work: impl FnOnce() -> T + Send) -> T {
    if chars < LONG_TEXT { work() } else { py.detach(work) }
}

/// Makes a `str` of each word of a text. Words recur, and sharing one is cheaper than making it.
pub struct WordStrings<'a, 'py> {
    py: Python<'py>,
    text: Text<'a>,
    seen: Vec<Option<(u128, Bound<'py, PyString>)>>,
}

impl<'a, 'py> WordStrings<'a, 'py> {
    pub fn new(py: Python<'py>, text: Text<'a>) -> Self {
        Self { py, text, seen: vec![None; (text.len() / 8).next_power_of_two().min(4096)] }
    }

    pub fn list(&mut self, spans: &[[u32; 2]]) -> PyResult<Bound<'py, PyList>> {
        // SAFETY: the new list has a null slot for each span, which takes over one reference.
        // After an error, dropping a list that still has null slots is allowed.
        unsafe {
            let list = ffi::PyList_New(spans.len() as ffi::Py_ssize_t);
            let list = Bound::from_owned_ptr_or_err(self.py, list)?;
            for (index, &[start, end]) in (0..).zip(spans) {
                let word = self.word(start as usize, end as usize)?;
                ffi::PyList_SET_ITEM(list.as_ptr(), index, word.into_ptr());
            }
            Ok(list.cast_into_unchecked())
        }
    }

    #[inline]
    fn word(&mut self, start: usize, end: usize) -> PyResult<Bound<'py, PyString>> {
        let (word, len) = (self.text.slice(start..end), end - start);
        let key = match self.text {
            Text::Ascii(bytes) if len < 16 => bytes[start..].first_chunk(),
            _ => None,
        };
        let Some(&key) = key else { return build(self.py, word) };
        let key = u128::from_le_bytes(key) << (128 - 8 * len) | len as u128;
        let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52;
        let slot = hash as usize & (self.seen.len() - 1);
        match &mut self.seen[slot] {
            Some((held, string)) if *held == key => Ok(string.clone()),
            other => Ok(other.insert((key, build(self.py, word)?)).1.clone()),
        }
    }
}
