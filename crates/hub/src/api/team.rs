//! Hands each team request to the part of the hub that it is for, once it has been allowed.

use anyhow::Result;
use janus_protocol::client::{Reply, TabList};
use janus_protocol::team::TeamRequest;

use super::Hub;
use crate::control::{Asker, Restore, acp};
use crate::teams::{messages, monitors, notifications, profiles, schedules};
use crate::tools;

pub async fn perform(hub: &Hub, asker: Asker, request: TeamRequest) -> Result<Reply> {
    let Hub { tabs, teams, tools, .. } = hub;
    let starts_work = matches!(
        request,
        TeamRequest::Schedule { .. }
            | TeamRequest::LaunchProfile { .. }
            | TeamRequest::Acp { .. }
            | TeamRequest::Monitor { .. }
    );
    if starts_work {
        hub.startup.begin(Restore::IfSettingsSay);
    }
    let needed = |label: Option<String>, form: &str| {
        asker.subject(tabs, label.as_deref())?.ok_or_else(|| {
            anyhow::Error::from(janus_protocol::Failure::usage(format!("Say which tab: {form}.")))
        })
    };
    match request {
        TeamRequest::Acp { label, order } => {
            acp::run(tabs, &*needed(label, "acp in <label> …")?, order).await
        }
        TeamRequest::Database { label, order } => {
            tools::database(tools, &asker, asker.subject(tabs, label.as_deref())?, order).await
        }
        TeamRequest::Browser { label, order } => {
            tools::browser(tools, &asker, asker.subject(tabs, label.as_deref())?, order).await
        }
        TeamRequest::Members => Ok(Reply::TabList(TabList {
            tabs: messages::team(tabs, &asker)
                .await?
                .iter()
                .map(|tab| tab.info(tabs).for_teammate())
                .collect(),
        })),
        TeamRequest::Message { to, text } => messages::send(tabs, &asker, &to, &text).await,
        TeamRequest::Inbox { label, is_new_only } => {
            messages::inbox(tabs, &asker, asker.subject(tabs, label.as_deref())?, is_new_only).await
        }
        TeamRequest::Release { number, is_dropped } => {
            messages::release(teams, number, is_dropped).await
        }
        TeamRequest::Join { label } => messages::join(tabs, &asker, label).await,
        TeamRequest::Schedule { name, label, when, text } => {
            let tab = label.map(|label| tabs.registry.find(&label)).transpose()?;
            schedules::add(teams, &asker, name, tab.as_deref(), when, &text).await
        }
        TeamRequest::Schedules => schedules::list(teams).await,
        TeamRequest::CancelSchedule { name, label } => schedules::cancel(teams, &name, label).await,
        TeamRequest::LaunchProfile { name } => profiles::launch(teams, &asker, &name).await,
        TeamRequest::SaveProfile { name, replaces } => {
            profiles::save(teams, &asker, &name, replaces).await
        }
        TeamRequest::ValidateProfile { name } => profiles::validate(teams, &asker, &name).await,
        TeamRequest::Profiles => profiles::list(&asker).await,
        TeamRequest::Monitor { persona, labels } => {
            monitors::add(teams, &asker, persona, &labels).await
        }
        TeamRequest::Monitors => monitors::list(teams).await,
        TeamRequest::Unmonitor { persona } => monitors::remove(teams, &persona).await,
        TeamRequest::Notifications => notifications::list(tabs).await,
    }
}
