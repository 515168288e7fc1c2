//! Messages between tabs. They are stored, marked with their sender, and held for a person where
//! they could do harm.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_command::text::age;
use janus_protocol::client::Reply;
use janus_protocol::event::Happening;
use janus_protocol::feed::Entry;
use janus_protocol::{Failure, MAX_LINE_BYTES, TabId, plain_line};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Teams, notifications};
use crate::control::{Asker, table};
use crate::store::Document;
use crate::tab::{Kind, Placement, Record, Tab, Tabs, feed, queue};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// A tab may send this many messages after a person last addressed it. As many again are held for a
/// person, and any more are refused.
const MAX_UNATTENDED: u32 = 50;
const LISTED: u32 = 100;
/// This many delivered messages are kept for each tab.
const KEPT: u32 = 1000;
const A_PERSON: &str = "the user";

#[derive(Serialize, Deserialize)]
struct Message {
    from: String,
    to: String,
    sender: Option<TabId>,
    recipient: TabId,
    text: String,
    at: Timestamp,
    /// Why it waits for a person.
    held: Option<String>,
    is_read: bool,
}

impl Document for Message {
    const KIND: &str = "message";
}

/// One element of `inbox --json`.
#[derive(Serialize)]
struct Listed {
    number: i64,
    from: String,
    to: String,
    text: String,
    at: Timestamp,
    held: Option<String>,
}

/// Returns a tab's team. For a person who looks at no tab, that is all tabs of the project.
pub async fn team(tabs: &Tabs, asker: &Asker) -> Result<Vec<Arc<Tab>>> {
    let project = asker.project().await?;
    let team = asker.subject(tabs, None)?.map(|tab| tab.read(|state| state.record.team.clone()));
    let is_member = |record: &Record| {
        record.project == project
            && !matches!(record.kind, Kind::Navigator | Kind::Stopover)
            && team.as_ref().is_none_or(|team| record.team == *team)
    };
    Ok(tabs.registry.matching(|state| !state.record.phase.is_closing() && is_member(&state.record)))
}

pub async fn send(tabs: &Tabs, asker: &Asker, to: &str, text: &str) -> Result<Reply> {
    let text = janus_harness::check_text(text).map_err(Failure::usage)?;
    ensure!(
        text.len() <= MAX_MESSAGE_BYTES,
        "The message is over the limit of {} KiB. Put it in a file.",
        MAX_MESSAGE_BYTES >> 10
    );
    let mut mates = team(tabs, asker).await?;
    mates.retain(|tab| asker.tab.as_ref().is_none_or(|own| own.id != tab.id));
    let in_role =
        mates.iter().find(|tab| tab.read(|state| state.record.role.as_deref() == Some(to)));
    let labelled = mates.iter().find(|tab| tab.label() == to);
    // An agent knows its team by role, and a person sees labels.
    let recipients =
        match if asker.tab.is_some() { in_role.or(labelled) } else { labelled.or(in_role) } {
            _ if to == "all" => mates.clone(),
            Some(mate) => vec![mate.clone()],
            None if asker.is_confined() => anyhow::bail!(
                "Nobody else in this tab's team is called {to:?}. `janus list` shows who is."
            ),
            None => vec![tabs.registry.find(to)?],
        };
    ensure!(!recipients.is_empty(), "There is nobody else in the team.");
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for tab in recipients {
        match post(tabs, asker.tab.as_deref(), &tab, &text).await {
            Ok(outcome) => done.push(format!("{tab}: {outcome}")),
            Err(error) => problems.push(format!("{tab}: {error:#}")),
        }
    }
    Ok(Reply::Report { done, problems })
}

