//! A tool's result: whether it failed, and a fingerprint that ignores clocks and the like.
//! Of a very long one, only the ends and samples of the middle are read.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::{memchr, memchr_iter, memchr2_iter, memrchr};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::call::{Act, Call};
use super::quote;
use super::volatile::{append_steady, mask_temporary_names};
use crate::text::Text;
use crate::tools::bytes::{contains, phrases};
use crate::tools::failure;

const WHOLE_CHARS: usize = 64 * 1024;
const SAMPLES: usize = 32;
const SAMPLE_CHARS: usize = 1024;
const MEDIA_CHARS: usize = 4 << 20;
const END_CHARS: usize = 6 * 1024;
/// Less than is read, so that a clock of another width does not move the cut.
const END_BYTES_KEPT: usize = 4 * 1024;
/// Up to this size, a result is a message about the call rather than content.
const SHORT_BYTES: usize = 400;
/// A line this short with an exit code in it says nothing else.
const LONGEST_STATUS: usize = 48;

static UNDER_WAY: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "running|pending|queued|in progress|in_progress|waiting|processing|building|starting|\
         creating|deploying|provisioning|not ready|not finished|not yet",
    )
});

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Of its error lines if it failed, or else of all that was read.
    pub fingerprint: u64,
    /// Of what its kept lines do not show: its middle, its other blocks and, unless it failed, its
    /// ids. 0 if there is none.
    pub rest: u64,
    pub failed: bool,
    /// Whether tests ran and failed, rather than could not start.
    pub fails_tests: bool,
    /// Whether it reports a job that has not ended.
    pub under_way: bool,
    pub is_short: bool,
    pub error: String,
}

impl Outcome {
    /// Leaves the lines that were read in `steady`.
    pub fn new(
        texts: &[Text<'_>],
        media: &[Text<'_>],
        is_error: bool,
        call: &Call,
        steady: &mut Vec<u8>,
    ) -> Self {
        let (middle, ids) = read(texts, call, steady);
        let is_short = steady.len() <= SHORT_BYTES;
        let reports = failure::reports(steady, &call.action);
        let failed = failure::has_failed(steady, &call.action, is_error, &reports);
        let mut outcome = Self { is_short, failed, ..Self::default() };
        for report in reports.iter().filter(|report| failed && report.sign.is_failure()) {
            let mut line = steady[report.span.clone()].trim_ascii_start();
            if failure::exit_code(line).is_some() && line.len() < LONGEST_STATUS {
                continue;
            }
            // A bare "ERROR:" has its message on the next line.
            if line.len() <= 8 {
                let rest = &steady[report.span.start..];
                line = &rest[..memchr_iter(b'\n', rest).nth(1).unwrap_or(rest.len())];
            }
            outcome.fingerprint = xxh3_64_with_seed(line, outcome.fingerprint);
            outcome.fails_tests |= contains(line, "FAIL") || contains(line, " failed");
            if outcome.error.is_empty() {
                outcome.error = quote(line);
            }
        }
        if outcome.error.is_empty() {
            outcome.rest = middle ^ hash_media(media) ^ if outcome.failed { 0 } else { ids };
            outcome.fingerprint = xxh3_64_with_seed(steady, outcome.rest);
            if outcome.failed && is_short {
                let said = steady_lines(steady).filter(|line| failure::exit_code(line).is_none());
                outcome.error = quote(said.max_by_key(|line| line.len()).unwrap_or_default());
            }
        }
        outcome.under_way = !outcome.failed && !call.changes() && is_under_way(steady, call);
        outcome
    }
}

fn hash_media(values: &[Text<'_>]) -> u64 {
    // LangChain gives each block that it makes a new id.
    let is_block_id = |value: Text<'_>| value.len() == 39 && *value.slice(0..3).utf8() == *b"lc_";
    values.iter().filter(|value| !is_block_id(**value)).fold(0, |hash, value| {
        let (len, kept) = (value.len(), value.len().min(MEDIA_CHARS));
        let end = value.slice(kept.max(len - kept)..len);
        let parts = [value.slice(0..kept).hash(), end.hash(), len as u64];
        xxh3_64_with_seed(parts.map(u64::to_le_bytes).as_flattened(), hash)
    })
}

/// The part of each text that lies in a range of them all, end to end.
fn within<'a>(texts: &[Text<'a>], range: Range<usize>) -> impl Iterator<Item = Text<'a>> {
    let mut offset = 0;
    texts.iter().filter_map(move |text| {
        let [start, end] =
            [range.start, range.end].map(|at| at.saturating_sub(offset).min(text.len()));
        offset += text.len();
        (start < end).then(|| text.slice(start..end))
    })
}

