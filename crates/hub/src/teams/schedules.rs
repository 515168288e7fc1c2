//! Text to send, or a command to run, at set times.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_command::when;
use janus_protocol::client::{Origin, Reply};
use janus_protocol::team::{ScheduleInfo, When};
use janus_protocol::{Environment, Failure, Size, State, TabId};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::errands::{self, Asker};
use crate::store::Document;
use crate::tab::Tab;
use crate::{Hub, acp, line, notifications, recovery, sends, waking};

const MAX_SCHEDULES: u32 = 1000;
const MAX_TEXT_BYTES: usize = 8 << 10;
/// A timer stands still during a suspend and knows nothing of a changed clock, so the wall clock is read this often.
const CLOCK_CHECK: Duration = Duration::from_secs(15);

#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    /// With none, the text is a command.
    pub tab: Option<TabId>,
    pub when: When,
    pub text: String,
    project: String,
    made: Timestamp,
    next: Timestamp,
    last: Option<String>,
}

impl Document for Schedule {
    const KIND: &str = "schedule";
}

/// Less those whose tab has closed, which it deletes.
pub async fn all(hub: &Hub) -> Result<Vec<(i64, Schedule)>> {
    let mut schedules = hub.store.documents::<Schedule>(None, MAX_SCHEDULES).await?;
    let is_orphaned = |(_, schedule): &mut (i64, Schedule)| {
        schedule.tab.is_some_and(|id| hub.registry.listed(id).is_none())
    };
    for (number, _) in schedules.extract_if(.., is_orphaned).collect::<Vec<_>>() {
        hub.store.remove(number).await?;
    }
    Ok(schedules)
}

fn changed(hub: &Hub) {
    hub.schedules_changed.notify_one();
    hub.registry.announce();
}

pub async fn add(
    hub: &Hub,
    asker: &Asker,
    name: String,
    tab: Option<&Tab>,
    when: When,
    text: &str,
) -> Result<Reply> {
    let text = janus_harness::check_text(text).map_err(Failure::usage)?;
    ensure!(
        text.len() <= MAX_TEXT_BYTES,
        "The text is over the limit of {} KiB.",
        MAX_TEXT_BYTES >> 10
    );
    ensure!(
        hub.mask.text(&text) == text,
        "The text holds a token, and a schedule is stored. Leave the token out."
    );
    match tab {
        Some(tab) => tab.ensure_program()?,
        None => {
            let command = line::parse(hub, &text, None)
                .context("Without `in <label>`, the text must be a janus command")?;
            ensure!(
                line::can_run(&command),
                "That command needs a terminal. Schedule it in a shell tab."
            );
        }
    }
    let (tab, others, now) = (tab.map(|tab| tab.id), all(hub).await?, ZonedDateTime::now());
    ensure!(
        others.len() < MAX_SCHEDULES as usize,
        "There are {MAX_SCHEDULES} schedules already. Cancel some."
    );
    ensure!(
        others.iter().all(|(_, other)| (&other.name, other.tab) != (&name, tab)),
        "A schedule is already called {name}. Cancel it, or choose another name."
    );
    let next = when::next(when, now.timestamp(), &now).context("That time never comes.")?;
    let schedule = Schedule {
        name,
        tab,
        when,
        text,
        project: asker.project().await?,
        made: now.timestamp(),
        next,
        last: None,
    };
    hub.store.insert("", &schedule).await?;
    changed(hub);
    Ok(Reply::Text { text: format!("{} is next due {}.", schedule.name, local(next)) })
}

fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%a %-d %b %Y %H:%M:%S %Z").to_string()
}

pub async fn described(hub: &Hub) -> Result<Vec<ScheduleInfo>> {
    let describe = |(_, Schedule { name, tab, when, text, next, last, .. })| {
        let label = tab.and_then(|id| hub.registry.listed(id)).map(|tab| tab.label.clone());
        ScheduleInfo { name, label, when: when::spell(when), text, next, last }
    };
    Ok(all(hub).await?.into_iter().map(describe).collect())
}

pub async fn list(hub: &Hub) -> Result<Reply> {
    errands::listing(&described(hub).await?, &["SCHEDULE", "IN", "WHEN", "NEXT"], |each| {
        let cells = vec![
            each.name.clone(),
            each.label.clone().unwrap_or_default(),
            each.when.clone(),
            local(each.next),
        ];
        (
            cells,
            [each.text.clone()]
                .into_iter()
                .chain(each.last.iter().map(|last| format!("Last time: {last}")))
                .collect(),
        )
    })
}

