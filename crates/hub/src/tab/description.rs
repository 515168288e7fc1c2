//! Each remote host is told of its tabs, so that another hub could adopt them from it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use janus_protocol::client::check_label;
use janus_protocol::link::calls::{Entrust, ListUnattended};
use janus_protocol::link::{Disposal, TabDescription, Wanted};
use janus_protocol::{MAX_LINE_BYTES, plain_line};

use super::{Kind, Notice, Placement, Record, Tab, TabState, Tabs};
use crate::hosts::{HostClient, Session};

/// The changes within this time cost one look at all tabs.
const INTERVAL: Duration = Duration::from_millis(200);
const MAX_DESCRIPTION_BYTES: usize = 64 * MAX_LINE_BYTES;
const MAX_LABELS_NAMED: usize = 5;

impl Tabs {
    /// This never returns.
    pub async fn keep_describing(self: &Arc<Self>) {
        loop {
            self.to_describe.notified().await;
            for session in self.hosts.sessions().into_iter().filter(|it| it.client().is_some()) {
                let tabs = self.clone();
                tokio::spawn(async move { tabs.describe_to(&session).await });
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }

    pub async fn describe_to(&self, session: &Session) {
        session.entrust(|| self.descriptions(session)).await;
    }

    /// Does the same, and returns whether the host has stored that.
    pub async fn describe_and_confirm(&self, session: &Session) -> bool {
        self.describe_to(session).await;
        let Some(host) = session.client() else { return false };
        host.call(Entrust { tabs: self.descriptions(session) }).await.is_ok()
    }

    fn descriptions(&self, session: &Session) -> Vec<TabDescription> {
        let describe = |tab: &Arc<Tab>| tab.read(|state| self.describe(state));
        self.registry.on_host(session.id).iter().filter_map(describe).collect()
    }

    fn describe(&self, state: &TabState) -> Option<TabDescription> {
        let record = state.record.without_secrets(&self.mask);
        let is_settled = record.disposal == Disposal::Rescue && !record.phase.is_closing();
        (is_settled && record.kind != Kind::Stopover).then_some(TabDescription {
            id: record.id,
            label: record.label,
            created: record.created,
            program: record.kind.program(),
            wanted: record.phase.wanted(),
            team: record.team,
            role: record.role,
            workspace: record.placement.workspace?,
            clone: record.placement.clone?,
            conversation: record.conversation,
            acp_session: record.acp_session,
            credentials: record.credentials,
            schedules: state.schedules.clone(),
        })
    }
}

impl Record {
    /// Takes on what a host says of the tab, as far as that is sound. `place` names the host.
    pub fn take_on(&mut self, described: TabDescription, place: Placement) -> Result<()> {
        let plain = TabDescription { schedules: Vec::new(), ..described };
        ensure!(
            check_label(&plain.label).is_ok()
                && plain.program.is_none() == (plain.wanted == Wanted::Nothing)
                && serde_json::to_vec(&plain)?.len() <= MAX_DESCRIPTION_BYTES,
            "Its host has described it wrongly."
        );
        self.kind = plain.program.as_ref().map_or(Kind::Navigator, Kind::of);
        if let Kind::Harness(harness) = &mut self.kind {
            harness.name = plain_line(&harness.name);
            // The former hub may have left it out for a secret, and this one's settings may have it.
            harness.invocation.take_if(|it| it.command.is_empty() && it.args.is_empty());
        }
        (self.id, self.created) = (plain.id, plain.created);
        [self.team, self.role] =
            [plain.team, plain.role].map(|name| name.as_deref().map(plain_line));
        (self.conversation, self.acp_session) = (plain.conversation, plain.acp_session);
        self.credentials = plain.credentials;
        self.placement = Placement {
            workspace: Some(plain.workspace),
            is_requested: true,
            cwd: Some(plain_line(&plain.clone.path)),
            clone: Some(plain.clone),
            ..place
        };
        Ok(())
    }
}

/// Has a new tab say which tabs on its machine no hub is connected to.
pub async fn offer_adoption(tabs: Arc<Tabs>, tab: Arc<Tab>, host: HostClient) {
    let asked = host.call(ListUnattended { hub: tabs.hosts.owner.hub }).await;
    let Some(labels) = asked.ok().filter(|labels| !labels.is_empty()) else { return };
    let more = if labels.len() > MAX_LABELS_NAMED { " and more" } else { "" };
    let named = plain_line(&labels[..labels.len().min(MAX_LABELS_NAMED)].join(", "));
    tab.amend(&tabs, |state| {
        let way = state.record.way_back();
        state.add_notice(Notice::Unattended(format!(
            "adopt: no hub is connected to {named}{more} there. To take over: {way}"
        )));
    });
}