/// Leaves the lines at the two ends in `steady`. Returns hashes of the middle and of the ids.
fn read(texts: &[Text<'_>], call: &Call, steady: &mut Vec<u8>) -> (u64, u64) {
    steady.clear();
    let mut ids = 0;
    // A terminal echoes the command, which would make a reworded one look like a new result.
    let echo = call.label.lines().next().filter(|line| call.action.is_shell && line.len() >= 4);
    let mut append = |text: &[u8], steady: &mut Vec<u8>| {
        let mut follows_traceback = false;
        for whole in lines(text) {
            let line = whole.trim_ascii();
            follows_traceback |= line.starts_with(failure::TRACEBACK);
            let line = echo.and_then(|echo| line.strip_prefix(echo.as_bytes())).unwrap_or(line);
            let prompt = echo.and_then(|echo| line.strip_suffix(echo.as_bytes()));
            if !line.is_empty() && !matches!(prompt, Some([.., b'#' | b'$' | b'>', b' '])) {
                // Only indentation tells a traceback's frames from its exception.
                if follows_traceback {
                    steady.extend(whole.iter().take_while(|byte| byte.is_ascii_whitespace()));
                }
                append_steady(line, steady, &mut ids);
                steady.push(b'\n');
            }
        }
    };
    let chars = texts.iter().map(|text| text.len()).sum::<usize>();
    if chars <= WHOLE_CHARS {
        texts.iter().for_each(|text| append(&text.utf8(), steady));
    } else {
        within(texts, 0..END_CHARS).for_each(|text| append(&text.utf8(), steady));
        steady.truncate(END_BYTES_KEPT);
        let stride = (chars - 2 * END_BYTES_KEPT) / SAMPLES / 64 * 64;
        for start in (0..SAMPLES).map(|sample| END_BYTES_KEPT + sample * stride) {
            for text in within(texts, start..start + SAMPLE_CHARS) {
                append(whole_lines(&text.utf8()), steady);
            }
        }
        let cut = steady.len();
        within(texts, chars - END_CHARS..chars).for_each(|text| append(&text.utf8(), steady));
        steady.drain(cut..steady.len().saturating_sub(END_BYTES_KEPT).max(cut));
    }
    mask_temporary_names(steady);
    if chars <= 2 * END_CHARS || steady.len() <= 2 * END_BYTES_KEPT {
        return (0, ids);
    }
    let middle = steady.drain(END_BYTES_KEPT..steady.len() - END_BYTES_KEPT);
    (xxh3_64(middle.as_slice()), ids)
}

/// Without the lines that were cut, whose clocks may no longer look like clocks.
fn whole_lines(text: &[u8]) -> &[u8] {
    match (memchr(b'\n', text), memrchr(b'\n', text)) {
        (Some(first), Some(last)) if first < last => &text[first..last],
        _ => text,
    }
}

/// Splits at line breaks, also those that are escaped inside JSON.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let breaks = memchr2_iter(b'\n', b'\\', text).filter_map(|at| match text[at..] {
        [b'\n', ..] => Some((at, 1)),
        [_, b'n', ..] => Some((at, 2)),
        _ => None,
    });
    let mut start = 0;
    breaks.chain([(text.len(), 0)]).map(move |(end, width)| {
        let line = &text[start..end];
        start = end + width;
        line
    })
}

/// The lines of a result as [`Outcome::new`] left them.
pub fn steady_lines(steady: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr_iter(b'\n', steady).map(move |end| &steady[std::mem::replace(&mut start, end + 1)..end])
}

fn is_under_way(steady: &[u8], call: &Call) -> bool {
    let start = &steady[..steady.len().min(SHORT_BYTES)];
    // A test run prints "running" too; only a harness's own words show that it has not ended.
    if call.does(Act::Check) {
        return contains(start, "still running") || contains(start, "Process running");
    }
    let is_short = steady.len() <= 2 * SHORT_BYTES;
    UNDER_WAY.find_iter(if is_short { steady } else { start }).any(|found| {
        let (before, rest) = steady.split_at(found.start());
        let is_lower = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_lowercase);
        // The tail of a name such as `ContainerCreating` counts, that of "depending" does not.
        let in_word = (is_lower(before.last()) && is_lower(rest.first()))
            || rest.get(found.len()).is_some_and(u8::is_ascii_alphabetic);
        let label = before[before.len().saturating_sub(12)..].to_ascii_lowercase();
        !in_word && (is_short || ["status", "state", "process"].iter().any(|l| contains(&label, l)))
    })
}
