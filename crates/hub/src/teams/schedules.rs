//! Text to send, or a command to run, at set times.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::BoxFuture;
use janus_command::{Command, when};
use janus_protocol::client::{Origin, Reply};
use janus_protocol::link::TabSchedule;
use janus_protocol::team::{ScheduleInfo, When};
use janus_protocol::{Failure, Size, State, TabId};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Teams, notifications};
use crate::control::wake::{self, Waker};
use crate::control::{Asker, acp, parse_line, table};
use crate::store::Document;
use crate::tab::{Tab, queue};

const MAX_SCHEDULES: u32 = 1000;
const MAX_TEXT_BYTES: usize = 8 << 10;
/// A timer stands still during a suspend and knows nothing of a changed clock, so the wall clock is
/// read this often.
const CLOCK_CHECK: Duration = Duration::from_secs(15);

#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    /// With no tab, the text is a command.
    pub tab: Option<TabId>,
    pub when: When,
    pub text: String,
    /// The tab that made the schedule. With none, a person did.
    author: Option<TabId>,
    project: String,
    made: Timestamp,
    next: Timestamp,
    last: Option<String>,
    /// The tab's host did not confirm that it has the schedule, which an adoption would need.
    #[serde(default)]
    is_only_here: bool,
}

impl Document for Schedule {
    const KIND: &str = "schedule";
}

/// Returns the schedules, after deleting those whose tab has closed or serves another hub.
pub async fn all(teams: &Teams) -> Result<Vec<(i64, Schedule)>> {
    let mut schedules = teams.tabs.store.documents::<Schedule>(None, MAX_SCHEDULES).await?;
    let is_orphaned = |(_, schedule): &mut (i64, Schedule)| {
        schedule.tab.is_some_and(|id| {
            teams.tabs.registry.get_open(id).is_none_or(|tab| tab.phase().is_adopted())
        })
    };
    for (number, schedule) in schedules.extract_if(.., is_orphaned).collect::<Vec<_>>() {
        let adopted = schedule.tab.and_then(|id| teams.tabs.registry.get_open(id));
        if teams.tabs.store.remove(number).await?
            && let Some(tab) = adopted.filter(|_| schedule.is_only_here)
        {
            let Schedule { name, when, text, .. } = schedule;
            let note = format!(
                "It was made while {tab} was out of reach, so it may not have gone along with the \
                 adoption. To make it again: janus schedule {name} in {tab} {} {text}",
                when::spell(when)
            );
            notifications::post(&teams.tabs, &format!("schedule {name}"), &note, None);
        }
    }
    Ok(schedules)
}

/// Tells the tab's host of its schedules now, since an adoption may follow at once. Returns whether
/// the host has confirmed that.
async fn entrust(teams: &Teams, tab: Option<TabId>) -> Result<bool> {
    let tab = tab.and_then(|id| teams.tabs.registry.get_open(id));
    let Some(tab) = tab.filter(|tab| !tab.placement().is_local()) else { return Ok(true) };
    share(teams, all(teams).await?.into_iter().map(|(_, schedule)| schedule));
    Ok(teams.tabs.describe_and_confirm(&teams.tabs.session_of(&tab)).await)
}

fn changed(teams: &Teams) {
    teams.schedules_changed.notify_one();
    teams.tabs.registry.announce();
}

pub async fn add(
    teams: &Teams,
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
        teams.tabs.mask.text(&text) == text,
        "The text holds a token, and a schedule is stored. Leave the token out."
    );
    match tab {
        Some(tab) => tab.ensure_program().and(tab.ensure_not_adopted())?,
        None => {
            let command = parse_line(&teams.tabs, &text, None)
                .context("Without `in <label>`, the text must be a janus command")?;
            ensure!(
                can_run(&command),
                "That command needs a terminal. Schedule it in a shell tab."
            );
        }
    }
    let (tab, others, now) = (tab.map(|tab| tab.id), all(teams).await?, ZonedDateTime::now());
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
        author: asker.tab.as_ref().map(|tab| tab.id),
        project: asker.project().await?,
        made: now.timestamp(),
        next,
        last: None,
        is_only_here: true,
    };
    let number = teams.tabs.store.insert("", &schedule).await?;
    changed(teams);
    if entrust(teams, tab).await?
        && let Some(stored) = teams.tabs.store.document::<Schedule>(number).await?
    {
        teams.tabs.store.replace(number, &Schedule { is_only_here: false, ..stored }).await?;
    }
    Ok(Reply::Text { text: format!("{} is next due {}.", schedule.name, local(next)) })
}

