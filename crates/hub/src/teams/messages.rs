//! Messages between tabs: stored, marked with their sender, and held for a person where they could do harm.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_command::text::age;
use janus_protocol::client::{Reply, check_label};
use janus_protocol::feed::Entry;
use janus_protocol::link::Program;
use janus_protocol::{Failure, MAX_LINE_BYTES, TabId, plain_line};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::errands::{self, Asker};
use crate::pane::Pane;
use crate::record::{Kind, Record};
use crate::store::Document;
use crate::tab::Tab;
use crate::{Hub, feed, notifications, sends};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// How many a tab may send after a person last addressed it. Twice as many, and no more is even held.
const MAX_UNATTENDED: u32 = 50;
const LISTED: u32 = 100;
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

/// A tab's team; for a person who looks at none, all tabs of the project.
pub async fn team(hub: &Hub, asker: &Asker) -> Result<Vec<Arc<Tab>>> {
    let project = asker.project().await?;
    let team = asker.subject(hub, None)?.map(|tab| tab.read(|state| state.record.team.clone()));
    let is_member = |record: &Record| {
        record.project == project
            && record.kind != Kind::Navigator
            && team.as_ref().is_none_or(|team| record.team == *team)
    };
    Ok(hub
        .registry
        .tabs()
        .into_iter()
        .filter(|tab| tab.read(|state| is_member(&state.record)))
        .collect())
}

pub async fn send(hub: &Hub, asker: &Asker, to: &str, text: &str) -> Result<Reply> {
    let text = janus_harness::check_text(text).map_err(Failure::usage)?;
    ensure!(
        text.len() <= MAX_MESSAGE_BYTES,
        "The message is over the limit of {} KiB. Put it in a file.",
        MAX_MESSAGE_BYTES >> 10
    );
    let mut mates = team(hub, asker).await?;
    mates.retain(|tab| asker.tab.as_ref().is_none_or(|own| own.id != tab.id));
    let in_role =
        mates.iter().find(|tab| tab.read(|state| state.record.role.as_deref() == Some(to)));
    let labelled = mates.iter().find(|tab| tab.label == to);
    // An agent knows its team by role, and a person sees labels.
    let recipients =
        match if asker.tab.is_some() { in_role.or(labelled) } else { labelled.or(in_role) } {
            _ if to == "all" => mates.clone(),
            Some(mate) => vec![mate.clone()],
            None if asker.is_confined() => anyhow::bail!(
                "Nobody else in this tab's team is called {to:?}. `janus list` shows who is."
            ),
            None => vec![hub.registry.find(to)?],
        };
    ensure!(!recipients.is_empty(), "There is nobody else in the team.");
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for tab in recipients {
        match post(hub, asker.tab.as_deref(), &tab, &text).await {
            Ok(outcome) => done.push(format!("{}: {outcome}", tab.label)),
            Err(error) => problems.push(format!("{}: {error:#}", tab.label)),
        }
    }
    Ok(Reply::Report { done, problems })
}

async fn post(hub: &Hub, sender: Option<&Tab>, recipient: &Tab, text: &str) -> Result<String> {
    let held = match sender {
        Some(sender) => why_held(hub, sender, recipient)?,
        None => {
            attend(recipient);
            None
        }
    };
    let from = sender.map_or(A_PERSON, |tab| &tab.label);
    let message = Message {
        from: from.into(),
        to: recipient.label.clone(),
        sender: sender.map(|tab| tab.id),
        recipient: recipient.id,
        text: hub.mask.text(text),
        at: Timestamp::now(),
        held: held.map(String::from),
        is_read: false,
    };
    let number = hub.store.insert(&recipient.id.to_string(), &message).await?;
    let Some(reason) = held else { return deliver(hub, recipient, &message).await };
    let note = format!("A message to {} waits for you, since {reason}:\n{text}", recipient.label);
    // Nobody should release with one click what they have not been shown.
    let command = if note.len() <= MAX_LINE_BYTES {
        format!("inbox --release {number}")
    } else {
        format!("inbox {}", recipient.label)
    };
    notifications::post(hub, from, &note, Some(command));
    Ok(format!("held until a person releases it, since {reason}"))
}

