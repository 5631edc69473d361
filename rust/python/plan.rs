//! What a history answers, as Python objects. `_core.pyi` says what each field holds.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::strings::build;
use crate::history::{self, Pace, Saved, Wanted};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Edit>()?;
    module.add_class::<Plan>()?;
    module.add_class::<Ungraded>()
}

#[pyclass(module = "tokenthrift._core", frozen, get_all)]
pub struct Edit {
    entry: usize,
    part: usize,
    text: Py<PyString>,
}

#[pyclass(module = "tokenthrift._core", frozen, get_all)]
pub struct Plan {
    edits: Vec<Py<Edit>>,
    unpictured: Vec<usize>,
    unthought: Vec<usize>,
    folded: Vec<usize>,
    note: Option<Py<PyString>>,
    note_before: usize,
    breakpoint: Option<usize>,
    holds_back: bool,
    has_unvouched: bool,
    follows_pause: bool,
    overflows: bool,

    preamble: u64,
    prefix: u64,
    after: Option<u64>,
    edits_from: Option<u64>,
    pace: Option<&'static str>,
    relief: Vec<String>,

    size: u64,
    limit: u64,
    removed: i64,
    read: i64,
    bare_read: i64,
    counts: Py<PyDict>,
}

#[pyclass(module = "tokenthrift._core", frozen, get_all)]
pub struct Ungraded {
    texts: Py<PyDict>,
}

impl Ungraded {
    pub fn new(py: Python<'_>, wanted: &[Wanted]) -> PyResult<Self> {
        let texts = PyDict::new(py);
        for Wanted { key, text } in wanted {
            texts.set_item(key, build(py, text.as_text())?)?;
        }
        Ok(Self { texts: texts.unbind() })
    }
}

impl Plan {
    pub fn new(py: Python<'_>, plan: history::Plan) -> PyResult<Self> {
        let history::Plan { outbox, unthought, has_unvouched, verdict } = plan;
        let edits = outbox.edits.into_values().map(|edit| {
            let text = build(py, edit.text.as_text())?.unbind();
            Py::new(py, Edit { entry: edit.message, part: edit.part, text })
        });
        let note = outbox.note.as_ref().map(|note| build(py, note.text.as_text())).transpose()?;
        let (record, forecast) = (verdict.record, verdict.forecast);
        let theirs = |ours: f64| (ours * verdict.token_ratio).round() as i64;
        Ok(Self {
            edits: edits.collect::<PyResult<_>>()?,
            unpictured: outbox.unpictured,
            unthought,
            folded: outbox.folded,
            note: note.map(Bound::unbind),
            note_before: outbox.note.map_or(0, |note| note.before),
            breakpoint: verdict.breakpoint,
            holds_back: verdict.holds_back,
            has_unvouched,
            follows_pause: verdict.follows_pause,
            overflows: verdict.overflows,
            preamble: record.preamble,
            prefix: record.prefix,
            after: record.after,
            edits_from: record.edits,
            pace: record.pace.map(Pace::name),
            relief: record.relief.iter().map(ToString::to_string).collect(),
            size: verdict.size as u64,
            limit: verdict.limit as u64,
            removed: theirs(forecast.bare_tokens - forecast.tokens),
            read: theirs(forecast.read),
            bare_read: theirs(forecast.bare_read),
            counts: counts(py, &outbox.saved)?.unbind(),
        })
    }
}

/// Those that are not 0, under the names of `TokenSavingStats`.
fn counts<'py>(py: Python<'py>, saved: &Saved) -> PyResult<Bound<'py, PyDict>> {
    let counts = [
        ("compressions", saved.compressions),
        ("chars_saved", saved.chars),
        ("perplexity_compressions", saved.word_compressions),
        ("perplexity_chars_saved", saved.word_chars),
        ("perplexity_cache_hits", saved.grade_reuses),
        ("batches", usize::from(saved.is_batch)),
        ("thinking_resets", usize::from(saved.thinking_tokens > 0)),
        ("thinking_tokens_dropped", saved.thinking_tokens),
        ("images_dropped", saved.images),
        ("steps_folded", saved.folded_steps),
        ("results_asked_again", saved.asked_again),
    ];
    let dict = PyDict::new(py);
    for (name, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
        dict.set_item(name, count)?;
    }
    Ok(dict)
}
