//! Converts `tokenthrift.core.prompt.Entry`, and the record in it.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use xxhash_rust::xxh3::xxh3_64;

use super::strings::borrow;
use crate::history::{Message, Pace, Record, Reply, Role, Source, ToolCall, ToolResult, Usage};
use crate::text::Text;

const ROLES: [Role; 5] = [Role::System, Role::User, Role::Reply, Role::Result, Role::Hint];
/// Arguments below this depth, or past this many values, are not looked at. A cycle ends here too.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 4096;

type Str<'py> = Bound<'py, PyString>;

/// The attribute of this name, as the type that is wanted.
macro_rules! field {
    ($object:expr, $name:literal) => {
        $object.getattr(intern!($object.py(), $name))?.extract()?
    };
}

/// A `str` that can be read without the GIL.
#[derive(Clone)]
pub struct Held {
    text: Text<'static>,
    _owner: Arc<Py<PyString>>,
}

impl Held {
    fn new(string: &Str<'_>) -> PyResult<Self> {
        // SAFETY: a `str` with another reference to it is never changed, moved or freed, and the
        // slice leaves this struct only with the struct's own lifetime.
        let text = unsafe { std::mem::transmute::<Text<'_>, Text<'static>>(borrow(string)?) };
        Ok(Self { text, _owner: Arc::new(string.clone().unbind()) })
    }
}

impl Source for Held {
    fn text(&self) -> Text<'_> {
        self.text
    }
}

/// An `Entry`, with the fields that every reader needs.
pub struct Entry<'a, 'py> {
    pub role: Role,
    pub texts: Vec<Str<'py>>,
    pub continues: bool,
    object: &'a Bound<'py, PyAny>,
}

/// A `ToolCall`, with each string or number in its arguments under the key nearest to it.
pub struct FlatCall<'py> {
    pub id: u64,
    pub tool: Str<'py>,
    pub leaves: Vec<(Option<Str<'py>>, Str<'py>)>,
}

impl<'a, 'py> Entry<'a, 'py> {
    pub fn new(object: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        let role: usize = field!(object, "role");
        Ok(Self {
            role: ROLES[role.min(ROLES.len() - 1)],
            texts: field!(object, "texts"),
            continues: field!(object, "continues"),
            object,
        })
    }

    pub fn calls(&self) -> PyResult<Vec<FlatCall<'py>>> {
        let calls: Vec<Bound<'py, PyAny>> = field!(self.object, "calls");
        calls.iter().map(FlatCall::new).collect()
    }

    pub fn call_id(&self) -> PyResult<u64> {
        Ok(borrow(&field!(self.object, "call_id"))?.hash())
    }

    pub fn is_error(&self) -> PyResult<bool> {
        Ok(field!(self.object, "is_error"))
    }

    /// The strings and numbers in a result's blocks that are not text.
    pub fn media(&self) -> PyResult<Vec<Str<'py>>> {
        let (mut leaves, room) = (Vec::new(), &mut { MAX_VALUES });
        let blocks: Vec<Bound<'py, PyAny>> = field!(self.object, "media");
        blocks.iter().for_each(|block| flatten(&mut leaves, None, block, MAX_DEPTH, room));
        Ok(leaves.into_iter().map(|(_, value)| value).collect())
    }

    pub fn to_message(&self) -> PyResult<Message<Held>> {
        let mut message = Message {
            role: self.role,
            texts: self.texts.iter().map(Held::new).collect::<PyResult<_>>()?,
            continues: self.continues,
            is_kept: field!(self.object, "is_kept"),
            other_tokens: field!(self.object, "other_tokens"),
            reply: Reply::default(),
            result: ToolResult { call_id: self.call_id()?, ..ToolResult::default() },
        };
        message.result.image_tokens = field!(self.object, "image_tokens");
        match self.role {
            Role::Reply => message.reply = self.reply()?,
            Role::Result => self.read_result(&mut message.result)?,
            _ => {}
        }
        Ok(message)
    }

    fn reply(&self) -> PyResult<Reply> {
        let name = |string: &Str<'_>| string.to_string_lossy().into_owned();
        let convert = |FlatCall { id, tool, leaves }| {
            let args = leaves.iter().map(|(key, value)| {
                Ok((key.as_ref().map(name).unwrap_or_default(), borrow(value)?.utf8().into_owned()))
            });
            Ok(ToolCall { id, tool: name(&tool), args: args.collect::<PyResult<_>>()? })
        };
        let record: Option<Bound<'_, PyAny>> = field!(self.object, "record");
        let usage: Option<Bound<'_, PyAny>> = field!(self.object, "usage");
        Ok(Reply {
            calls: self.calls()?.into_iter().map(convert).collect::<PyResult<_>>()?,
            thinking: field!(self.object, "thinking"),
            record: record.as_ref().map(read_record).transpose()?.flatten(),
            usage: usage.as_ref().map(read_usage).transpose()?,
        })
    }

    fn read_result(&self, result: &mut ToolResult) -> PyResult<()> {
        let call: isize = field!(self.object, "answers");
        result.call = call.try_into().ok();
        result.is_error = self.is_error()?;
        result.is_inline = field!(self.object, "is_inline");
        result.is_for_code = field!(self.object, "is_for_code");
        result.is_recalled = field!(self.object, "is_recalled");
        result.images = self.object.getattr(intern!(self.object.py(), "images"))?.len()?;
        result.recall_id = field!(self.object, "recall_id");
        Ok(())
    }
}

impl<'py> FlatCall<'py> {
    fn new(call: &Bound<'py, PyAny>) -> PyResult<Self> {
        let mut leaves = Vec::new();
        flatten(&mut leaves, None, &field!(call, "args"), MAX_DEPTH, &mut { MAX_VALUES });
        Ok(Self { id: borrow(&field!(call, "id"))?.hash(), tool: field!(call, "name"), leaves })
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
fn read_record(record: &Bound<'_, PyAny>) -> PyResult<Option<Record>> {
    let (Some(preamble), Some(prefix)) = (field!(record, "preamble"), field!(record, "prefix"))
    else {
        return Ok(None);
    };
    let relief: Vec<String> = field!(record, "relief");
    let pace: Option<String> = field!(record, "pace");
    let recovered: Option<Str<'_>> = field!(record, "recovered");
    Ok(Some(Record {
        preamble,
        prefix,
        after: field!(record, "after"),
        edits: field!(record, "edits"),
        pace: Pace::ALL.into_iter().find(|it| Some(it.name()) == pace.as_deref()),
        relief: relief.iter().filter_map(|step| step.parse().ok()).collect(),
        at: field!(record, "at"),
        recovered: recovered.is_some(),
    }))
}

fn read_usage(usage: &Bound<'_, PyAny>) -> PyResult<Usage> {
    Ok(Usage { input: field!(usage, "input"), cache_read: field!(usage, "cache_read") })
}
