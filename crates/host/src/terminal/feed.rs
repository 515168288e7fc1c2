//! Reads a tab's conversation record where it lives, for the hub, which asks from its bookmark.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use janus_harness::{Cli, Event, is_conversation_id};
use janus_protocol::Environment;
use janus_protocol::feed::{Bookmark, Change, Entry, MAX_ENTRY_TEXT_BYTES, Update};
use janus_protocol::gauges::Gauges;
use janus_protocol::link::calls::FeedPage;
use janus_secrets::Mask;
use janus_sys::locked;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::sub_agents::{Parent, SubAgents};

const READ_INTERVAL: Duration = Duration::from_millis(150);
const MAX_ADDED: usize = 1000;
const ADDED_PER_REPLY: usize = 5;
/// The end of a turn lies within this much of the end of its record.
const TAIL_BYTES: u64 = 2 << 20;
const MAX_CONVERSATIONS: usize = 100;

#[derive(Default)]
struct Known {
    /// In the order that the tab opened them, so that none is skipped while the hub is away.
    conversations: VecDeque<(String, Option<PathBuf>)>,
    added: VecDeque<(u64, Update)>,
    /// This identifies the last reply, which must not be sent again when its rows are read again.
    digest: u64,
    /// The CLI has told of these outside its record.
    gauges: Gauges,
    /// This is the reply that is being written, as far as it has come.
    saying: String,
}

/// This is part of a stored format.
#[derive(Serialize, Deserialize)]
pub struct SavedFeed {
    conversations: Vec<String>,
    gauges: Gauges,
    added: VecDeque<(u64, Update)>,
}

pub struct FeedReader {
    cli: &'static dyn Cli,
    environment: Environment,
    mask: Mask,
    known: Mutex<Known>,
    sub_agents: Mutex<SubAgents>,
    /// A CLI writes its record when it writes its screen, so nothing needs watching or polling.
    activity: watch::Sender<()>,
}

impl FeedReader {
    pub fn new(cli: &'static dyn Cli, environment: Environment, mask: Mask) -> Arc<Self> {
        Arc::new(Self {
            cli,
            environment,
            mask,
            known: Mutex::default(),
            sub_agents: Mutex::default(),
            activity: watch::Sender::new(()),
        })
    }

    /// Of the entries that are in no record, it saves only this many of the latest.
    pub fn save(&self, count: usize) -> SavedFeed {
        let Known { conversations, gauges, added, .. } = &*locked(&self.known);
        SavedFeed {
            conversations: conversations.iter().map(|(id, _)| id.clone()).collect(),
            gauges: gauges.clone(),
            added: added.range(added.len().saturating_sub(count)..).cloned().collect(),
        }
    }

    pub fn resume(&self, SavedFeed { conversations, gauges, added }: SavedFeed) {
        let conversations = conversations.into_iter().map(|id| (id, None)).collect();
        *locked(&self.known) = Known { conversations, gauges, added, ..Known::default() };
    }

    pub fn stir(&self, conversation: Option<&str>) {
        let conversations = &mut locked(&self.known).conversations;
        if let Some(id) = conversation.filter(|id| is_conversation_id(id))
            && conversations.back().is_none_or(|(last, _)| last != id)
        {
            conversations.retain(|(other, _)| other != id);
            conversations.push_back((id.into(), None));
            conversations.drain(..conversations.len().saturating_sub(MAX_CONVERSATIONS));
        }
        self.activity.send_replace(());
    }

    /// An entry that is in no record. It replaces an earlier one with its key.
    pub fn add(&self, key: Option<String>, entry: Entry) {
        self.change(key, Change::Put(entry));
    }

    pub fn measure(&self, gauges: Gauges) {
        locked(&self.known).gauges.update(gauges);
        self.activity.send_replace(());
    }

    /// Takes the start of a reply that is being written.
    pub fn say(&self, text: &str) {
        locked(&self.known).saying.clear();
        self.say_more(text);
    }

    /// The turn has ended, so no reply is being written.
    pub fn end_saying(&self) {
        locked(&self.known).saying.clear();
    }

    pub fn say_more(&self, text: &str) {
        let mut known = locked(&self.known);
        if known.saying.len() < MAX_ENTRY_TEXT_BYTES {
            known.saying += text;
        }
        self.show_saying(known);
    }

    fn show_saying(&self, mut known: MutexGuard<Known>) {
        // Half of a secret could not be masked, so the last word waits.
        let (words, _) = known.saying.rsplit_once(char::is_whitespace).unwrap_or_default();
        let change = Change::Saying(words.trim().into());
        known.added.retain(|(_, update)| !matches!(update.change, Change::Saying(_)));
        drop(known);
        self.change(None, change);
    }

    /// Returns what the end of the record says of a failed turn or of open requests, unless the
    /// record still has the `length` of the last look. This blocks.
    pub fn read_end(&self, length: &mut u64) -> Option<Vec<Event>> {
        let (id, path) = locked(&self.known).conversations.back()?.clone();
        let path = path.or_else(|| self.cli.find_record(&id, &self.environment))?;
        *length = Some(path.metadata().ok()?.len()).filter(|new| new != length)?;
        let (mut position, mut events) = (length.saturating_sub(TAIL_BYTES), None);
        loop {
            let batch = self.cli.read_record(&path, &id, position).ok()?;
            if batch.position == position {
                return events.filter(|events: &Vec<_>| !events.is_empty());
            }
            position = batch.position;
            if !batch.updates.is_empty() || !batch.open.is_empty() {
                events = Some(batch.into_events());
            }
        }
    }

