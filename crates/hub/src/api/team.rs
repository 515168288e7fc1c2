//! Hands each request to the part of the hub that it is for, once `requests` has allowed it.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::client::{Origin, Reply};
use janus_protocol::team::TeamRequest;
use serde::Serialize;

use crate::project::Project;
use crate::tab::Tab;
use crate::{Hub, acp, messages, monitors, notifications, profiles, schedules, tools};

pub struct Asker {
    /// The tab that asks. With none, a person does.
    pub tab: Option<Arc<Tab>>,
    /// The tab that a person is looking at.
    pub current: Option<Arc<Tab>>,
    pub origin: Origin,
}

impl Asker {
    pub fn is_confined(&self) -> bool {
        self.tab.as_ref().is_some_and(|tab| tab.read(|state| state.record.is_confined()))
    }

    /// The tab that is named, else the one that the asker is or looks at.
    pub fn subject(&self, hub: &Hub, label: Option<&str>) -> Result<Option<Arc<Tab>>> {
        Ok(label
            .map(|label| hub.registry.find(label))
            .transpose()?
            .or(self.tab.clone())
            .or(self.current.clone()))
    }

    pub async fn project(&self) -> Result<String> {
        Ok(match self.tab.as_ref().or(self.current.as_ref()) {
            Some(tab) => tab.read(|state| state.record.project.clone()),
            None => Project::find(&self.origin).await?.root,
        })
    }
}

pub async fn run(hub: &Arc<Hub>, asker: Asker, request: TeamRequest) -> Result<Reply> {
    let needed = |label: Option<String>, form: &str| {
        asker.subject(hub, label.as_deref())?.ok_or_else(|| {
            anyhow::Error::from(janus_protocol::Failure::usage(format!("Say which tab: {form}.")))
        })
    };
    match request {
        TeamRequest::Acp { label, order } => {
            acp::run(hub, &*needed(label, "acp in <label> …")?, order).await
        }
        TeamRequest::Database { label, order } => {
            tools::database(hub, &asker, asker.subject(hub, label.as_deref())?, order).await
        }
        TeamRequest::Browser { label, order } => {
            tools::browser(hub, &asker, asker.subject(hub, label.as_deref())?, order).await
        }
        TeamRequest::Members => Ok(Reply::Tabs {
            tabs: messages::team(hub, &asker)
                .await?
                .iter()
                .map(|tab| tab.info(hub).for_teammate())
                .collect(),
        }),
        TeamRequest::Message { to, text } => messages::send(hub, &asker, &to, &text).await,
        TeamRequest::Inbox { label, is_new_only } => {
            messages::inbox(hub, &asker, asker.subject(hub, label.as_deref())?, is_new_only).await
        }
        TeamRequest::Release { number, is_dropped } => {
            messages::release(hub, number, is_dropped).await
        }
        TeamRequest::Join { label } => messages::join(hub, &asker, label).await,
        TeamRequest::Schedule { name, label, when, text } => {
            let tab = label.map(|label| hub.registry.find(&label)).transpose()?;
            schedules::add(hub, &asker, name, tab.as_deref(), when, &text).await
        }
        TeamRequest::Schedules => schedules::list(hub).await,
        TeamRequest::CancelSchedule { name, label } => schedules::cancel(hub, &name, label).await,
        TeamRequest::LaunchProfile { name } => profiles::launch(hub, &asker, &name).await,
        TeamRequest::SaveProfile { name, replaces } => {
            profiles::save(hub, &asker, &name, replaces).await
        }
        TeamRequest::ValidateProfile { name } => profiles::validate(hub, &asker, &name).await,
        TeamRequest::Profiles => profiles::list(&asker).await,
        TeamRequest::Monitor { persona, labels } => {
            monitors::add(hub, &asker, persona, &labels).await
        }
        TeamRequest::Monitors => monitors::list(hub).await,
        TeamRequest::Unmonitor { persona } => monitors::remove(hub, &persona).await,
        TeamRequest::Notifications => notifications::list(hub).await,
    }
}

/// `row` gives an item's cells, and the notes below them.
pub fn listing<T: Serialize>(
    items: &[T],
    headings: &[&str],
    row: impl Fn(&T) -> (Vec<String>, Vec<String>),
) -> Result<Reply> {
    Ok(Reply::Listing {
        text: janus_command::text::table(headings, items.iter().map(row).collect()),
        json: serde_json::to_value(items)?,
    })
}