/// Gives an adopted tab the schedules that its former hub had for it, in place of any others.
pub async fn take_on(teams: &Teams, tab: &Tab, described: Vec<TabSchedule>) -> Result<()> {
    let (own, others): (Vec<_>, Vec<_>) =
        all(teams).await?.into_iter().partition(|(_, schedule)| schedule.tab == Some(tab.id));
    for (number, _) in own {
        teams.tabs.store.remove(number).await?;
    }
    let room = (MAX_SCHEDULES as usize).saturating_sub(others.len());
    for TabSchedule { name, when, text, made, next } in described.into_iter().take(room) {
        let text = janus_harness::check_text(&text).map_err(anyhow::Error::msg)?;
        let is_interval_sound =
            !matches!(when, When::EverySeconds(count) | When::EveryDays(count) if count < 1);
        ensure!(
            text.len() + name.len() <= 2 * MAX_TEXT_BYTES && is_interval_sound,
            "The host of {tab} has described a schedule wrongly."
        );
        let (name, project) = (janus_protocol::plain_line(&name), tab.record().project);
        let schedule = Schedule {
            name,
            tab: Some(tab.id),
            when,
            text,
            author: None,
            project,
            made,
            next,
            last: None,
            is_only_here: false,
        };
        teams.tabs.store.insert("", &schedule).await?;
    }
    changed(teams);
    Ok(())
}

/// Lets each tab's description have its schedules.
fn share(teams: &Teams, schedules: impl IntoIterator<Item = Schedule>) {
    let mut by_tab = HashMap::<_, Vec<_>>::new();
    for Schedule { name, tab, when, text, made, next, .. } in schedules {
        if let Some(tab) = tab.filter(|_| next != Timestamp::MAX) {
            by_tab.entry(tab).or_default().push(TabSchedule { name, when, text, made, next });
        }
    }
    for tab in teams.tabs.registry.held() {
        let own = by_tab.remove(&tab.id).unwrap_or_default();
        if tab.read(|state| state.schedules != own) {
            tab.change(|state| state.schedules = own);
            teams.tabs.to_describe.notify_one();
        }
    }
}

fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%a %-d %b %Y %H:%M:%S %Z").to_string()
}

pub async fn described(teams: &Teams) -> Result<Vec<ScheduleInfo>> {
    let describe = |(_, Schedule { name, tab, when, text, next, last, .. })| {
        let label = tab.and_then(|id| teams.tabs.registry.get_open(id)).map(|tab| tab.label());
        ScheduleInfo { name, label, when: when::spell(when), text, next, last }
    };
    Ok(all(teams).await?.into_iter().map(describe).collect())
}