    pub fn change(&self, key: Option<String>, change: Change) {
        let added = &mut locked(&self.known).added;
        // Numbered by the clock, so that numbers keep rising after a wake.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let number = added.back().map_or(now, |(last, _)| now.max(last + 1));
        let mut update = Update { key: key.unwrap_or(format!("added:{number}")), change };
        update.change.shorten();
        // Only the newest is replaced here, or an entry that the hub has yet to see would lose its
        // place.
        if added.back().is_some_and(|(_, last)| last.key == update.key) {
            added.pop_back();
        }
        added.push_back((number, update));
        added.drain(..added.len().saturating_sub(MAX_ADDED));
        self.activity.send_replace(());
    }

    pub async fn read(self: Arc<Self>, from: Bookmark, wait: bool) -> Result<FeedPage> {
        let mut activity = self.activity.subscribe();
        loop {
            let (feed, start) = (self.clone(), from.clone());
            // Without a conversation there is no file to read, and so no need of a thread.
            let has_record = !locked(&self.known).conversations.is_empty();
            let read = move || feed.read_now(start);
            let (updates, bookmark) = if has_record { spawn_blocking(read).await? } else { read() };
            let mut hasher = DefaultHasher::new();
            serde_json::to_string(&updates)?.hash(&mut hasher);
            let is_new = std::mem::replace(&mut locked(&self.known).digest, hasher.finish())
                != hasher.finish();
            if !wait || bookmark != from || is_new && !updates.is_empty() {
                return Ok(FeedPage { updates, bookmark });
            }
            activity.changed().await?;
            tokio::time::sleep(READ_INTERVAL).await;
            activity.mark_unchanged();
        }
    }

    fn read_now(&self, from: Bookmark) -> (Vec<Update>, Bookmark) {
        let conversations = locked(&self.known).conversations.clone();
        let current =
            conversations.iter().position(|(id, _)| Some(id) == from.conversation.as_ref());
        let (mut updates, mut bookmark) = (Vec::new(), from.clone());
        if let Some(index) = current {
            updates = self.read_record(&conversations[index], &mut bookmark);
        }
        if bookmark == from {
            if let Some((next, _)) = conversations.get(current.map_or(0, |index| index + 1)) {
                (bookmark.conversation, bookmark.position) = (Some(next.clone()), 0);
                (bookmark.gauges.context_used, bookmark.gauges.cost_usd) = (None, None);
                bookmark.gauges.title = None;
            }
            // Only once the record is read to its end, so that a notice follows what it is about.
            let known = locked(&self.known);
            bookmark.gauges.update(known.gauges.clone());
            for (number, update) in
                known.added.iter().filter(|(number, _)| *number > from.notice).take(ADDED_PER_REPLY)
            {
                updates.push(update.clone());
                bookmark.notice = *number;
            }
        }
        updates
            .iter_mut()
            .flat_map(|update| update.change.texts())
            .for_each(|text| *text = self.mask.text(text));
        (updates, bookmark)
    }

    /// A record that is missing or busy is tried again at the next output.
    fn read_record(
        &self,
        (id, path): &(String, Option<PathBuf>),
        bookmark: &mut Bookmark,
    ) -> Vec<Update> {
        let path = path.clone().or_else(|| self.cli.find_record(id, &self.environment));
        let batch =
            path.as_ref().and_then(|path| self.cli.read_record(path, id, bookmark.position).ok());
        if let Some((_, known)) =
            locked(&self.known).conversations.iter_mut().find(|(other, _)| other == id)
        {
            *known = path.clone().filter(|_| batch.is_some());
        }
        let Some((batch, record)) = batch.zip(path.as_deref()) else { return Vec::new() };
        let mut sub_agents = locked(&self.sub_agents);
        sub_agents.follow(batch.sub_agents);
        let has_changed = !batch.updates.is_empty();
        let parent = Parent { cli: self.cli, environment: &self.environment, record, has_changed };
        for Update { key, change } in sub_agents.count(&parent) {
            self.change(Some(key), change);
        }
        // A CLI may record its prompt after the reply has begun, and a prompt takes that back.
        let is_prompt =
            |update: &Update| matches!(update.change, Change::Put(Entry::Prompt { .. }));
        if batch.position != bookmark.position
            && batch.updates.iter().any(is_prompt)
            && !locked(&self.known).saying.is_empty()
        {
            self.show_saying(locked(&self.known));
        }
        bookmark.position = batch.position;
        bookmark.gauges.update(batch.gauges);
        bookmark.gauges.title = bookmark.gauges.title.take().map(|title| self.mask.text(&title));
        if batch.added_cost > 0.0 {
            *bookmark.gauges.cost_usd.get_or_insert_default() += batch.added_cost;
        }
        bookmark.model = batch.model.or(bookmark.model.take());
        let updates = batch
            .updates
            .into_iter()
            .map(|update| Update { key: format!("{id}:{}", update.key), ..update });
        updates.collect()
    }
}
