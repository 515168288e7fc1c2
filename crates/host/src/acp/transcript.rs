//! What an ACP agent says during one turn, as its reply and as entries of the feed.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, SessionUpdate, ToolCallContent, ToolCallUpdate, ToolCallUpdateFields,
};
use janus_harness::Subject;
use janus_protocol::Dialog;
use janus_protocol::feed::{Entry, MAX_ENTRY_TEXT_BYTES};
use tokio::sync::watch;

use super::{MAX_REPLY_BYTES, Progress, Recorder};

/// The hub puts these in the feed itself, with all that they returned.
const RECORDED_BY_THE_HUB: [&str; 2] = ["janus_db", "janus_browser"];
const MAX_OPEN_CALLS: usize = 256;

pub struct Transcript {
    progress: watch::Sender<Progress>,
    record: Recorder,
    /// Where in the reply the newest stretch of text began. A tool call ends one.
    stretch: Option<usize>,
    calls: HashMap<String, ToolCallUpdateFields>,
}

impl Transcript {
    pub fn new(progress: watch::Sender<Progress>, record: Recorder) -> Self {
        Self { progress, record, stretch: None, calls: HashMap::new() }
    }

    pub fn take(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.say(text_of(&chunk.content)),
            SessionUpdate::ToolCall(call) => self.call(call.into()),
            SessionUpdate::ToolCallUpdate(update) => self.call(update),
            _ => {}
        }
    }

    fn say(&mut self, text: &str) {
        self.progress.send_modify(|Progress { reply, .. }| {
            if self.stretch.is_none() && !reply.text.is_empty() {
                reply.text.push_str("\n\n");
            }
            let start = *self.stretch.get_or_insert(reply.text.len());
            if reply.text.len() + text.len() <= MAX_REPLY_BYTES {
                reply.text.push_str(text);
                (self.record)(
                    format!("{}:{start}", reply.turn),
                    Entry::Reply { text: reply.text[start..].trim().into() },
                );
            }
            if reply.text.len() - start > MAX_ENTRY_TEXT_BYTES / 2 {
                self.stretch = Some(reply.text.len());
            }
        });
    }

    /// An update holds only the fields that changed.
    fn call(&mut self, ToolCallUpdate { tool_call_id, fields, .. }: ToolCallUpdate) {
        if self.calls.len() > MAX_OPEN_CALLS {
            self.calls.clear();
        }
        self.stretch.take_if(|_| !self.calls.contains_key(&*tool_call_id.0));
        let known = self.calls.entry(tool_call_id.to_string()).or_default();
        known.title = known.title.take().or(fields.title);
        known.raw_input = fields.raw_input.or(known.raw_input.take());
        known.content = fields.content.or(known.content.take());
        let name = known.title.clone().unwrap_or_default();
        if !RECORDED_BY_THE_HUB.contains(&name.as_str()) {
            (self.record)(
                format!("{}:{tool_call_id}", self.progress.borrow().reply.turn),
                entry(name, known),
            );
        }
    }
}

fn text_of(block: &ContentBlock) -> &str {
    if let ContentBlock::Text(content) = block { &content.text } else { "" }
}

fn entry(name: String, call: &ToolCallUpdateFields) -> Entry {
    let mut output = None;
    for content in call.content.iter().flatten() {
        match content {
            ToolCallContent::Content(content) => output
                .get_or_insert_with(String::new)
                .push_str(text_of(&content.content).trim_end()),
            ToolCallContent::Diff(change) => {
                let lines = |sign, text: &str| {
                    text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>()
                };
                let diff = lines('-', change.old_text.as_deref().unwrap_or_default())
                    + &lines('+', &change.new_text);
                return Entry::Edit { path: change.path.display().to_string(), diff };
            }
            _ => {}
        }
    }
    let input = call.raw_input.clone().unwrap_or_default();
    match input["command"].as_str() {
        Some(command) => Entry::Command { command: command.into(), output },
        None => Entry::Tool { name, input: input.to_string(), output },
    }
}

/// What a person is asked to allow.
pub fn describe(call: &ToolCallUpdateFields) -> Dialog {
    let name = call.title.clone().unwrap_or_default();
    let subject = match entry(name.clone(), call) {
        Entry::Command { command, .. } => Subject::Command(command),
        Entry::Edit { path, diff } => Subject::Edit { path, diff },
        _ => Subject::Tool {
            name,
            input: format!("{:#}", call.raw_input.clone().unwrap_or_default()),
        },
    };
    janus_harness::card(&subject, &[], 0)
}

#[test]
fn a_reply_that_fills_several_entries_is_unchanged() {
    let (progress, part) =
        (watch::Sender::new(Progress::default()), "x".repeat(MAX_ENTRY_TEXT_BYTES));
    let mut transcript = Transcript::new(progress.clone(), std::sync::Arc::new(|_, _| {}));
    (0..3).for_each(|_| transcript.say(&part));
    assert!(progress.borrow().reply.text == part.repeat(3));
}
