use pyo3::prelude::*;
use pyo3::types::PyString;

use super::entries::{self, Entry};
use super::strings::borrow;
use crate::history::Role;
use crate::signals::{self, Argument, Call, Limits, Tools};

const TOPIC_END_CHARS: usize = 4096;

type Str<'py> = Bound<'py, PyString>;
type Finding<'a> = (&'static str, f64, usize, &'a str, &'a str, Vec<u32>);

#[pyclass(module = "tokenthrift._core")]
struct Trajectory {
    steps: signals::Trajectory,
    limits: Limits,
    tools: Tools,
}

#[pymethods]
impl Trajectory {
    #[new]
    fn new(
        max_tool_calls: usize,
        limits: &Bound<'_, PyAny>,
        verify: Option<Vec<String>>,
        submit: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let limit = |rule: &str| limits.get_item(rule)?.extract::<usize>();
        let limits = Limits {
            max_tool_calls,
            repeated_attempts: limit("repeated_attempts")?,
            semantic_loop: limit("semantic_loop")?,
            cyclic_compression: limit("cyclic_compression")?,
            error_without_diagnosis: limit("error_without_diagnosis")?,
            idle_response: limit("idle_response")?,
            low_novelty_tail: limit("low_novelty_tail")?,
            late_sprawl: limit("late_sprawl")?,
            silent_topic_drift: limit("silent_topic_drift")?,
        };
        Ok(Self { steps: Default::default(), limits, tools: Tools { verify, submit } })
    }

    fn read(&mut self, entry: &Bound<'_, PyAny>) -> PyResult<()> {
        let entry = Entry::new(entry)?;
        let texts = entry.texts.iter().map(borrow);
        let texts = texts.collect::<PyResult<Vec<_>>>()?;
        match entry.role {
            Role::User => self.steps.user(&texts, entry.continues),
            Role::Reply => {
                let calls = entry
                    .calls()?
                    .into_iter()
                    .map(|call| self.call(call))
                    .collect::<PyResult<_>>()?;
                self.steps.reply(&texts, calls, entry.continues);
            }
            Role::Result => {
                let media = entry.media()?;
                let media = media.iter().map(borrow).collect::<PyResult<Vec<_>>>()?;
                self.steps.result(entry.call_id()?, &texts, &media, entry.is_error()?);
            }
            Role::System | Role::Hint => {}
        }
        Ok(())
    }

    /// The tool calls of this turn, with those that a summary replaced.
    #[getter]
    fn tool_calls(&self) -> usize {
        self.steps.tool_calls()
    }

    #[setter]
    fn set_tool_calls(&mut self, count: u32) {
        self.steps.set_tool_calls(count as usize);
    }

    fn findings(&self, least: f64) -> Vec<Finding<'_>> {
        let found = self.steps.findings(&self.limits, least).into_iter();
        found.map(|f| (f.rule, f.score, f.count, f.call, f.error, f.keys)).collect()
    }

    /// Tells which tools the agent has. With none that could check, no submission is held back.
    fn offer(&mut self, names: Vec<Str<'_>>) {
        let may_check = |name: &Str<'_>| signals::may_check(&name.to_string_lossy(), &self.tools);
        self.steps.cannot_check = !names.iter().any(may_check);
    }

    fn unchecked_by(&self, call_id: &Str<'_>) -> PyResult<usize> {
        Ok(self.steps.unchecked_by(borrow(call_id)?.hash()))
    }

    fn last_failure(&self, steps: usize) -> Option<(&str, &str)> {
        self.steps.last_failure(steps)
    }

    fn lessons(&self) -> Vec<(usize, &str, &str, Vec<&str>)> {
        let lessons = self.steps.lessons().into_iter();
        lessons
            .map(|lesson| (lesson.failures, lesson.call, lesson.error, lesson.remedies))
            .collect()
    }
}

impl Trajectory {
    fn call(&self, call: entries::FlatCall<'_>) -> PyResult<(u64, Call)> {
        let entries::FlatCall { id, tool, leaves } = call;
        let mut arguments = Vec::with_capacity(leaves.len());
        for (key, value) in &leaves {
            let key = key.as_ref().and_then(|key| key.to_str().ok()).unwrap_or_default();
            arguments.push(Argument { key, value: borrow(value)? });
        }
        Ok((id, Call::new(&tool.to_string_lossy(), &mut arguments, &self.tools)))
    }
}

/// The words that say what a text is about.
#[pyclass(module = "tokenthrift._core", frozen)]
struct Topic(signals::Words);

#[pymethods]
impl Topic {
    #[new]
    fn new(text: &Str<'_>) -> PyResult<Self> {
        Ok(Self(signals::Words::of_topic(borrow(text)?, TOPIC_END_CHARS)))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn share_in(&self, other: &Self) -> f64 {
        self.0.shared(&other.0) as f64 / self.0.len().max(1) as f64
    }
}

/// How hard a step looks from the model's text, from 0 to 1.
#[pyfunction]
fn step_difficulty(text: &Str<'_>) -> PyResult<f64> {
    borrow(text).map(signals::difficulty)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Trajectory>()?;
    module.add_class::<Topic>()?;
    module.add_function(wrap_pyfunction!(step_difficulty, module)?)
}
