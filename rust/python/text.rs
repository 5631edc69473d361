//! The functions that take one text.

use std::slice::from_raw_parts_mut;

use numpy::prelude::*;
use numpy::{PyArray2, PyUntypedArray, get_array_module};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyString};

use super::strings::{WordStrings, borrow, detach_if_long, join, join_kept};
use crate::text::Text;
use crate::text::truncate::Limits;
use crate::text::words::{self, Edges, Grade, MAX_CHARS, Words};

const DEFAULT_RATIO: f64 = 0.5;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(compress_tool_output, module)?)?;
    module.add_function(wrap_pyfunction!(word_spans, module)?)?;
    module.add_function(wrap_pyfunction!(apply_keep_mask, module)?)?;
    module.add_function(wrap_pyfunction!(compress_text_perplexity, module)?)?;
    module.add_class::<HeuristicClassifier>()?;
    module.add_function(wrap_pyfunction!(hash_text, module)?)
}

fn at_least(least: usize, name: &str, value: isize) -> PyResult<usize> {
    usize::try_from(value).ok().filter(|&value| value >= least).ok_or_else(|| {
        PyValueError::new_err(format!(
            "{name} must be a whole number, {least} or more, not {value}"
        ))
    })
}

fn splittable<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Text<'a>> {
    let text = borrow(string)?;
    if text.len() > MAX_CHARS {
        return Err(PyValueError::new_err(format!("text may have at most {MAX_CHARS} characters")));
    }
    Ok(text)
}

/// Keeps the head and the tail of a text that is longer than `threshold_chars`.
#[pyfunction]
#[pyo3(signature = (content, *, threshold_chars=1800, head_chars=900, tail_chars=700))]
fn compress_tool_output<'py>(
    content: &Bound<'py, PyString>,
    threshold_chars: isize,
    head_chars: isize,
    tail_chars: isize,
) -> PyResult<Bound<'py, PyString>> {
    let limits = Limits {
        threshold: at_least(0, "threshold_chars", threshold_chars)?,
        head: at_least(0, "head_chars", head_chars)?,
        tail: at_least(0, "tail_chars", tail_chars)?,
    };
    match limits.cut(borrow(content)?) {
        Some(cut) => cut.join(|parts| join(content.py(), parts)),
        None => Ok(content.clone()),
    }
}

/// An array of shape (n, 2), whose rows `a, b` make `text[a:b]` the words of `text.split()`.
#[pyfunction]
fn word_spans<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyArray2<i32>>> {
    let (py, text) = (text.py(), splittable(text)?);
    let edges = detach_if_long(py, text.len(), || Edges::of(text));
    // SAFETY: the new array is contiguous and ours alone, and `write` fills it before it is read.
    // No offset is above `i32::MAX`, so the two types have the same bits.
    let (spans, offsets) = unsafe {
        let spans = PyArray2::<i32>::new(py, [edges.words(), 2], false);
        let offsets = from_raw_parts_mut(spans.data().cast(), edges.words() * 2);
        (spans, offsets)
    };
    detach_if_long(py, text.len(), || edges.write(offsets));
    Ok(spans)
}

/// Appends one flag for each of `words` words, from a sequence or a numpy array.
/// They are copied, as another thread may change either once the GIL is released.
fn read_mask(mask: &Bound<'_, PyAny>, words: usize, keep: &mut Vec<bool>) -> PyResult<()> {
    let before = keep.len();
    let yes = PyBool::new(mask.py(), true);
    let bools = mask.cast::<PyList>().is_ok_and(|list| {
        list.iter().all(|flag| {
            keep.push(flag.is(yes));
            flag.is_exact_instance_of::<PyBool>()
        })
    });
    if !bools {
        keep.truncate(before);
        let array = get_array_module(mask.py())?.call_method1("asarray", (mask,))?;
        let array = array.cast::<PyUntypedArray>()?;
        if array.ndim() != 1 || !(array.is_empty() || b"biu".contains(&array.dtype().kind())) {
            return Err(PyTypeError::new_err("a mask must be a list or an array, one bool a word"));
        }
        let bytes = array.call_method1("astype", ("?",))?.call_method0("tobytes")?;
        keep.extend(bytes.extract::<&[u8]>()?.iter().map(|&byte| byte != 0));
    }
    let flags = keep.len() - before;
    if flags != words {
        return Err(PyValueError::new_err(format!("the mask has {flags} flags for {words} words")));
    }
    Ok(())
}

