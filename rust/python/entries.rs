//! Converts `tokenthrift.formats.view.Entry` and the record on a reply.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use xxhash_rust::xxh3::xxh3_64;

use super::strings::{borrow, build};
use crate::history::{Message, Record, Role, Source, ToolCall};
use crate::text::Text;

const ROLES: [Role; 5] = [Role::System, Role::User, Role::Reply, Role::Result, Role::Hint];
/// Arguments below this depth, or past this many values, are not looked at. A cycle ends here too.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 4096;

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

fn name(string: &Str<'_>) -> String {
    string.to_string_lossy().into_owned()
}

type Str<'py> = Bound<'py, PyString>;

/// The fields of an `Entry`, borrowed.
pub struct Entry<'a, 'py> {
    pub role: Role,
    pub texts: &'a [Bound<'py, PyAny>],
    pub calls: &'a [Bound<'py, PyAny>],
    pub call_id: u64,
    pub is_error: bool,
    pub continues: bool,
    thinking: &'a Bound<'py, PyAny>,
    record: &'a Bound<'py, PyAny>,
    tool: &'a Bound<'py, PyAny>,
    media: &'a Bound<'py, PyAny>,
}

/// A `ToolCall`, with each string or number in its arguments under the key nearest to it.
pub struct Call<'py> {
    pub id: u64,
    pub tool: Str<'py>,
    pub leaves: Vec<(Option<Str<'py>>, Str<'py>)>,
}

impl<'a, 'py> Entry<'a, 'py> {
    pub fn new(entry: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        let [
            role,
            _,
            texts,
            calls,
            call_id,
            is_error,
            thinking,
            continues,
            record,
            _,
            _,
            tool,
            media,
        ] = entry.cast::<PyTuple>()?.as_slice()
        else {
            return Err(PyTypeError::new_err("expected an Entry"));
        };
        Ok(Self {
            role: ROLES[role.extract::<usize>()?.min(ROLES.len() - 1)],
            texts: texts.cast::<PyTuple>()?.as_slice(),
            calls: calls.cast::<PyTuple>()?.as_slice(),
            call_id: hash(call_id)?,
            is_error: is_error.is_truthy()?,
            continues: continues.is_truthy()?,
            thinking,
            record,
            tool,
            media,
        })
    }

    /// The strings and numbers in a result's blocks that are not text.
    pub fn media(&self) -> PyResult<Vec<Str<'py>>> {
        let mut leaves = Vec::new();
        let room = &mut { MAX_VALUES };
        for block in self.media.cast::<PyTuple>()?.as_slice() {
            flatten(&mut leaves, None, block, MAX_DEPTH, room);
        }
        Ok(leaves.into_iter().map(|(_, value)| value).collect())
    }

    pub fn to_message(&self) -> PyResult<Message<Held>> {
        let texts = self.texts.iter().map(|text| Held::new(text.cast()?));
        let calls = self.calls.iter().map(|call| {
            let Call { id, tool, leaves } = Call::new(call)?;
            let args = leaves.iter().map(|(key, value)| {
                Ok((key.as_ref().map(name).unwrap_or_default(), borrow(value)?.utf8().into_owned()))
            });
            Ok(ToolCall { id, tool: name(&tool), args: args.collect::<PyResult<_>>()? })
        });
        Ok(Message {
            role: self.role,
            texts: texts.collect::<PyResult<_>>()?,
            calls: calls.collect::<PyResult<_>>()?,
            call_id: self.call_id,
            tool: name(self.tool.cast()?),
            is_error: self.is_error,
            thinking_chars: self.thinking.extract()?,
            continues: self.continues,
            record: self.record.cast::<PyDict>().ok().and_then(read_record),
        })
    }
}

impl<'py> Call<'py> {
    pub fn new(call: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (id, tool, arguments): (Bound<'_, _>, Str<'_>, Bound<'_, _>) = call.extract()?;
        let mut call = Self { id: hash(&id)?, tool, leaves: Vec::new() };
        flatten(&mut call.leaves, None, &arguments, MAX_DEPTH, &mut { MAX_VALUES });
        Ok(call)
    }
}

fn flatten<'py>(
    leaves: &mut Vec<(Option<Str<'py>>, Str<'py>)>,
    key: Option<&Str<'py>>,
    value: &Bound<'py, PyAny>,
    depth: usize,
    room: &mut usize,
) {
    if depth == 0 || *room == 0 {
        return;
    }
    *room -= 1;
    if let Ok(string) = value.cast::<PyString>() {
        leaves.push((key.cloned(), string.clone()));
    } else if let Ok(dict) = value.cast::<PyDict>() {
        for (key, value) in dict.iter().take(*room) {
            flatten(leaves, key.cast().ok(), &value, depth - 1, room);
        }
    } else if let Ok(list) = value.cast::<PyList>() {
        for item in list.iter().take(*room) {
            flatten(leaves, key, &item, depth - 1, room);
        }
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        // Python refuses to print an integer of thousands of digits.
        leaves.extend(value.str().map(|number| (key.cloned(), number)));
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        let hash = format!("{:x}", xxh3_64(bytes.as_bytes()));
        leaves.push((key.cloned(), PyString::new(value.py(), &hash)));
    }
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
