//! [`History`] for Python. Entries, options and terms are read from their Python forms.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::entries::{Entry, Held, write_record};
use super::strings::{build, detach_if_long};
use crate::history::{
    self, Cache, Halt, Head, Options, Saved, Source, Strategy, Terms, Thinking, Tiers,
};
use crate::text::truncate::Limits;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<History>()
}

#[pyclass(module = "tokenthrift._core")]
struct History {
    inner: history::History<Held>,
    /// Whether a long history may need long work at a call that brings no new text.
    is_heavy: bool,
    chars: usize,
}

fn read_options(options: &Bound<'_, PyAny>) -> PyResult<Options> {
    let get = |name: &str| options.getattr(name);
    // A larger number means the same as the largest that fits.
    let size = |name| get(name).map(|value| value.extract().unwrap_or(usize::MAX));
    let strategy = match get("strategy")?.extract()? {
        _ if !get("enable_compression")?.extract()? => Strategy::Off,
        "digest" => Strategy::Digest { strength: get("digest_strength")?.extract()? },
        _ => Strategy::HeadTail,
    };
    let tiers = Tiers {
        ages: [size("perplexity_recent_cutoff")?, size("perplexity_mid_cutoff")?],
        ratios: [
            get("perplexity_keep_ratio_mid")?.extract()?,
            get("perplexity_keep_ratio_old")?.extract()?,
        ],
        min_words: size("perplexity_min_content_words")?,
        graded: get("asks_classifier")?.extract()?,
    };
    let excluded = get("exclude_tools")?.try_iter()?.map(|name| name?.extract::<String>());
    Ok(Options {
        strategy,
        limits: Limits {
            threshold: size("compress_threshold_chars")?,
            head: size("head_keep_chars")?,
            tail: size("tail_keep_chars")?,
        },
        max_result_chars: size("max_tool_result_chars")?,
        keep_recent: size("keep_recent_tool_messages")?,
        excluded: excluded.collect::<PyResult<_>>()?,
        recall_tool: get("recall_tool")?.extract()?,
        tiers: get("has_tiers")?.extract::<bool>()?.then_some(tiers),
    })
}

fn read_terms(terms: &Bound<'_, PyAny>) -> PyResult<Terms> {
    let (cache, read, write, life, thinking, window): (String, _, _, _, String, _) =
        terms.extract()?;
    let unknown = |name: &str| PyValueError::new_err(format!("unknown term {name:?}"));
    let cache = match cache.as_str() {
        "none" => Cache::None,
        "prefix" => Cache::Prefix,
        "no breakpoint" => Cache::NoBreakpoint,
        "one breakpoint" => Cache::OneBreakpoint,
        "all breakpoints" => Cache::AllBreakpoints,
        "remote" => Cache::Remote,
        name => return Err(unknown(name)),
    };
    let thinking = match thinking.as_str() {
        "free" => Thinking::Free,
        "fragile" => Thinking::Fragile,
        "bound" => Thinking::Bound,
        "refused" => Thinking::Refused,
        name => return Err(unknown(name)),
    };
    Ok(Terms { cache, read, write, life, thinking, window })
}

/// Under the names of `TokenSavingStats`.
fn write_saved<'py>(py: Python<'py>, saved: &Saved) -> PyResult<Bound<'py, PyDict>> {
    let counts = [
        (intern!(py, "compressions"), saved.compressions),
        (intern!(py, "chars_saved"), saved.chars),
        (intern!(py, "perplexity_compressions"), saved.word_compressions),
        (intern!(py, "perplexity_chars_saved"), saved.word_chars),
        (intern!(py, "perplexity_cache_hits"), saved.grade_reuses),
        (intern!(py, "batches"), saved.batches),
        (intern!(py, "thinking_resets"), usize::from(saved.thinking_tokens > 0)),
        (intern!(py, "thinking_tokens_dropped"), saved.thinking_tokens),
    ];
    let dict = PyDict::new(py);
    for (name, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
        dict.set_item(name, count)?;
    }
    Ok(dict)
}

#[pymethods]
impl History {
    #[new]
    fn new(options: &Bound<'_, PyAny>, terms: &Bound<'_, PyAny>, counted: usize) -> PyResult<Self> {
        let options = read_options(options)?;
        let is_heavy =
            matches!(options.strategy, Strategy::Digest { .. }) || options.tiers.is_some();
        Ok(Self {
            inner: history::History::new(options, read_terms(terms)?, counted),
            is_heavy,
            chars: 0,
        })
    }

    #[getter]
    fn counted(&self) -> usize {
        self.inner.counted()
    }

    #[getter]
    fn has_derived(&self) -> bool {
        self.inner.has_derived()
    }

    fn set_grades(&mut self, key: u64, grades: &[u8]) {
        self.inner.set_grades(key, grades.to_vec());
    }

    /// A plan as a tuple, a list of the texts that need grades first, or `None` if stale.
    fn plan<'py>(
        &mut self,
        entries: &Bound<'py, PyAny>,
        head: (u64, f64),
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = entries.py();
        let mut new_chars = 0;
        for entry in entries.try_iter()? {
            let message = Entry::new(&entry?)?.to_message()?;
            new_chars += message.texts.iter().map(|text| text.text().len()).sum::<usize>();
            self.inner.push(message);
        }
        self.chars += new_chars;
        let work = if self.is_heavy { self.chars } else { new_chars };
        let head = Head { hash: head.0, tokens: head.1 };
        let plan = match detach_if_long(py, work, || self.inner.plan(head)) {
            Ok(plan) => plan,
            Err(Halt::Stale) => return Ok(py.None().into_bound(py)),
            Err(Halt::Wants(wanted)) => {
                let wanted = wanted.iter().map(|it| Ok((it.key, build(py, it.text.as_text())?)));
                return wanted.collect::<PyResult<Vec<_>>>()?.into_pyobject(py);
            }
        };
        let edits = plan
            .edits
            .into_iter()
            .map(|edit| Ok((edit.message, edit.part, build(py, edit.text.as_text())?, edit.omits)));
        let edits: Vec<(_, _, Bound<'py, PyString>, _)> = edits.collect::<PyResult<_>>()?;
        let (record, saved) = (write_record(py, plan.call.record)?, write_saved(py, &plan.saved)?);
        let plan =
            (edits, plan.unthought, plan.call.breakpoint, plan.call.holds_back, record, saved);
        Ok(plan.into_pyobject(py)?.into_any())
    }
}
