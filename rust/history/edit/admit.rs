//! Takes in each message, and gives a result the form in which it is first sent.

use std::borrow::Cow;
use std::mem::take;
use std::sync::Arc;

use super::Editor;
use super::note::label;
use super::parts::{Asked, Part, Texts, frame};
use crate::history::item::{Hold, Item, Now};
use crate::history::{Message, Role, Source, ToolResult};
use crate::text::TextBuf;
use crate::tools::{Action, LONGEST_INSTRUCTIONS, cut_keeping_failures, is_unchanged_stub};

fn find(items: &mut [Item], entry: usize) -> Option<&mut Item> {
    items.iter_mut().rfind(|item| item.entry == Some(entry))
}

impl<S: Source> Editor<S> {
    /// The message's item, and its tokens as it came. While `is_frozen`, no text may change.
    pub fn admit(
        &mut self,
        items: &mut [Item],
        mut message: Message<S>,
        born: Now,
        is_frozen: bool,
    ) -> (Item, f64) {
        let (entry, role) = (self.texts.len(), message.role);
        let (frame, frame_tokens) = frame(&message, self.counter);
        // A program's rounds of calls make one step, as the provider needs them all or none.
        let starts_step = message.starts_call() && !take(&mut self.is_in_program);
        self.is_in_program |= message.result.is_for_code;
        self.hear(items, &message, is_frozen);

        let result = &mut message.result;
        let parts = message.texts.into_iter().map(|text| Part::new(text, self.counter)).collect();
        let texts = Texts {
            parts,
            frame,
            asked: result.call.and_then(|call| self.calls.get(call)).cloned(),
            is_error: result.is_error,
            images: result.images,
            recall_id: take(&mut result.recall_id),
            omits: false,
            compressed: false,
            thinned: false,
            first_saving: 0,
            is_repeat: result.is_recalled,
        };
        let mut item = Item {
            entry: Some(entry),
            role,
            starts_step,
            starts_turn: role == Role::User && !message.continues,
            is_inline: result.is_inline,
            born,
            key: texts.hash(),
            hash: texts.hash(),
            tokens: frame_tokens + texts.tokens(),
            thinking: message.reply.thinking,
            hold: if message.is_kept { Hold::Kept } else { Hold::Free },
            markable: matches!(role, Role::User | Role::Result)
                && !(result.is_inline || result.is_for_code)
                && texts.parts.last().is_some_and(|part| part.chars > 0),
            ..Item::default()
        };
        if role == Role::Hint || result.is_for_code {
            item.tokens = 0.0;
        }
        let original_tokens = item.tokens;
        self.source_bytes += texts.chars();
        self.texts.push(texts);
        if role == Role::Result && !result.is_for_code {
            let is_exact = is_frozen || item.hold == Hold::Kept || result.is_inline;
            self.change(&mut item, |editor, entry, item| {
                editor.admit_result(items, entry, item, result, is_exact);
            });
        }
        item.can_shrink = !result.is_for_code
            && self.texts[entry].parts.iter().any(|part| self.can_shrink(role, part));
        (item, original_tokens)
    }

    /// Tells the digester and the instructions what was said and called.
    fn hear(&mut self, items: &mut [Item], message: &Message<S>, is_frozen: bool) {
        if message.starts_call() {
            self.calls.clear();
            self.digester.iter_mut().for_each(|digester| digester.next_turn());
        }
        let is_heard =
            message.role == Role::User || message.role == Role::Reply && self.digester.is_some();
        for text in message.texts.iter().filter(|_| is_heard).map(|text| text.text().utf8()) {
            if let Some(digester) = &mut self.digester {
                digester.add_text(&text, message.role == Role::Reply);
            }
            let named = (message.role == Role::User).then(|| self.instructions.hear(&text));
            for (entry, subject) in named.into_iter().flatten() {
                self.obey(items, entry, subject);
                self.to_restore.extend((!is_frozen).then_some(entry));
            }
        }
        for call in &message.reply.calls {
            let action = Action::of(&call.tool, &call.args);
            self.calls.push(Arc::new(Asked {
                label: label(call, &action),
                digest_id: self.digester.as_mut().map(|it| it.add_call(action.clone(), &call.args)),
                action,
            }));
        }
    }

    /// Makes this result the one copy of its subject that stays whole.
    fn obey(&mut self, items: &mut [Item], entry: usize, subject: u64) {
        let older = self.obeyed.insert(subject, entry);
        for (entry, from, to) in
            [(older, Hold::Obeyed, Hold::Free), (Some(entry), Hold::Free, Hold::Obeyed)]
        {
            if let Some(item) =
                entry.and_then(|entry| find(items, entry)).filter(|it| it.hold == from)
            {
                item.hold = to;
            }
        }
    }