async fn post(tabs: &Tabs, sender: Option<&Tab>, recipient: &Tab, text: &str) -> Result<String> {
    let held = match sender {
        Some(sender) => why_held(tabs, sender, recipient)?,
        None => {
            recipient.attend();
            None
        }
    };
    let from = sender.map_or(A_PERSON.into(), Tab::label);
    let message = Message {
        from: from.clone(),
        to: recipient.label(),
        sender: sender.map(|tab| tab.id),
        recipient: recipient.id,
        text: tabs.mask.text(text),
        at: Timestamp::now(),
        held: held.map(String::from),
        is_read: false,
    };
    let number = tabs.store.insert(&recipient.id.to_string(), &message).await?;
    prune(tabs, recipient);
    let Some(reason) = held else { return deliver(tabs, recipient, &message).await };
    let note = format!("A message to {recipient} waits for you, since {reason}:\n{text}");
    // Nobody should release with one click what they have not been shown.
    let command = if note.len() <= MAX_LINE_BYTES {
        release_command(number)
    } else {
        reading_command(&message)
    };
    notifications::post(tabs, &from, &note, Some(command));
    if let Some(sender) = sender {
        let to = recipient.label();
        sender.read(|state| state.tell(Happening::Held { to }));
    }
    Ok(format!("held until a person releases it, since {reason}"))
}

/// A joined agent gets a message only by reading it, so none that it has yet to read is deleted.
fn prune(tabs: &Tabs, recipient: &Tab) {
    let delivered = match recipient.record().kind {
        Kind::Joined => "json ->> 'is_read'",
        _ => "json ->> 'held' IS NULL",
    };
    tabs.store.keep_newest::<Message>(&recipient.id.to_string(), delivered, KEPT);
}

fn why_held(tabs: &Tabs, sender: &Tab, recipient: &Tab) -> Result<Option<&'static str>> {
    let from = sender.amend(tabs, |state| {
        state.record.unattended = state.record.unattended.saturating_add(1);
        state.record.clone()
    });
    ensure!(
        from.unattended <= MAX_UNATTENDED * 2,
        "Too many of this tab's messages wait for a person. Send no more until one answers."
    );
    let to = recipient.record();
    let have_roles_together = from.role.is_some()
        && to.role.is_some()
        && (&from.project, &from.team) == (&to.project, &to.team);
    Ok(if from.placement.is_confined() && !to.placement.is_confined() && !have_roles_together {
        Some("it would go from a remote or isolated tab to one that is neither")
    } else {
        (from.unattended > MAX_UNATTENDED)
            .then_some("its sender has sent many with no word from a person")
    })
}

async fn deliver(tabs: &Tabs, tab: &Tab, Message { from, text, .. }: &Message) -> Result<String> {
    let kind = tab.record().kind;
    ensure!(kind != Kind::Navigator, "it is a file navigator, and reads no messages");
    let Kind::Harness(harness) = kind else {
        feed::add(tabs, tab, Entry::Message { from: from.clone(), text: text.clone() }).await;
        tab.amend(tabs, |state| state.record.known.unread = true);
        return Ok("delivered".into());
    };
    // None of the sender's text begins a line, so none of it is a command or a second heading.
    let marked = match janus_harness::known_names().any(|name| name == harness.name) {
        true => text
            .lines()
            .fold(format!("[Message from {from}]"), |marked, line| marked + "\n> " + line),
        false => format!("[Message from {from}] {}", plain_line(text)),
    };
    queue::send_and_tell(tabs, tab, &marked).await
}

pub async fn release(teams: &Teams, number: i64, is_dropped: bool) -> Result<Reply> {
    let (tabs, _turn) = (&teams.tabs, teams.releasing.lock().await);
    let message =
        tabs.store.document::<Message>(number).await?.filter(|message| message.held.is_some());
    let message = Message {
        held: None,
        ..message.with_context(|| {
            format!("No message {number} is held. `janus inbox` shows those that are.")
        })?
    };
    if is_dropped {
        tabs.store.remove(number).await?;
        withdraw_notification(tabs, number, &message).await?;
        return Ok(Reply::Text { text: "Dropped.".into() });
    }
    let recipient = tabs
        .registry
        .get_open(message.recipient)
        .with_context(|| format!("{} has closed.", message.to))?;
    tabs.store.replace(number, &message).await?;
    withdraw_notification(tabs, number, &message).await?;
    if let Some(sender) = message.sender.and_then(|id| tabs.registry.get_open(id)) {
        sender.attend();
    }
    Ok(Reply::Text { text: format!("{recipient}: {}", deliver(tabs, &recipient, &message).await?) })
}

