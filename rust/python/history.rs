//! [`History`] for Python. Entries, settings and terms are read from their Python forms.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::entries::{Entry, Held};
use super::plan::{Plan, Ungraded};
use super::strings::detach_if_long;
use crate::history::{self, Cache, Counter, Halt, Moment, Source, Strategy, Thinking, Tiers};
use crate::text::truncate::Limits;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    super::plan::register(module)?;
    module.add_class::<History>()
}

#[pyclass(module = "tokenthrift._core")]
struct History {
    inner: history::History<Held>,
    /// Whether a long history may need long work at a call that brings no new text.
    is_heavy: bool,
    chars: usize,
}

/// `tokenthrift.compression.settings.Settings`.
#[derive(FromPyObject)]
struct Settings {
    is_on: bool,
    digest_strength: Option<f64>,
    threshold_chars: usize,
    head_chars: usize,
    tail_chars: usize,
    max_result_chars: usize,
    keep_recent: usize,
    tiers: Option<TierSettings>,
}

#[derive(FromPyObject)]
struct TierSettings {
    ages: [usize; 2],
    ratios: [f64; 2],
    min_words: usize,
    is_graded: bool,
}

/// `tokenthrift.compression.terms.Terms`.
#[derive(FromPyObject)]
struct Terms {
    cache: String,
    read: f64,
    write: f64,
    life: f64,
    thinking: String,
    preamble_tokens: f64,
    window: f64,
    price_tier: f64,
    counts_exactly: bool,
    token_ratio: f64,
}

impl From<Settings> for history::Options {
    fn from(given: Settings) -> Self {
        Self {
            strategy: match given.digest_strength {
                _ if !given.is_on => Strategy::Off,
                Some(strength) => Strategy::Digest { strength },
                None => Strategy::HeadTail,
            },
            limits: Limits {
                threshold: given.threshold_chars,
                head: given.head_chars,
                tail: given.tail_chars,
            },
            max_result_chars: given.max_result_chars,
            keep_recent: given.keep_recent,
            tiers: given.tiers.map(|TierSettings { ages, ratios, min_words, is_graded }| Tiers {
                ages,
                ratios,
                min_words,
                graded: is_graded,
            }),
        }
    }
}

impl TryFrom<Terms> for history::Terms {
    type Error = PyErr;

    fn try_from(given: Terms) -> PyResult<Self> {
        let unknown = |name: &str| PyValueError::new_err(format!("unknown term {name:?}"));
        Ok(Self {
            cache: match given.cache.as_str() {
                "none" => Cache::None,
                "prefix" => Cache::Prefix,
                "no breakpoint" => Cache::NoBreakpoint,
                "one breakpoint" => Cache::OneBreakpoint,
                "all breakpoints" => Cache::AllBreakpoints,
                "remote" => Cache::Remote,
                name => return Err(unknown(name)),
            },
            thinking: match given.thinking.as_str() {
                "free" => Thinking::Free,
                "fragile" => Thinking::Fragile,
                "bound" => Thinking::Bound,
                "strict" => Thinking::Strict,
                "unknown" => Thinking::Unknown,
                "refused" => Thinking::Refused,
                name => return Err(unknown(name)),
            },
            counter: if given.counts_exactly { Counter::Exact } else { Counter::Estimate },
            read: given.read,
            write: given.write,
            life: given.life,
            preamble_tokens: given.preamble_tokens,
            window: given.window,
            price_tier: given.price_tier,
            token_ratio: given.token_ratio,
        })
    }
}

#[pymethods]
impl History {
    #[new]
    fn new(settings: Settings, terms: Terms, counted: usize) -> PyResult<Self> {
        let is_heavy =
            settings.digest_strength.is_some() || settings.tiers.is_some() || terms.counts_exactly;
        let inner = history::History::new(settings.into(), terms.try_into()?, counted);
        Ok(Self { inner, is_heavy, chars: 0 })
    }

    #[getter]
    fn counted(&self) -> usize {
        self.inner.counted()
    }

    #[getter]
    fn bytes(&self) -> usize {
        self.inner.bytes()
    }

    fn set_grades(&mut self, key: u64, grades: &[u8]) {
        self.inner.set_grades(key, grades.to_vec());
    }

    /// A plan, the texts that need grades first, or `None` if the history is stale.
    #[pyo3(signature = (entries, *, preamble, at, refused_at))]
    fn plan<'py>(
        &mut self,
        entries: &Bound<'py, PyAny>,
        preamble: u64,
        at: Option<u64>,
        refused_at: Option<f64>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = entries.py();
        let mut new_chars = 0;
        for entry in entries.try_iter()? {
            let message = Entry::new(&entry?)?.to_message()?;
            new_chars += message.texts.iter().map(|text| text.text().len()).sum::<usize>();
            self.inner.push(message);
        }
        self.chars += new_chars;
        let work = if self.is_heavy { self.chars } else { new_chars };
        let moment = Moment { preamble, at, refused_at };
        Ok(match detach_if_long(py, work, || self.inner.plan(moment)) {
            Ok(plan) => Some(Bound::new(py, Plan::new(py, plan)?)?.into_any()),
            Err(Halt::Wants(wanted)) => {
                Some(Bound::new(py, Ungraded::new(py, &wanted)?)?.into_any())
            }
            Err(Halt::Stale) => None,
        })
    }
}