fn why_held(hub: &Hub, sender: &Tab, recipient: &Tab) -> Result<Option<&'static str>> {
    let from = sender.amend(hub, |state| {
        state.record.unattended = state.record.unattended.saturating_add(1);
        state.record.clone()
    });
    ensure!(
        from.unattended <= MAX_UNATTENDED * 2,
        "Too many of this tab's messages wait for a person. Send no more until one answers."
    );
    let to = recipient.read(|state| state.record.clone());
    let are_seated_together = from.role.is_some()
        && to.role.is_some()
        && (&from.project, &from.team) == (&to.project, &to.team);
    Ok(if from.is_confined() && !to.is_confined() && !are_seated_together {
        Some("it would go from a remote or isolated tab to one that is neither")
    } else {
        (from.unattended > MAX_UNATTENDED)
            .then_some("its sender has sent many with no word from a person")
    })
}

/// A person has addressed the tab, so it may send again.
pub fn attend(tab: &Tab) {
    if tab.read(|state| state.record.unattended > 0) {
        tab.change(|state| state.record.unattended = 0);
    }
}

async fn deliver(hub: &Hub, tab: &Tab, Message { from, text, .. }: &Message) -> Result<String> {
    let (kind, program) = tab.read(|state| (state.record.kind, state.record.program.clone()));
    ensure!(kind != Kind::Navigator, "it is a file navigator, and reads no messages");
    let Program::Harness(spec) = program else {
        feed::add(hub, tab, Entry::Message { from: from.clone(), text: text.clone() }).await?;
        tab.amend(hub, |state| state.record.known.unread = true);
        return Ok("delivered".into());
    };
    // No line of the sender's begins the input, or a line at all, so none is a command or a second heading.
    let marked = match janus_harness::known_names().any(|name| name == spec.name) {
        true => text
            .lines()
            .fold(format!("[Message from {from}]"), |marked, line| marked + "\n> " + line),
        false => format!("[Message from {from}] {}", plain_line(text)),
    };
    sends::send_and_tell(hub, tab, &marked).await
}

pub async fn release(hub: &Hub, number: i64, is_dropped: bool) -> Result<Reply> {
    let _turn = hub.turns.releasing.lock().await;
    let message =
        hub.store.document::<Message>(number).await?.filter(|message| message.held.is_some());
    let message = Message {
        held: None,
        ..message.with_context(|| {
            format!("No message {number} is held. `janus inbox` shows those that are.")
        })?
    };
    if is_dropped {
        hub.store.remove(number).await?;
        return Ok(Reply::Text { text: "Dropped.".into() });
    }
    let recipient = hub
        .registry
        .listed(message.recipient)
        .with_context(|| format!("{} has closed.", message.to))?;
    hub.store.replace(number, &message).await?;
    message.sender.and_then(|id| hub.registry.listed(id)).iter().for_each(|sender| attend(sender));
    Ok(Reply::Text {
        text: format!("{}: {}", recipient.label, deliver(hub, &recipient, &message).await?),
    })
}

/// Without a tab, it shows everyone's. Only a person sees what is held, and sees all of it.
pub async fn inbox(
    hub: &Hub,
    asker: &Asker,
    tab: Option<Arc<Tab>>,
    is_new_only: bool,
) -> Result<Reply> {
    let owner = tab.map(|tab| tab.id.to_string());
    let find =
        |condition, limit| hub.store.documents_where::<Message>(owner.as_deref(), condition, limit);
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
            hub.store.replace(number, &message).await?;
        }
        let Message { from, to, text, at, held, .. } = message;
        listed.push(Listed { number, from, to, text, at, held });
    }
    errands::listing(&listed, &["FROM", "TO", "WHEN", ""], |message| {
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

/// Joining again keeps the seat.
pub async fn join(hub: &Hub, asker: &Asker, label: String) -> Result<Reply> {
    check_label(&label).map_err(Failure::usage)?;
    let project = asker.project().await?;
    if let Ok(taken) = seat(hub, &label) {
        ensure!(
            taken.read(|state| state.record.project == project),
            "An agent of another project has joined as {label}. Choose another label."
        );
    } else {
        let pane =
            Pane::saying("This agent was started outside Janus, so only its messages show here.");
        let tab = hub.registry.add(Some(label.clone()), "", |label| {
            Ok(Tab::without_process(Record { label, ..Record::new(Kind::Seat, project) }, pane))
        })?;
        tab.amend(hub, |_| ());
    }
    let text = format!(
        "{label} has a seat. Send with `janus msg --from {label} <label>|all <text>`, and read with `janus inbox {label} --new`."
    );
    Ok(Reply::Text { text })
}

pub fn seat(hub: &Hub, label: &str) -> Result<Arc<Tab>> {
    let tab = hub
        .registry
        .find(label)
        .ok()
        .filter(|tab| tab.read(|state| state.record.kind == Kind::Seat));
    tab.with_context(|| format!("Nobody has joined as {label}. `janus join {label}` does that."))
}