pub async fn cancel(hub: &Hub, name: &str, label: Option<String>) -> Result<Reply> {
    let tab = label.map(|label| hub.registry.find(&label)).transpose()?.map(|tab| tab.id);
    let mut named = all(hub).await?;
    named.retain(|(_, schedule)| schedule.name == name && (tab.is_none() || schedule.tab == tab));
    let number = match (named.iter().find(|(_, schedule)| schedule.tab == tab), &named[..]) {
        (Some((number, _)), _) | (_, [(number, _)]) => *number,
        (_, []) => bail!("No schedule is called {name:?}. `janus schedule list` shows them."),
        _ => bail!(
            "Several tabs have a schedule {name}. Say which: schedule cancel {name} in <label>."
        ),
    };
    hub.store.remove(number).await?;
    changed(hub);
    Ok(Reply::Text { text: format!("Cancelled {name}.") })
}

/// Never returns. With no schedule it sets no timer.
pub async fn keep(hub: &Arc<Hub>) {
    loop {
        match fire_those_due(hub)
            .await
            .inspect_err(|error| janus_sys::log(error))
            .unwrap_or(Some(CLOCK_CHECK))
        {
            Some(pause) => drop(
                tokio::time::timeout(pause.min(CLOCK_CHECK), hub.schedules_changed.notified())
                    .await,
            ),
            None => hub.schedules_changed.notified().await,
        }
    }
}

/// Returns how long it is until the next. However often one was due, it fires once.
async fn fire_those_due(hub: &Arc<Hub>) -> Result<Option<Duration>> {
    let (now, mut pauses) = (ZonedDateTime::now(), Vec::new());
    let has_begun = recovery::has_begun(hub);
    for (number, mut schedule) in all(hub).await? {
        let tab = schedule.tab.and_then(|id| hub.registry.listed(id));
        if schedule.next <= now.timestamp()
            && (has_begun
                || tab.as_ref().is_some_and(|tab| tab.read(|state| state.record.rest.is_none())))
        {
            let next = when::next(schedule.when, schedule.made, &now)
                .filter(|_| when::repeats(schedule.when));
            schedule.next = next.unwrap_or(Timestamp::MAX);
            // Stored first, so that a hub that dies now cannot fire it twice.
            let was_stored = match next {
                Some(_) => hub.store.replace(number, &schedule).await?,
                None => hub.store.remove(number).await?,
            };
            if was_stored {
                tokio::spawn(fire(hub.clone(), number, schedule.clone(), tab));
            }
        }
        pauses
            .push(schedule.next.duration_since(now.timestamp()).try_into().unwrap_or(CLOCK_CHECK));
    }
    Ok(pauses.into_iter().min())
}

async fn fire(hub: Arc<Hub>, number: i64, schedule: Schedule, tab: Option<Arc<Tab>>) -> Result<()> {
    let result = match &tab {
        Some(tab) => send(&hub, tab, &schedule.text).await,
        None => run(&hub, &schedule).await,
    };
    let is_notable = result.is_err() || tab.is_none();
    let mut outcome = result.unwrap_or_else(|error| format!("{error:#}"));
    janus_protocol::shorten(&mut outcome, janus_protocol::MAX_LINE_BYTES);
    if is_notable && !outcome.is_empty() && schedule.last.as_ref() != Some(&outcome) {
        notifications::post(&hub, &format!("schedule {}", schedule.name), &outcome, None);
    }
    if let Some(stored) = hub.store.document::<Schedule>(number).await? {
        hub.store
            .replace(number, &Schedule { last: Some(hub.mask.text(&outcome)), ..stored })
            .await?;
    }
    hub.registry.announce();
    Ok(())
}

/// A tab that `stop-all` stopped stays so, and finds the text in its queue.
async fn send(hub: &Arc<Hub>, tab: &Arc<Tab>, text: &str) -> Result<String> {
    let mut outcome = "queued: the last one still waits".into();
    if !tab.read(|state| state.queue.iter().any(|message| message.text == text)) {
        outcome = sends::send_and_tell(hub, tab, text).await?;
    }
    if tab.read(|state| matches!(state.status.state, State::Asleep | State::Offline)) {
        waking::wake(hub, tab, false, Environment::default()).await?;
        outcome = format!("woke {}", tab.label);
    }
    Ok(outcome)
}

async fn run(hub: &Arc<Hub>, schedule: &Schedule) -> Result<String> {
    let environment = hub.login.environment(&mut Vec::new()).await;
    let origin =
        Some(Origin { folder: schedule.project.clone(), environment, size: Size::default() });
    let reply = line::run(
        hub,
        line::parse(hub, &schedule.text, None)?,
        line::Surroundings { current: None, origin },
    )
    .await?;
    match reply {
        Reply::Answering { label, turn } => {
            acp::whole_reply(hub, &*hub.registry.find(&label)?, turn).await
        }
        reply => Ok(janus_command::text::reply(reply, false)?.0),
    }
}
