//! The files and tools that hold instructions by custom, whatever the user has said.

use crate::tools::action::Action;
use crate::tools::bytes::{contains, is_among, name_words, opening, starts_with_any};
use crate::tools::paths::{self, base_name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Rules, a skill or a task statement.
    Document,
    /// A plan or a to-do list.
    Plan,
    /// What the user or a subagent said. No later one replaces it.
    Answer,
}

/// Files that an agent's makers named after it.
const AGENT_FILES: &str = "agents agent claude gemini qwen codex copilot cursor windsurf cline \
    warp crush jules devin aider replit opencode goose kimi amp soul memory";
/// Words in the name of a document that tells its reader what to do.
const DIRECTIVES: &str = "skill instruction instructions rules guidelines conventions constitution \
    contributing styleguide style standards task tasks problem prompt assignment brief issue ticket spec \
    specification prd requirements plan todo todos runbook playbook checklist sop procedure policy \
    handoff chatmode aufgabe anleitung anweisungen consignes tarea instrucciones 任务 规则 需求";
/// Folders of such documents.
const FOLDERS: &str = "skills rules instructions prompts steering microagents runbooks playbooks \
    guidelines memory-bank memories";
/// Such folders, if they stand in an agent's hidden one.
const HIDDEN_FOLDERS: &str = "commands agents workflows specs plans memory memories context tasks";

pub fn kind(action: &Action, text: &[u8]) -> Option<Kind> {
    if is_users_answer(action, text) || is_subagents_report(action, text) {
        Some(Kind::Answer)
    } else if is_plan(action) {
        Some(Kind::Plan)
    } else {
        let shows = action.reads || !action.is_familiar || action.is_named("curl wget");
        let is_file = shows && action.sources.iter().any(|path| holds_instructions(path));
        (is_file || loads_instructions(action)).then_some(Kind::Document)
    }
}

fn holds_instructions(path: &str) -> bool {
    let name = base_name(path.rsplit(':').next().unwrap_or(path));
    let lower = name.to_lowercase();
    let has_extension = paths::extension(name.as_bytes()).is_some();
    // As `.cursorrules`, `.goosehints` and `.augment-guidelines`.
    let is_dotfile = lower.starts_with('.')
        && ["rules", "hints", "guidelines", "instructions"].iter().any(|end| lower.contains(end));
    if is_dotfile || lower.ends_with(".mdc") || lower.ends_with(".prompt") {
        return true;
    }
    let is_shouted = !has_extension && name.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_packages = lower.contains("requirements") && lower.ends_with(".txt");
    let words = name_words(name);
    let is_task_data = matches!(&words[..], [stem, format]
        if is_among(stem, "task instructions instruction") && is_among(format, "json yaml yml"));
    let folders = Vec::from_iter(path.rsplit(['/', '\\']).skip(1).take(3));
    let is_hidden = |folder: &str| folder.len() > 2 && folder.starts_with('.');
    let is_set_aside = folders.windows(2).any(|pair| {
        is_hidden(pair[1]) && (is_among(pair[0], HIDDEN_FOLDERS) || is_among(pair[0], FOLDERS))
    });
    if !(paths::is_prose(name) || is_shouted || name == "*") || is_packages {
        let is_settings = paths::has_extension(name, "yaml yml toml") && !path.contains(".github");
        return is_task_data || (is_settings && is_set_aside);
    }
    let is_agents_own = |folder: &str| {
        is_hidden(folder) && (folder.contains("rules") || is_among(&folder[1..], AGENT_FILES))
    };
    words.first().is_some_and(|stem| is_among(stem, AGENT_FILES) && words.len() <= 3)
        || words.iter().any(|word| is_among(word, DIRECTIVES) || word == "agent")
        || folders.iter().any(|folder| is_among(folder, FOLDERS) || folder.starts_with("rules-"))
        || folders.first().is_some_and(|folder| is_agents_own(folder))
        || is_set_aside
}

fn only_surveys(action: &Action) -> bool {
    action.is_shell || action.is_named("list search find query")
}

fn loads_instructions(action: &Action) -> bool {
    const NOUNS: &str = "skill skills instruction instructions rules guidelines conventions \
        runbook playbook sop policy microagent assignment slash";
    let asks_for_task = action.is_named("task")
        && (action.sources.is_empty() || action.is_named("description statement details"));
    !only_surveys(action)
        && !action.changes()
        && !action.is_named("firewall security alert alerting routing iptables iam bucket")
        && (action.is_named(NOUNS) || asks_for_task)
}

fn is_plan(action: &Action) -> bool {
    const WITH_PLAN: &str = "plan planning planner update read get write set show create make \
        view current exit mode task tasks list manage tracker tool";
    let name = &action.verbs[action.verbs.len().saturating_sub(3)..];
    let is_plain = |count: usize| name.iter().rev().take(count).all(|it| is_among(it, WITH_PLAN));
    let is_about = |list: &str| name.iter().rev().take(2).any(|word| is_among(word, list));
    !action.is_shell
        && (action.is_named("todo todos todowrite todoread todolist checklist scratchpad")
            || (is_about("plan planning planner tasks") && is_plain(2))
            || (is_about("list tracker") && is_about("task")))
}

fn is_users_answer(action: &Action, text: &[u8]) -> bool {
    const PEOPLE: &str = "user users human operator customer person owner followup";
    const ASKING: &str = "question questions input feedback prompt reply response answer \
        confirmation message wait consult";
    // A client passes on what the user typed when they turned a call down.
    let is_relayed = starts_with_any(text, &["The user ", "User ", "[Request interrupted by user"])
        && ["said", "answered", "feedback", "rejected", "denied", "approved", "respon"]
            .iter()
            .any(|verb| contains(opening(text, 400), verb));
    is_relayed
        || (!only_surveys(action)
            && (action
                .is_named("ask askuser human clarify clarification confirm elicit approval hitl")
                || (action.is_named(PEOPLE) && action.is_named(ASKING))
                || action.verbs == ["question"]))
}

fn is_subagents_report(action: &Action, text: &[u8]) -> bool {
    const AGENTS: &str = "agent agents subagent subagents subtask delegate handoff coworker \
        oracle advisor consult research researcher investigator explore specialist expert";
    let starts_task = action.is_named("task")
        && (action.verbs.len() == 1 || action.is_named("new spawn dispatch start launch"));
    let is_agents_output =
        action.is_named("task") && contains(opening(text, 400), "_agent</task_type>");
    let is_transfer = action.verbs.starts_with(&["transfer".into(), "to".into()]);
    !only_surveys(action)
        && !action.is_named("file files")
        && (action.is_named(AGENTS) || starts_task || is_agents_output || is_transfer)
}
