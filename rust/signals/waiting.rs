//! Tells a step that may be waiting for something from one that is surely in vain.
//!
//! A poll's answer may be in any language, so this goes by the call.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::trajectory::Step;
use crate::tools::bytes::{is_among, name_words, phrases};
use crate::tools::{Act, paths};

const POLLS: &str = "status state poll wait await watch health healthz ping ready isready job \
    progress inbox queue checks monitor";

static MAY_PASS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "refused|timed out|timeout|unavailable|not ready|not yet|try again|retry|busy|locked|\
         rate limit|404|409|423|425|429|502|503|504",
    )
});

impl Step {
    /// Whether its tool is one for asking how something stands, and it got a brief answer.
    pub(super) fn asks_for_news(&self) -> bool {
        let action = &self.call.action;
        !action.is_shell
            && (action.is_named(POLLS) || action.is_named("check"))
            && !action.is_named("next")
            && !action.changes()
            && self.outcome.is_short
            && !self.outcome.failed
    }

    /// Whether waiting could not change how this step ends.
    pub(super) fn is_in_vain(&self) -> bool {
        let (call, outcome) = (&self.call, &self.outcome);
        let action = &call.action;
        if call.does(Act::Edit) {
            return true;
        }
        let said = if action.is_shell { &name_words(&call.outline) } else { &action.verbs };
        if self.is_poll || said.iter().any(|word| is_among(word, POLLS)) {
            return false;
        }
        if call.only(Act::Read) {
            let may_grow = |path: &String| paths::has_extension(path, "log out err txt json jsonl");
            let shows_file = action.reads && !outcome.is_short && !action.is_named("log logs");
            return action.names_only_source()
                || ((shows_file || action.searches) && !action.files.iter().any(may_grow));
        }
        let only_asks = action.is_named("curl wget get describe view show check nc");
        outcome.failed
            && (call.does(Act::Check) || !only_asks)
            && (outcome.fails_tests || !MAY_PASS.is_match(&outcome.error))
    }
}