pub async fn list(teams: &Teams) -> Result<Reply> {
    table(&described(teams).await?, &["SCHEDULE", "IN", "WHEN", "NEXT"], |each| {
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

pub async fn cancel(teams: &Teams, name: &str, label: Option<String>) -> Result<Reply> {
    let tab = label.map(|label| teams.tabs.registry.find(&label)).transpose()?.map(|tab| tab.id);
    let mut named = all(teams).await?;
    named.retain(|(_, schedule)| schedule.name == name && (tab.is_none() || schedule.tab == tab));
    let (number, schedule) =
        match (named.iter().find(|(_, schedule)| schedule.tab == tab), &named[..]) {
            (Some(found), _) | (_, [found]) => found.clone(),
            (_, []) => bail!("No schedule is called {name:?}. `janus schedule list` shows them."),
            _ => bail!(
                "Several tabs have a schedule {name}. Say which: schedule cancel {name} in <label>."
            ),
        };
    teams.tabs.store.remove(number).await?;
    changed(teams);
    entrust(teams, schedule.tab).await?;
    Ok(Reply::Text { text: format!("Cancelled {name}.") })
}

/// Runs a schedule's command with the rights of the tab that made the schedule, if one did.
pub type CommandRunner =
    Arc<dyn Fn(Command, Origin, Option<TabId>) -> BoxFuture<'static, Result<Reply>> + Send + Sync>;

/// Fires each schedule when it is due, and never returns. With no schedule it sets no timer.
pub async fn keep(teams: &Arc<Teams>, runner: CommandRunner) {
    loop {
        let has_begun = teams.startup.has_begun();
        let pause = fire_those_due(teams, &runner).await.unwrap_or_else(|error| {
            janus_sys::log(error);
            Some(CLOCK_CHECK)
        });
        tokio::select! {
            () = teams.schedules_changed.notified() => {}
            () = teams.startup.until_begun(), if !has_begun => {}
            () = sleep(pause.unwrap_or_default().min(CLOCK_CHECK)), if pause.is_some() => {}
        }
    }
}

/// Returns how long it is until the next. However often one was due, it fires once.
async fn fire_those_due(teams: &Arc<Teams>, runner: &CommandRunner) -> Result<Option<Duration>> {
    let (now, mut pauses) = (ZonedDateTime::now(), Vec::new());
    let (has_begun, mut schedules) = (teams.startup.has_begun(), Vec::new());
    for (number, mut schedule) in all(teams).await? {
        let tab = schedule.tab.and_then(|id| teams.tabs.registry.get_open(id));
        if schedule.next <= now.timestamp()
            && (has_begun
                || tab
                    .as_ref()
                    .is_some_and(|tab| tab.read(|state| !state.record.phase.is_at_rest())))
        {
            let next = when::next(schedule.when, schedule.made, &now)
                .filter(|_| when::repeats(schedule.when));
            schedule.next = next.unwrap_or(Timestamp::MAX);
            // It is stored first, so that a hub that dies now cannot fire it twice.
            let was_stored = match next {
                Some(_) => teams.tabs.store.replace(number, &schedule).await?,
                None => teams.tabs.store.remove(number).await?,
            };
            if was_stored {
                tokio::spawn(fire(teams.clone(), number, schedule.clone(), tab, runner.clone()));
            }
        }
        pauses
            .push(schedule.next.duration_since(now.timestamp()).try_into().unwrap_or(CLOCK_CHECK));
        schedules.push(schedule);
    }
    share(teams, schedules);
    Ok(pauses.into_iter().min())
}

async fn fire(
    teams: Arc<Teams>,
    number: i64,
    schedule: Schedule,
    tab: Option<Arc<Tab>>,
    runner: CommandRunner,
) -> Result<()> {
    let result = match &tab {
        Some(tab) => send(&teams, tab, &schedule.text).await,
        None => run(&teams, &schedule, &runner).await,
    };
    let is_notable = result.is_err() || tab.is_none();
    // It is masked before it is cut, since half of a token would not be recognised.
    let mut outcome = teams.tabs.mask.text(&result.unwrap_or_else(|error| format!("{error:#}")));
    janus_protocol::shorten(&mut outcome, janus_protocol::MAX_LINE_BYTES);
    if is_notable && !outcome.is_empty() && schedule.last.as_ref() != Some(&outcome) {
        notifications::post(&teams.tabs, &format!("schedule {}", schedule.name), &outcome, None);
    }
    if let Some(stored) = teams.tabs.store.document::<Schedule>(number).await? {
        teams.tabs.store.replace(number, &Schedule { last: Some(outcome), ..stored }).await?;
    }
    teams.tabs.registry.announce();
    Ok(())
}

/// A tab that `stop-all` stopped stays so, and finds the text in its queue.
async fn send(teams: &Arc<Teams>, tab: &Arc<Tab>, text: &str) -> Result<String> {
    let mut outcome = "queued: the last one still waits".into();
    if !tab.read(|state| state.queue.iter().any(|message| message.text == text)) {
        outcome = queue::send_and_tell(&teams.tabs, tab, text).await?;
    }
    if tab.read(|state| matches!(state.shown.status.state, State::Asleep | State::Offline)) {
        wake::wake(&teams.tabs, tab, Waker::default()).await?;
        outcome = format!("woke {tab}");
    }
    Ok(outcome)
}

async fn run(teams: &Teams, schedule: &Schedule, runner: &CommandRunner) -> Result<String> {
    let tabs = &teams.tabs;
    let environment = tabs.hosts.login.environment(&mut Vec::new()).await;
    let origin = Origin { folder: schedule.project.clone(), environment, size: Size::default() };
    match runner(parse_line(tabs, &schedule.text, None)?, origin, schedule.author).await? {
        Reply::Answering { label, turn } => {
            acp::whole_reply(tabs, &*tabs.registry.find(&label)?, turn).await
        }
        reply => Ok(janus_command::text::reply(reply, false)?.0),
    }
}

/// Returns whether the command can run without a terminal.
fn can_run(command: &Command) -> bool {
    matches!(
        command,
        Command::Ask { .. }
            | Command::Launch { .. }
            | Command::Send { .. }
            | Command::Wake { .. }
            | Command::Restore
            | Command::Reconnect { .. }
            | Command::Team { .. }
    )
}