/// Without a tab, it shows everyone's. Only a person sees what is held, and sees all of it.
pub async fn inbox(
    tabs: &Tabs,
    asker: &Asker,
    tab: Option<Arc<Tab>>,
    is_new_only: bool,
) -> Result<Reply> {
    let owner = tab.map(|tab| tab.id.to_string());
    let find = |condition, limit| {
        tabs.store.documents_where::<Message>(owner.as_deref(), condition, limit)
    };
    let mut found = match is_new_only {
        true => find("json ->> 'held' IS NULL AND NOT json ->> 'is_read'", u32::MAX).await?,
        false => find("json ->> 'held' IS NULL", LISTED).await?,
    };
    found.truncate(LISTED as usize);
    if asker.tab.is_none() && !is_new_only {
        found.extend(find("json ->> 'held' IS NOT NULL", u32::MAX).await?);
    }
    let mut listed = Vec::new();
    for (number, mut message) in found {
        if is_new_only && owner.is_some() {
            message.is_read = true;
            tabs.store.replace(number, &message).await?;
        }
        let Message { from, to, text, at, held, .. } = message;
        listed.push(Listed { number, from, to, text, at, held });
    }
    table(&listed, &["FROM", "TO", "WHEN", ""], |message| {
        let held = message
            .held
            .as_ref()
            .map(|_| format!("held: janus inbox --release {0}, or --drop {0}", message.number));
        let cells = vec![
            message.from.clone(),
            message.to.clone(),
            format!("{} ago", age(message.at)),
            held.unwrap_or_default(),
        ];
        (cells, message.text.lines().map(String::from).collect())
    })
}

/// Joining again under the same label changes nothing.
pub async fn join(tabs: &Tabs, asker: &Asker, label: String) -> Result<Reply> {
    let project = asker.project().await?;
    if let Ok(taken) = joined(tabs, &label) {
        ensure!(
            taken.read(|state| state.record.project == project),
            "An agent of another project has joined as {label}. Choose another label."
        );
    } else {
        let record = Record::new(Kind::Joined, project.clone(), Placement::in_folder(project));
        tabs.register(record, Some(label.clone()), "")?;
    }
    let text = format!(
        "{label} has a seat. Send with `janus msg --from {label} <label>|all <text>`, \
         and read with `janus inbox {label} --new`."
    );
    Ok(Reply::Text { text })
}

/// Returns the tab of the agent that has joined under this label.
pub fn joined(tabs: &Tabs, label: &str) -> Result<Arc<Tab>> {
    let tab = tabs
        .registry
        .find(label)
        .ok()
        .filter(|tab| tab.read(|state| state.record.kind == Kind::Joined));
    tab.with_context(|| format!("Nobody has joined as {label}. `janus join {label}` does that."))
}

fn release_command(number: i64) -> String {
    format!("inbox --release {number}")
}

fn reading_command(message: &Message) -> String {
    format!("inbox {}", message.to)
}

/// The notifications of long messages to one tab are alike, so they go with the last of those.
async fn withdraw_notification(tabs: &Tabs, number: i64, message: &Message) -> Result<()> {
    notifications::withdraw(tabs, release_command(number));
    let owner = message.recipient.to_string();
    let held =
        tabs.store.documents_where::<Message>(Some(&owner), "json ->> 'held' IS NOT NULL", 1);
    if held.await?.is_empty() {
        notifications::withdraw(tabs, reading_command(message));
    }
    Ok(())
}