    /// Shows whole again what has become an instruction. Returns the first item that changed.
    pub fn restore(&mut self, items: &mut [Item]) -> Option<usize> {
        let mut first_changed = None;
        for entry in take(&mut self.to_restore) {
            let is_due = |item: &Item| item.entry == Some(entry) && item.hold == Hold::Obeyed;
            let Some(index) = items.iter().position(is_due) else { continue };
            if !take(&mut self.texts[entry].omits) {
                continue;
            }
            self.change(&mut items[index], |editor, entry, item| {
                for number in 0..editor.texts[entry].parts.len() {
                    let part = &editor.texts[entry].parts[number];
                    if let (Some(digester), Some(id)) = (&mut editor.digester, part.digest_id) {
                        digester.restore(id);
                    }
                    editor.show(entry, number, TextBuf::concat(&[part.source.text()]));
                }
                (item.stage, item.estimate) = (0, (0, 0.0));
            });
            first_changed = Some(first_changed.map_or(index, |first: usize| first.min(index)));
        }
        first_changed
    }

    fn admit_result(
        &mut self,
        items: &mut [Item],
        entry: usize,
        item: &mut Item,
        result: &ToolResult,
        is_exact: bool,
    ) {
        let asked = self.texts[entry].asked.clone().unwrap_or_default();
        if self.texts[entry].asked.is_some() {
            self.follow_repeat(items, entry, item.born, &asked.action, is_exact);
        }
        let texts = &self.texts[entry];
        if texts.chars() <= LONGEST_INSTRUCTIONS {
            let text = joined(&texts.parts);
            let subject = self.instructions.subject(entry, &asked.action, &text, result.is_error);
            drop(text);
            if let Some(subject) = subject {
                self.obey(items, entry, subject);
                item.hold = if item.hold == Hold::Free { Hold::Obeyed } else { item.hold };
            }
        }
        if !self.is_on() {
            return;
        }
        item.image_tokens = result.image_tokens;
        let is_capped = !(is_exact || result.is_recalled) && item.hold == Hold::Free;
        let chars = self.texts[entry].chars();
        for number in 0..self.texts[entry].parts.len() {
            let part = &mut self.texts[entry].parts[number];
            let share = self.options.max_result_chars as f64 * (part.chars as f64 / chars as f64);
            if is_capped {
                part.cap = self.options.limits.within(share as usize);
            }
            let text = part.source.text();
            let capped =
                part.cap.cut(text).map(|cut| cut_keeping_failures(text, cut, &asked.action));
            let tidied = self.digester.as_mut().and_then(|digester| {
                let text = capped.as_ref().map_or(text, TextBuf::as_text).utf8();
                let is_kept = item.hold == Hold::Kept;
                let (id, tidied) =
                    digester.add_result(asked.digest_id, &text, result.is_error, is_kept);
                part.digest_id = Some(id);
                tidied.map(TextBuf::from_utf8).filter(|_| !(is_exact || result.is_recalled))
            });
            let shorter = match (tidied, capped) {
                (tidied, Some(capped)) => self.show_less(entry, number, tidied.unwrap_or(capped)),
                (Some(tidied), None) => self.show(entry, number, tidied),
                (None, None) => 0,
            };
            let texts = &mut self.texts[entry];
            texts.first_saving += shorter;
            texts.parts[number].first_tokens = texts.parts[number].tokens;
        }
    }

    /// Notes a result that repeats an earlier one. If it only points to that one, the model must
    /// be able to see it: the earlier one becomes new again, or its text stands here.
    fn follow_repeat(
        &mut self,
        items: &mut [Item],
        entry: usize,
        now: Now,
        action: &Action,
        is_exact: bool,
    ) {
        let parts = &self.texts[entry].parts;
        let content = parts.iter().fold(0, |hash, part| hash ^ part.hash);
        let is_stub = matches!(&parts[..], [part] if part.chars < 1000
            && is_unchanged_stub(action, &part.source.text().utf8()));
        let earlier = self.answers.get(&action.key).copied();
        let Some((earlier, earlier_content)) = earlier.filter(|&(_, it)| is_stub || it == content)
        else {
            self.answers.extend((!is_stub).then_some((action.key, (entry, content))));
            return;
        };
        let is_hidden = self.texts[earlier].omits;
        self.texts[entry].is_repeat |= is_hidden;
        if is_stub && !is_hidden {
            find(items, earlier).into_iter().for_each(|item| item.born = now);
            return;
        }
        let longest = self.texts[earlier].parts.iter().map(|part| &part.source);
        if let Some(source) =
            longest.max_by_key(|it| it.text().len()).filter(|_| is_stub && !is_exact)
        {
            let (source, text) = (source.clone(), TextBuf::concat(&[source.text()]));
            self.texts[entry].parts[0].source = source;
            self.show(entry, 0, text);
        }
        self.answers.insert(action.key, (entry, earlier_content));
    }
}

pub(super) fn joined<S: Source>(parts: &[Part<S>]) -> Cow<'_, [u8]> {
    match parts {
        [part] => part.source.text().utf8(),
        _ => parts
            .iter()
            .map(|part| part.source.text().utf8())
            .collect::<Vec<_>>()
            .join(&b'\n')
            .into(),
    }
}
