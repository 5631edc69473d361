//! Converts `tokenthrift.formats.view.Entry` and the record on a reply.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::strings::{borrow, build};
use crate::history::{Message, Record, Role, Source, ToolCall};
use crate::text::Text;

const ROLES: [Role; 5] = [Role::System, Role::User, Role::Reply, Role::Result, Role::Hint];
/// Arguments below this depth, or past this many values, are not looked at. A cycle ends here too.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 100_000;

/// A `str` that can be read without the GIL.
pub struct Held {
    text: Text<'static>,
    _owner: Py<PyString>,
}

impl Held {
    fn new(string: &Bound<'_, PyString>) -> PyResult<Self> {
        // SAFETY: a `str` with another reference to it is never changed, moved or freed, and the
        // slice leaves this struct only with the struct's own lifetime.
        let text = unsafe { std::mem::transmute::<Text<'_>, Text<'static>>(borrow(string)?) };
        Ok(Self { text, _owner: string.clone().unbind() })
    }
}

impl Source for Held {
    fn text(&self) -> Text<'_> {
        self.text
    }
}

fn hash(string: &Bound<'_, PyAny>) -> PyResult<u64> {
    Ok(borrow(string.cast()?)?.hash())
}

fn name(string: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(string.str()?.to_string_lossy().into_owned())
}

pub fn read_entry(entry: &Bound<'_, PyTuple>) -> PyResult<Message<Held>> {
    let [role, _, texts, calls, call_id, is_error, thinking, continues, record, _, _, tool] =
        entry.as_slice()
    else {
        return Err(pyo3::exceptions::PyTypeError::new_err("expected an Entry"));
    };
    let texts = texts.cast::<PyTuple>()?.iter().map(|text| Held::new(text.cast()?));
    let calls = calls.cast::<PyTuple>()?.iter().map(|call| {
        let (id, tool, arguments): (Bound<'_, _>, Bound<'_, _>, Bound<'_, _>) = call.extract()?;
        let (mut args, mut room) = (Vec::new(), MAX_VALUES);
        flatten("", &arguments, MAX_DEPTH, &mut room, &mut args)?;
        Ok(ToolCall { id: hash(&id)?, tool: name(&tool)?, args })
    });
    Ok(Message {
        role: ROLES[role.extract::<usize>()?.min(ROLES.len() - 1)],
        texts: texts.collect::<PyResult<_>>()?,
        calls: calls.collect::<PyResult<_>>()?,
        call_id: hash(call_id)?,
        tool: name(tool)?,
        is_error: is_error.is_truthy()?,
        thinking_chars: thinking.extract()?,
        continues: continues.is_truthy()?,
        record: record.cast::<PyDict>().ok().and_then(read_record),
    })
}

fn flatten(
    key: &str,
    value: &Bound<'_, PyAny>,
    depth: usize,
    room: &mut usize,
    leaves: &mut Vec<(String, Vec<u8>)>,
) -> PyResult<()> {
    if depth == 0 || *room == 0 {
        return Ok(());
    }
    *room -= 1;
    if let Ok(string) = value.cast::<PyString>() {
        leaves.push((key.to_owned(), borrow(string)?.utf8().into_owned()));
    } else if let Ok(dict) = value.cast::<PyDict>() {
        for (key, value) in dict {
            flatten(&name(&key)?, &value, depth - 1, room, leaves)?;
        }
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        for item in value.try_iter()? {
            flatten(key, &item?, depth - 1, room, leaves)?;
        }
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        // Python refuses to print an integer of thousands of digits.
        leaves.push((key.to_owned(), name(value).unwrap_or_default().into_bytes()));
    }
    Ok(())
}

/// `None` if only other middleware wrote to it.
fn read_record(record: &Bound<'_, PyDict>) -> Option<Record> {
    let py = record.py();
    let get = |key| record.get_item(key).ok().flatten();
    let hex = |key| u64::from_str_radix(get(key)?.extract().ok()?, 16).ok();
    Some(Record {
        head: hex(intern!(py, "head"))?,
        prefix: hex(intern!(py, "prefix"))?,
        after: hex(intern!(py, "after")),
        edits: hex(intern!(py, "edits")),
        recovered: get(intern!(py, "recovered")).is_some(),
    })
}

/// Hashes are hexadecimal, as a store that speaks JSON may round a 64-bit number.
pub fn write_record(py: Python<'_>, record: Record) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (key, hash) in [
        (intern!(py, "head"), Some(record.head)),
        (intern!(py, "prefix"), Some(record.prefix)),
        (intern!(py, "after"), record.after),
        (intern!(py, "edits"), record.edits),
    ] {
        if let Some(hash) = hash {
            dict.set_item(key, build(py, Text::Ascii(format!("{hash:x}").as_bytes()))?)?;
        }
    }
    Ok(dict)
}
