//! Tells, in a few nanoseconds a message, whether a history still starts as it did.
//!
//! Messages are mutable, so their identity is not enough. Strings are not, so it is enough that
//! the containers of interest still hold the same objects.

use std::ptr;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{ffi, intern};
use rustc_hash::FxHashMap;

use super::strings::borrow;
use crate::text::Text;

/// Deep enough for a text block in a result in a message; what lies below is shared, not copied.
const DEPTH: usize = 5;

enum Check {
    /// A dict has this many items.
    Size { dict: Py<PyDict>, len: usize },
    /// The item at one place in a dict has this value. A place is quicker to find than a key, and
    /// if it has moved, the history is only read again.
    Field { dict: Py<PyAny>, place: ffi::Py_ssize_t, value: Py<PyAny> },
    /// A dict has exactly these keys and values, in turn.
    Dict { dict: Py<PyAny>, items: Box<[Py<PyAny>]> },
    /// A list has exactly these items.
    List { list: Py<PyAny>, items: Box<[Py<PyAny>]> },
}

#[pyclass(module = "tokenthrift._core")]
#[derive(Default)]
pub struct Watch {
    messages: Vec<Py<PyAny>>,
    checks: Checks,
    wholes: FxHashMap<usize, Checks>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

#[pymethods]
impl Watch {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __len__(&self) -> usize {
        self.messages.len()
    }

    /// Appends a message and watches its content: in depth, or only for gaining or losing parts.
    /// Returns about how many characters that keeps alive, images and arguments included.
    fn append(&mut self, message: &Bound<'_, PyAny>, deep: bool) -> usize {
        self.messages.push(message.clone().unbind());
        let Some(dict) = fields(message) else { return 0 };
        let mut chars = 0;
        let mut next = 0;
        for (key, value) in &dict {
            let place = next;
            // SAFETY: the GIL is held, and this only moves the cursor past the item.
            unsafe { ffi::PyDict_Next(dict.as_ptr(), &mut next, ptr::null_mut(), ptr::null_mut()) };
            match key.cast::<PyString>().ok().and_then(|key| borrow(key).ok()) {
                Some(Text::Ascii(b"content" | b"output")) => {
                    chars += weigh(&value, DEPTH);
                    self.checks.content(&value, deep);
                    let dict = dict.clone().into_any().unbind();
                    self.checks.0.push(Check::Field { dict, place, value: value.unbind() });
                }
                Some(Text::Ascii(b"tool_calls" | b"arguments")) => chars += weigh(&value, DEPTH),
                _ => {}
            }
        }
        chars
    }

    /// Watches every field of each message, and where `deep` its content in depth too, in place of
    /// whatever was watched under this `slot`.
    fn whole(&mut self, slot: usize, messages: Vec<(Bound<'_, PyAny>, bool)>) -> PyResult<()> {
        let mut checks = Checks::default();
        for (message, deep) in &messages {
            checks.descend(message, 1);
            let dict = fields(message).filter(|_| *deep);
            let content = dict.map(|dict| dict.get_item(intern!(dict.py(), "content")));
            if let Some(content) = content.transpose()?.flatten() {
                checks.descend(&content, DEPTH);
            }
        }
        self.wholes.insert(slot, checks);
        Ok(())
    }

    /// Whether `messages` starts with the watched messages, all as they were.
    fn holds(&self, messages: &Bound<'_, PyList>) -> bool {
        messages.len() >= self.messages.len()
            && starts_with(messages.as_ptr(), &self.messages)
            && self.wholes.values().chain([&self.checks]).all(|it| it.0.iter().all(Check::holds))
    }
}

impl Checks {
    fn content(&mut self, content: &Bound<'_, PyAny>, deep: bool) {
        if deep {
            self.descend(content, DEPTH);
        } else if let Ok(blocks) = content.cast::<PyList>() {
            self.descend(content, 1);
            let dicts = blocks.iter().filter_map(|block| block.cast_into::<PyDict>().ok());
            self.0.extend(dicts.map(|it| Check::Size { len: it.len(), dict: it.unbind() }));
        }
    }

    fn descend(&mut self, object: &Bound<'_, PyAny>, depth: usize) {
        if depth == 0 || object.is_instance_of::<PyString>() {
            return;
        }
        let hold =
            |items: &[Bound<'_, PyAny>]| items.iter().map(|item| item.clone().unbind()).collect();
        let children: Vec<_>;
        if let Ok(list) = object.cast::<PyList>() {
            children = list.iter().collect();
            self.0.push(Check::List { list: object.clone().unbind(), items: hold(&children) });
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            children = tuple.iter().collect();
        } else if let Some(dict) = fields(object) {
            children = dict.iter().flat_map(<[_; 2]>::from).collect();
            self.0.push(Check::Dict { dict: dict.into_any().unbind(), items: hold(&children) });
        } else {
            return;
        }
        for child in &children {
            self.descend(child, depth - 1);
        }
    }
}

fn weigh(object: &Bound<'_, PyAny>, depth: usize) -> usize {
    if let Ok(string) = object.cast::<PyString>() {
        string.len().unwrap_or(0)
    } else if depth == 0 {
        0
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().map(|item| weigh(&item, depth - 1)).sum()
    } else if let Ok(dict) = object.cast::<PyDict>() {
        dict.iter().map(|(_, value)| weigh(&value, depth - 1)).sum()
    } else {
        0
    }
}

/// A dict itself, or the attributes of an object.
fn fields<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyDict>> {
    match object.cast::<PyDict>() {
        Ok(dict) => Some(dict.clone()),
        Err(_) => object.getattr_opt(intern!(object.py(), "__dict__")).ok()??.cast_into().ok(),
    }
}

/// `list` must be a list with at least as many items.
fn starts_with(list: *mut ffi::PyObject, items: &[Py<PyAny>]) -> bool {
    // SAFETY: the callers hold the GIL and have checked the length. Nothing here runs Python code.
    let item = |index| unsafe { ffi::PyList_GET_ITEM(list, index as ffi::Py_ssize_t) };
    items.iter().enumerate().all(|(index, held)| held.as_ptr() == item(index))
}

impl Check {
    // PyO3's iterators count references to every item, which triples the cost of this loop.
    fn holds(&self) -> bool {
        // SAFETY: the GIL is held, each container is kept alive by its check and has the type that
        // it was cast to, and the borrowed pointers are compared, never followed.
        unsafe {
            match self {
                Self::Size { dict, len } => ffi::PyDict_Size(dict.as_ptr()) as usize == *len,
                Self::Field { dict, place, value } => {
                    let (mut place, mut found) = (*place, ptr::null_mut());
                    ffi::PyDict_Next(dict.as_ptr(), &mut place, ptr::null_mut(), &mut found);
                    found == value.as_ptr()
                }
                Self::List { list, items } => {
                    ffi::PyList_GET_SIZE(list.as_ptr()) as usize == items.len()
                        && starts_with(list.as_ptr(), items)
                }
                Self::Dict { dict, items } => {
                    let (mut position, mut key, mut value) = (0, ptr::null_mut(), ptr::null_mut());
                    ffi::PyDict_Size(dict.as_ptr()) as usize * 2 == items.len()
                        && items.chunks_exact(2).all(|pair| {
                            ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value);
                            (key, value) == (pair[0].as_ptr(), pair[1].as_ptr())
                        })
                }
            }
        }
    }
}
