//! Hashes a list of messages by content, so that a conversation is known whatever objects hold it.
//!
//! Cache markers move from call to call and are no part of the content, so they are listed apart.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use xxhash_rust::xxh3::xxh3_64;

use super::strings::borrow;

/// Nothing below this depth is looked at.
const MAX_DEPTH: usize = 128;

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(module = "tokenthrift._core", frozen)]
pub struct Scanner {
    /// The hashes of the fields of a message that do not count.
    ignored: Vec<u64>,
    /// A string then has CPython's own hash, which it caches, but which holds in one process only.
    is_local: bool,
    keys: Keys,
}

/// The hashes of the keys that have a meaning here.
struct Keys {
    markers: [u64; 3],
    content: u64,
    text: u64,
    kind: u64,
}

#[pyclass(module = "tokenthrift._core", frozen)]
pub struct Scan {
    /// For each count of messages from 0 on, the hash of that many.
    keys: Vec<u64>,
    /// The position and the lifetime of each marker.
    #[pyo3(get)]
    markers: Vec<(usize, String)>,
}

/// Where a value stands, which tells whether it may hold a marker.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Message,
    Block,
    Data,
}

fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd1b5_4a32_d192_ed03);
    product as u64 ^ (product >> 64) as u64
}

fn hash_string(string: &Bound<'_, PyString>, is_local: bool) -> PyResult<u64> {
    if is_local && string.is_exact_instance_of::<PyString>() {
        return Ok(string.hash()? as u64);
    }
    Ok(borrow(string)?.hash())
}

#[pymethods]
impl Scanner {
    #[new]
    #[pyo3(signature = (ignored=Vec::new(), is_local=false))]
    fn new(py: Python<'_>, ignored: Vec<String>, is_local: bool) -> PyResult<Self> {
        let hash = |key: &str| hash_string(&PyString::new(py, key), is_local);
        let keys = Keys {
            markers: [
                hash("cache_control")?,
                hash("cachePoint")?,
                hash("prompt_cache_breakpoint")?,
            ],
            content: hash("content")?,
            text: hash("text")?,
            kind: hash("type")?,
        };
        let ignored = ignored.iter().map(|key| hash(key)).collect::<PyResult<_>>()?;
        Ok(Self { ignored, is_local, keys })
    }

    fn scan(&self, messages: &Any<'_>) -> PyResult<Scan> {
        let mut walk = Walk { scanner: self, open: Vec::new(), markers: Vec::new(), position: 0 };
        let mut keys = vec![0];
        for message in messages.try_iter()? {
            let hash = walk.value(&message?, Level::Message)?;
            keys.push(mix(keys[walk.position], hash.unwrap_or_default()));
            walk.position += 1;
        }
        Ok(Scan { keys, markers: walk.markers })
    }
}

#[pymethods]
impl Scan {
    fn __len__(&self) -> usize {
        self.keys.len() - 1
    }

    /// The hash of the first `count` messages.
    fn key(&self, count: usize) -> Option<u64> {
        self.keys.get(count).copied()
    }
}

struct Walk<'a> {
    scanner: &'a Scanner,
    /// The addresses of the containers that are being read, since one may hold itself.
    open: Vec<usize>,
    markers: Vec<(usize, String)>,
    position: usize,
}

/// The fields of one mapping or object.
#[derive(Default)]
struct Fields {
    /// A sum, as their order does not count.
    sum: u64,
    count: usize,
    text: Option<u64>,
    is_text_block: bool,
    is_marked: bool,
}