/// Leaves out the words whose flag is false. Line breaks and indentation stay.
#[pyfunction]
fn apply_keep_mask<'py>(
    text: &Bound<'py, PyString>,
    mask: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyString>> {
    let (py, text) = (text.py(), splittable(text)?);
    let words = detach_if_long(py, text.len(), || Words::new(text));
    let mut keep = Vec::with_capacity(words.count());
    read_mask(mask, words.count(), &mut keep)?;
    // The words and flags are freed before the result takes its room.
    let kept = detach_if_long(py, text.len(), move || words.kept(&keep));
    join_kept(py, &[kept])
}

/// Drops the less useful words of a text. Line breaks and indentation stay.
///
/// A word that `classifier` drops is dropped. If more than `target_keep_ratio` remain, the built-in
/// scorer drops the least useful. With neither argument, it keeps half.
#[pyfunction]
#[pyo3(signature = (
    text, *, classifier=None, target_keep_ratio=None, window_words=50, min_content_words=30
))]
fn compress_text_perplexity<'py>(
    text: &Bound<'py, PyString>,
    classifier: Option<&Bound<'py, PyAny>>,
    target_keep_ratio: Option<f64>,
    window_words: isize,
    min_content_words: isize,
) -> PyResult<Bound<'py, PyString>> {
    let (py, source) = (text.py(), splittable(text)?);
    let window = at_least(1, "window_words", window_words)?;
    let min_words = at_least(0, "min_content_words", min_content_words)?;
    if let Some(ratio) = target_keep_ratio.filter(|ratio| !(0.0..=1.0).contains(ratio)) {
        let message = format!("target_keep_ratio must be a number from 0 to 1, not {ratio}");
        return Err(PyValueError::new_err(message));
    }
    let built_in = classifier.and_then(|classifier| classifier.cast::<HeuristicClassifier>().ok());
    let pieces = if let (Some(classifier), None) = (classifier, built_in) {
        let words = detach_if_long(py, source.len(), || Words::new(source));
        if words.count() < min_words {
            return Ok(text.clone());
        }
        let keep = classify(classifier, &words, window)?;
        detach_if_long(py, source.len(), || {
            let grades: &[Grade] = bytemuck::cast_slice(&keep);
            let trimmed = target_keep_ratio.map(|ratio| words.choose(ratio, Some(grades)));
            let keep = trimmed.as_ref().unwrap_or(&keep);
            keep.contains(&true).then(|| vec![words.kept(keep)])
        })
    } else {
        let ratios = [target_keep_ratio, built_in.and_then(|classifier| classifier.get().ratio)];
        let ratio = ratios.into_iter().flatten().reduce(f64::min).unwrap_or(DEFAULT_RATIO);
        detach_if_long(py, source.len(), || words::thin(source, ratio, min_words))
    };
    match pieces {
        Some(pieces) => join_kept(py, &pieces),
        None => Ok(text.clone()),
    }
}

fn classify(
    classifier: &Bound<'_, PyAny>,
    words: &Words<'_>,
    window: usize,
) -> PyResult<Vec<bool>> {
    let mut keep = Vec::with_capacity(words.count());
    let mut strings = WordStrings::new(classifier.py(), words.text());
    for spans in words.spans().chunks(window) {
        read_mask(&classifier.call1((strings.list(spans)?,))?, spans.len(), &mut keep)?;
    }
    Ok(keep)
}

/// The built-in scorer as a `WordClassifier`. With no ratio it keeps what its caller asks for.
#[pyclass(frozen, module = "tokenthrift._core")]
struct HeuristicClassifier {
    #[pyo3(get)]
    ratio: Option<f64>,
}

#[pymethods]
impl HeuristicClassifier {
    #[new]
    fn new(ratio: Option<f64>) -> Self {
        Self { ratio }
    }

    fn __getnewargs__(&self) -> (Option<f64>,) {
        (self.ratio,)
    }

    fn __call__(&self, words: Vec<Bound<'_, PyString>>) -> PyResult<Vec<bool>> {
        let words = words.iter().map(borrow).collect::<PyResult<Vec<_>>>()?;
        Ok(words::choose_among(&words, self.ratio.unwrap_or(DEFAULT_RATIO)))
    }
}

/// A hash that is the same in every process.
#[pyfunction]
fn hash_text(text: &Bound<'_, PyString>) -> PyResult<u64> {
    Ok(borrow(text)?.hash())
}
