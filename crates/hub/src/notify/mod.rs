//! Calls a person who is not looking: by Web Push, through ntfy, or with a command of theirs.

mod occasion;
mod transport;
pub mod web_push;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use janus_home::Settings;
use janus_protocol::client::Reply;
use janus_protocol::{Environment, TabId};
use janus_sys::locked;
use jiff::Timestamp;
use serde::Serialize;
use url::Url;

use crate::access::Access;
use crate::tab::Tabs;
use crate::teams::notifications;

/// ntfy.sh bans a sender that goes on after it was told to slow down.
const NTFY_PAUSE: Duration = Duration::from_secs(30 * 60);
const TOO_MANY_REQUESTS: u16 = 429;

pub struct Notifier {
    tabs: Arc<Tabs>,
    access: Arc<Access>,
    /// These are the last that could be read.
    settings: Mutex<Arc<Settings>>,
    ntfy_paused_at: Mutex<Option<Instant>>,
}

/// `notify.command` gets this as JSON.
#[derive(Serialize)]
struct Call {
    time: Timestamp,
    label: String,
    event: Cause,
    id: Option<TabId>,
    title: String,
    body: String,
    /// This opens the tab in a browser that has the dashboard's key.
    url: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    Request,
    Finished,
    Failed,
    Held,
    Test,
}

impl Call {
    /// Returns the part of the page's address that names the tab.
    fn route(&self) -> String {
        self.id.map(|id| format!("tab/{id}")).unwrap_or_default()
    }
}

impl Notifier {
    pub fn new(tabs: Arc<Tabs>, access: Arc<Access>) -> Arc<Self> {
        let settings = Mutex::new(Arc::new(tabs.home.settings().unwrap_or_default()));
        Arc::new(Self { tabs, access, settings, ntfy_paused_at: Mutex::default() })
    }

    pub async fn test(&self) -> Result<Reply> {
        let call = Call {
            time: Timestamp::now(),
            label: String::new(),
            event: Cause::Test,
            id: None,
            title: "Janus".into(),
            body: "This is how you will be called.".into(),
            url: None,
        };
        let (mut done, mut problems) = (Vec::new(), Vec::new());
        for (channel, result) in self.send(call, &*self.read_settings()?).await {
            match result {
                Ok(()) => done.push(format!("{channel}: sent")),
                Err(error) => problems.push(format!("{channel}: {error:#}")),
            }
        }
        ensure!(
            !done.is_empty() || !problems.is_empty(),
            "No channel is set up. Use the dashboard's Settings, or set notify.ntfy or \
             notify.command in config.yaml."
        );
        Ok(Reply::Report { done, problems })
    }

    fn read_settings(&self) -> Result<Arc<Settings>> {
        let settings = Arc::new(self.tabs.home.settings()?);
        *locked(&self.settings) = settings.clone();
        Ok(settings)
    }

    /// A slip elsewhere in the file must not leave a person waiting for a call that never comes.
    async fn usable_settings(&self) -> Arc<Settings> {
        if let Err(error) = self.read_settings() {
            let text = format!("Calls go by the last settings that could be read. {error:#}");
            notifications::post_once(&self.tabs, "notify", &text).await;
        }
        locked(&self.settings).clone()
    }

    async fn has_channel(&self, Settings { notify, .. }: &Settings) -> bool {
        notify.ntfy.is_some()
            || !notify.command.is_empty()
            || !self.access.push().await.subscriptions.is_empty()
    }

    /// Nothing is tried again, since a call that did arrive would then come twice.
    async fn send_and_report(&self, call: Call, settings: &Settings) {
        for (channel, result) in self.send(call, settings).await {
            if let Err(error) = result {
                let cause = format!("{error:#}");
                let cause = cause.trim_end_matches('.');
                let text = format!("{channel}: {cause}. `janus notifications test` tries again.");
                notifications::post_once(&self.tabs, "notify", &text).await;
            }
        }
    }

    /// Uses all channels at once, and returns the name of each with what came of it.
    async fn send(&self, mut call: Call, settings: &Settings) -> Vec<(String, Result<()>)> {
        let push = self.access.push().await;
        call.url = self.access.page_address().await.map(|page| format!("{page}#/{}", call.route()));
        let environment = &self.tabs.hosts.login.environment(&mut Vec::new()).await;
        let (call, origin) = (&call, settings.dashboard.origin.as_deref());

        let pushes = push.subscriptions.iter().map(|subscription| async move {
            let sent = web_push::send(&self.access, subscription, origin, call, environment).await;
            (format!("push to {}", subscription.name), sent)
        });
        let ntfy = async {
            let topic = settings.notify.ntfy.as_ref()?;
            // A link to this machine's loopback would lead nowhere on a phone.
            let click = call.url.as_deref().filter(|_| origin.is_some());
            Some(("ntfy".into(), self.publish(topic, call, click, environment).await))
        };
        let command = async {
            let (program, arguments) = settings.notify.command.split_first()?;
            let input = serde_json::to_string(call).unwrap_or_default() + "\n";
            let ran = transport::run(program, arguments, input.as_bytes(), environment).await;
            Some(("command".into(), ran.map(drop)))
        };
        let (pushes, ntfy, command) = tokio::join!(join_all(pushes), ntfy, command);
        pushes.into_iter().chain(ntfy).chain(command).collect()
    }

    async fn publish(
        &self,
        topic: &str,
        call: &Call,
        click: Option<&str>,
        environment: &Environment,
    ) -> Result<()> {
        let is_paused = locked(&self.ntfy_paused_at).is_some_and(|at| at.elapsed() < NTFY_PAUSE);
        ensure!(
            !is_paused || call.event == Cause::Test,
            "it is left alone for half an hour, as it asked"
        );
        let mut url = Url::parse(topic)?;
        // In the query a title may hold any letter, which in a header it may not.
        url.query_pairs_mut()
            .append_pair("title", &call.title)
            .append_pair("priority", if call.event == Cause::Request { "high" } else { "default" })
            .extend_pairs(click.map(|click| ("click", click)));
        let status = transport::post(&url, &[], call.body.as_bytes(), environment).await?;
        *locked(&self.ntfy_paused_at) = (status == TOO_MANY_REQUESTS).then(Instant::now);
        match status {
            200..300 => Ok(()),
            TOO_MANY_REQUESTS => {
                bail!("it has had too many messages, and is left alone for half an hour")
            }
            _ => bail!("it answered with status {status}. Check notify.ntfy"),
        }
    }
}