impl Walk<'_> {
    /// `None` for what says nothing: `None` itself, and a block that is only a marker.
    #[inline(always)]
    fn value(&mut self, value: &Any<'_>, level: Level) -> PyResult<Option<u64>> {
        if let Ok(string) = value.cast::<PyString>() {
            return hash_string(string, self.scanner.is_local).map(Some);
        }
        self.composite(value, level)
    }

    fn composite(&mut self, value: &Any<'_>, level: Level) -> PyResult<Option<u64>> {
        if value.is_none() {
            return Ok(None);
        }
        if value.cast::<PyDict>().is_ok_and(|dict| dict.is_empty()) {
            return Ok(Some(mix(0, 1)));
        }
        if value.is_exact_instance_of::<PyInt>()
            && let Ok(number) = value.extract::<i64>()
        {
            return Ok(Some(mix(number as u64, 4)));
        }
        let address = value.as_ptr() as usize;
        if self.open.len() == MAX_DEPTH || self.open.contains(&address) {
            return Ok(Some(0));
        }
        self.open.push(address);
        let hash = self.other(value, level);
        self.open.pop();
        hash
    }

    fn other(&mut self, value: &Any<'_>, level: Level) -> PyResult<Option<u64>> {
        let mut fields = Fields::default();
        if let Ok(dict) = value.cast::<PyDict>() {
            self.add_fields(dict, level, &mut fields)?;
        } else if let Ok(list) = value.cast::<PyList>() {
            return self.items(list.iter(), level).map(Some);
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            return self.items(tuple.iter(), level).map(Some);
        } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
            let kind = u64::from(value.is_instance_of::<PyBool>());
            // Python gives -1 and -2 one hash.
            let number = value.extract::<f64>().map_or(0, f64::to_bits);
            return Ok(Some(mix(value.hash()? as u64 ^ kind, number)));
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            return Ok(Some(xxh3_64(bytes.as_bytes())));
        } else {
            let (py, mut is_opaque) = (value.py(), true);
            for name in [intern!(py, "__dict__"), intern!(py, "__pydantic_extra__")] {
                if let Some(Ok(dict)) = value.getattr_opt(name)?.map(Bound::cast_into::<PyDict>) {
                    self.add_fields(&dict, level, &mut fields)?;
                    is_opaque = false;
                }
            }
            // A date, a decimal or a set has no fields, and is told from another by how it prints.
            if is_opaque && let Ok(printed) = value.str() {
                return Ok(Some(mix(borrow(&printed)?.hash(), 3)));
            }
        }
        Ok(match fields {
            Fields { count: 0, is_marked: true, .. } => None,
            // A client sends one text now as a string and now as a block, to put a marker on it.
            Fields { count: 2, is_text_block: true, text, .. } if level == Level::Block => text,
            _ => Some(mix(fields.sum, 1)),
        })
    }

    fn add_fields(
        &mut self,
        dict: &Bound<'_, PyDict>,
        level: Level,
        fields: &mut Fields,
    ) -> PyResult<()> {
        let Scanner { ignored, keys, .. } = self.scanner;
        // An SDK's object has `None` where a dict has nothing, but in data `null` is a value.
        for (key, value) in
            dict.iter().filter(|(_, value)| level == Level::Data || !value.is_none())
        {
            let key = self.value(&key, Level::Data)?.unwrap_or_default();
            if level != Level::Data && keys.markers.contains(&key) {
                let ttl = value.get_item(intern!(value.py(), "ttl")).and_then(|it| it.extract());
                self.markers.push((self.position, ttl.unwrap_or_else(|_| "5m".into())));
                fields.is_marked = true;
            } else if level != Level::Message || !ignored.contains(&key) {
                let holds_blocks = level != Level::Data && key == keys.content;
                let inner = if holds_blocks { Level::Block } else { Level::Data };
                let hash = self.value(&value, inner)?.unwrap_or_default();
                fields.sum = fields.sum.wrapping_add(mix(key, hash));
                fields.count += 1;
                fields.text = if key == keys.text { Some(hash) } else { fields.text };
                fields.is_text_block |= key == keys.kind && hash == keys.text;
            }
        }
        Ok(())
    }

    fn items<'py>(&mut self, items: impl Iterator<Item = Any<'py>>, level: Level) -> PyResult<u64> {
        let (mut hash, mut count, mut gaps, mut only_text) = (0, 0, 0, None);
        for item in items {
            // A marker between two blocks moves the second, so only those at the end do not count.
            let Some(one) = self.value(&item, level)? else {
                gaps += 1;
                continue;
            };
            only_text =
                (count + gaps == 0 && level == Level::Block && is_text(&item)).then_some(one);
            hash = mix(hash ^ std::mem::take(&mut gaps), one);
            count += 1;
        }
        let gaps = if level == Level::Data { gaps } else { 0 };
        Ok(only_text.unwrap_or_else(|| mix(hash, 2 + gaps)))
    }
}

fn is_text(block: &Any<'_>) -> bool {
    block.cast::<PyDict>().is_ok_and(|it| it.contains(intern!(block.py(), "text")).unwrap_or(false))
}
