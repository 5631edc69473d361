//! Python strings in and out, without copying on the way in and with surrogates intact.

use std::mem::MaybeUninit;
use std::slice::from_raw_parts_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyList, PyString};

use crate::text::words::{Kept, Unit};
use crate::text::{Text, write};

/// Below this many code points, handing over the GIL costs more than the work.
const LONG_TEXT: usize = 64 * 1024;

/// A `str` never changes while a reference to it is held, so this may be read without the GIL.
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
    // SAFETY: `write` fills a room that is as long as the parts.
    unsafe {
        new_string(
            py,
            len,
            ceiling,
            #[inline(always)]
            |room| match room {
                Room::Ucs1(room) => write(parts, room, |point| point as u8),
                Room::Ucs2(room) => write(parts, room, |point| point as u16),
                Room::Ucs4(room) => write(parts, room, |point| point),
            },
        )
    }
}

/// As [`join`], for what masks have left of the pieces of a text.
pub fn join_kept<'py>(py: Python<'py>, pieces: &[Kept<'_>]) -> PyResult<Bound<'py, PyString>> {
    fn write_all<U: Unit>(pieces: &[Kept<'_>], mut room: &mut [MaybeUninit<U>]) {
        for piece in pieces {
            piece.write(room.split_off_mut(..piece.chars()).expect("every piece has room"));
        }
    }
    let len = pieces.iter().map(Kept::chars).sum();
    let ceiling = pieces.iter().map(Kept::ceiling).max().unwrap_or(0x7f);
    let fill = |room: Room<'_>| match room {
        Room::Ucs1(room) => write_all(pieces, room),
        Room::Ucs2(room) => write_all(pieces, room),
        Room::Ucs4(room) => write_all(pieces, room),
    };
    // SAFETY: each piece fills its share of the room. No other thread can reach the string yet.
    unsafe { new_string(py, len, ceiling, |room| detach_if_long(py, len, || fill(room))) }
}

/// The storage of a `str` that has not been written yet.
enum Room<'a> {
    Ucs1(&'a mut [MaybeUninit<u8>]),
    Ucs2(&'a mut [MaybeUninit<u16>]),
    Ucs4(&'a mut [MaybeUninit<u32>]),
}

/// # Safety
/// `fill` must write every unit, and `ceiling` must be the [`Text::ceiling`] of what it writes.
#[inline(always)]
unsafe fn new_string<'py>(
    py: Python<'py>,
    len: usize,
    ceiling: u32,
    fill: impl FnOnce(Room<'_>),
) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: `PyUnicode_New` returns null with an exception set, or a `str` with room for `len`
    // units of the width that `ceiling` needs. Nobody else has seen it, unless it is empty.
    unsafe {
        let string = ffi::PyUnicode_New(len as ffi::Py_ssize_t, ceiling);
        let string = Bound::from_owned_ptr_or_err(py, string)?;
        let data = ffi::PyUnicode_DATA(string.as_ptr());
        fill(match ceiling {
            0..=0xff => Room::Ucs1(from_raw_parts_mut(data.cast(), len)),
            0xffff => Room::Ucs2(from_raw_parts_mut(data.cast(), len)),
            _ => Room::Ucs4(from_raw_parts_mut(data.cast(), len)),
        });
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
        // Nothing here lets other code run and see a null slot, as the GIL is held throughout.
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
