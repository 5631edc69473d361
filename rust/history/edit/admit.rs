//! Takes in each message, and gives a result the form in which it is first sent.

use super::{Edit, Editor};
use crate::history::item::{Item, Now};
use crate::history::parts::{Part, Texts, frame};
use crate::history::{Message, Role, Source, Strategy};
use crate::text::TextBuf;
use crate::tools::Action;

const THINKING_CHARS_PER_TOKEN: f64 = 4.0;

impl<S: Source> Editor<S> {
    pub fn admit(&mut self, index: usize, message: Message<S>, born: Now) -> Item {
        let role = message.role;
        let (frame, frame_tokens) = frame(&message);
        self.note_context(&message);
        let (tool, call, action) = match role {
            Role::Result => self.answered(message.call_id, message.tool),
            _ => (message.tool, None, Action::default()),
        };
        let is_excluded = role == Role::Result && self.options.excluded.contains(&tool);
        let whole =
            message.texts.first().filter(|_| role == Role::Result).map(|it| it.text().utf8());
        let subject =
            whole.and_then(|it| self.instructions.subject(index, &action, &it, message.is_error));
        let parts = message.texts.into_iter().map(Part::new).collect();
        let mut texts = Texts { parts, frame, compressed: false, thinned: false, first_saving: 0 };
        let (key, original_tokens) = (texts.hash(), frame_tokens + texts.tokens());

        if role == Role::Result && !matches!(self.options.strategy, Strategy::Off) {
            let arrives_whole = is_excluded || self.options.recall_tool.as_ref() == Some(&tool);
            let chars = texts.chars();
            for (number, part) in texts.parts.iter_mut().enumerate() {
                let share =
                    self.options.max_result_chars as f64 * (part.chars as f64 / chars as f64);
                let cap = self.options.limits.within(share as usize);
                let text = part.source.text();
                let capped = cap.cut(text).map(|cut| cut.join(TextBuf::concat));
                let tidied = self.digester.as_mut().and_then(|digester| {
                    let text = capped.as_ref().map_or(text, TextBuf::as_text).utf8();
                    let (id, tidied) =
                        digester.add_result(call, &text, message.is_error, is_excluded);
                    part.digest_id = Some(id);
                    tidied.map(TextBuf::from_utf8)
                });
                let omits = capped.is_some();
                part.cap = cap;
                if let Some(text) = tidied.or(capped).filter(|_| !arrives_whole) {
                    texts.first_saving += part.replace(&text);
                    self.outbox.insert(
                        (index, number),
                        Edit { message: index, part: number, text, omits },
                    );
                }
                part.first_tokens = part.tokens;
            }
        }
        let mut item = Item {
            role,
            born,
            key,
            hash: texts.hash(),
            prefix: 0,
            original_tokens,
            tokens: frame_tokens + texts.tokens(),
            thinking: message.thinking_chars as f64 / THINKING_CHARS_PER_TOKEN,
            stage: 0,
            estimate: (0, 0.0),
            editable: false,
            markable: matches!(role, Role::User | Role::Result)
                && texts.parts.last().is_some_and(|part| part.chars > 0),
            cached_at: None,
            cached_before: None,
        };
        item.editable = !is_excluded
            && subject.is_none()
            && texts.parts.iter().any(|part| self.can_shrink(role, part));
        if role == Role::Hint {
            (item.tokens, item.original_tokens) = (0.0, 0.0);
        }
        self.texts.push(texts);
        self.actions.push(action);
        item
    }

    fn note_context(&mut self, message: &Message<S>) {
        if message.starts_call() {
            self.calls.clear();
        }
        for text in message.texts.iter().filter(|_| message.role == Role::User) {
            self.instructions.hear(&text.text().utf8());
        }
        if let Some(digester) = &mut self.digester {
            if message.starts_call() {
                digester.next_turn();
            }
            if matches!(message.role, Role::User | Role::Reply) {
                for text in &message.texts {
                    digester.add_text(&text.text().utf8(), message.role == Role::Reply);
                }
            }
        }
        for call in &message.calls {
            let number = self.digester.as_mut().map(|it| it.add_call(&call.tool, &call.args));
            self.calls.entry(call.id).or_default().push((
                call.tool.clone(),
                number,
                Action::of(&call.tool, &call.args),
            ));
        }
    }

    /// The call that a result answers. Among several with its id, the first that has its tool.
    fn answered(&mut self, id: u64, tool: String) -> (String, Option<usize>, Action) {
        match self.calls.get_mut(&id).filter(|calls| !calls.is_empty()) {
            Some(calls) => calls.remove(calls.iter().position(|call| call.0 == tool).unwrap_or(0)),
            None => (tool, None, Action::default()),
        }
    }
}
