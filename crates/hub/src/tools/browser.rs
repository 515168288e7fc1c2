//! One headless browser for each tab, with a profile that goes with it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::browser::{
    SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide::cdp::browser_protocol::page::{
    EventJavascriptDialogOpening, HandleJavaScriptDialogParams,
};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use chromiumoxide::error::CdpError;
use chromiumoxide::handler::HandlerConfig;
use chromiumoxide::handler::viewport::Viewport;
use chromiumoxide::page::{Page, ScreenshotParams};
use futures_util::StreamExt;
use janus_protocol::client::Reply;
use janus_protocol::team::BrowserOrder;
use janus_protocol::{TabId, shorten};
use janus_sys::{ProcessSet, files, locked};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Tools;
use super::proxy::Proxy;
use super::{Kit, MAX_RESULT_BYTES, chromium};
use crate::control::Asker;
use crate::tab::Tab;

const START_LIMIT: Duration = Duration::from_secs(90);
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_SHOT_BYTES: usize = 5 << 20;

pub struct Browser {
    page: Page,
    processes: ProcessSet,
    /// Its proxy keeps it from this machine's own addresses.
    is_strict: bool,
    /// These must be dropped in this order.
    _parts: (chromiumoxide::Browser, JoinSet<()>, tokio::process::Child, tempfile::TempDir),
}

impl Browser {
    async fn start(proxy: Proxy, processes: ProcessSet) -> Result<Self> {
        let (tools, is_strict, mut tasks) = (proxy.tools.clone(), proxy.is_strict, JoinSet::new());
        let (profile, listener) = (
            tempfile::tempdir_in(tools.tabs.home.folder("browsers")?)?,
            TcpListener::bind("127.0.0.1:0").await?,
        );
        let environment = tools
            .tabs
            .hosts
            .login
            .environment(&mut Vec::new())
            .await
            .only(|name| ["HOME", "PATH", "LANG", "TMPDIR"].contains(&name));
        let mut child = chromium::start(
            &environment,
            profile.path(),
            listener.local_addr()?.port(),
            processes,
        )?;
        tasks.spawn(proxy.serve(listener));
        let viewport = Some(Viewport { width: 1280, height: 800, ..Viewport::default() });
        let settings = HandlerConfig {
            ignore_https_errors: false,
            viewport,
            request_timeout: START_LIMIT,
            ..HandlerConfig::default()
        };
        let (browser, mut handler) = chromiumoxide::Browser::connect_with_config(
            chromium::offer(&mut child, &mut tasks).await?,
            settings,
        )
        .await?;
        tasks.spawn(async move {
            while handler.next().await.is_some_and(|event| !matches!(event, Err(CdpError::Ws(_)))) {
            }
        });
        browser
            .execute(SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny))
            .await
            .context("Chromium did not start")?;
        let page = browser.new_page("about:blank").await?;
        // An open alert would stall everything.
        let (mut dialogs, asked) =
            (page.event_listener::<EventJavascriptDialogOpening>().await?, page.clone());
        tasks.spawn(async move {
            while dialogs.next().await.is_some() {
                let _ = asked.execute(HandleJavaScriptDialogParams::new(false)).await;
            }
        });
        Ok(Self { page, is_strict, processes, _parts: (browser, tasks, child, profile) })
    }

    async fn evaluate(&self, script: &str) -> Result<String> {
        let call = EvaluateParams::builder()
            .expression(script)
            .await_promise(true)
            .return_by_value(true)
            .build()
            .map_err(|complaint| anyhow!(complaint))?;
        let mut text = match self.page.evaluate_expression(call).await {
            Ok(result) => result.value().map_or("undefined".into(), |value| {
                value.as_str().map_or(value.to_string(), String::from)
            }),
            Err(CdpError::JavascriptException(thrown)) => bail!(Thrown(
                thrown.exception.and_then(|object| object.description).unwrap_or(thrown.text)
            )),
            Err(CdpError::Chrome(refusal)) => bail!(Thrown(refusal.message)),
            Err(error) => bail!(error),
        };
        shorten(&mut text, MAX_RESULT_BYTES);
        Ok(text)
    }

    async fn obey(&self, tools: &Tools, name: &str, order: BrowserOrder) -> Result<Reply> {
        let text = match order {
            BrowserOrder::Goto { url } => {
                self.page.goto(&url).await.map_err(|error| {
                    anyhow::anyhow!(Thrown(format!("Cannot open {url}: {error}")))
                })?;
                self.evaluate("`${document.title}\\n${location.href}`.trim()").await?
            }
            BrowserOrder::Content => {
                self.evaluate(&format!(
                    "(document.body?.innerText ?? '').slice(0, {MAX_RESULT_BYTES})"
                ))
                .await?
            }
            BrowserOrder::Eval { script } => self.evaluate(&script).await?,
            BrowserOrder::Shot | BrowserOrder::Close => {
                let image = self.page.screenshot(ScreenshotParams::builder().build()).await?;
                ensure!(
                    image.len() <= MAX_SHOT_BYTES,
                    "The picture is over the limit of {} MiB.",
                    MAX_SHOT_BYTES >> 20
                );
                // One to a browser, so that an agent cannot fill the disk.
                let path = tools.tabs.home.folder("captures")?.join(format!("browser-{name}.png"));
                files::replace(&path, &image)?;
                return Ok(Reply::Image {
                    path: path.display().to_string(),
                    base64: BASE64_STANDARD.encode(image),
                });
            }
        };
        Ok(Reply::Text { text })
    }
}

/// A failure of the page, after which the browser is still good.
#[derive(Debug)]
struct Thrown(String);

impl std::fmt::Display for Thrown {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0[..self.0.floor_char_boundary(janus_protocol::MAX_LINE_BYTES)])
    }
}

pub async fn close(kit: &Kit) {
    let mut browser = kit.browser.lock().await;
    *locked(&kit.browser_id) = None;
    if let Some(browser) = browser.take() {
        browser.processes.end(None).await.unwrap_or_else(janus_sys::log);
    }
}

pub async fn run(
    tools: &Arc<Tools>,
    asker: &Asker,
    tab: Option<&Arc<Tab>>,
    mut order: BrowserOrder,
) -> Result<Reply> {
    let kit = tools.kit(tab);
    let is_offline = tab.is_some_and(|tab| tab.placement().is_offline());
    ensure!(!is_offline, "This tab is offline, so it has no browser.");
    let proxy = Proxy { tools: tools.clone(), is_strict: tab.is_some_and(|tab| tab.is_confined()) };
    match &mut order {
        BrowserOrder::Close => {
            close(&kit).await;
            return Ok(Reply::Text { text: "Closed the browser.".into() });
        }
        BrowserOrder::Goto { url } => {
            let parsed = url::Url::parse(url)
                .ok()
                .filter(|parsed| ["http", "https"].contains(&parsed.scheme()));
            let parsed = parsed
                .context("The browser opens only addresses that begin with http:// or https://.")?;
            proxy
                .resolve(
                    parsed.host_str().unwrap_or_default(),
                    parsed.port_or_known_default().unwrap_or_default(),
                )
                .await
                .map_err(|refusal| anyhow!(refusal))?;
            *url = parsed.into();
        }
        _ => {}
    }
    // A tab that has moved may be trusted less than when its browser started.
    if kit.browser.lock().await.as_ref().is_some_and(|it| it.is_strict != proxy.is_strict) {
        close(&kit).await;
    }
    let mut held = kit.browser.lock().await;
    let browser = match &mut *held {
        Some(browser) => browser,
        None => {
            let id = TabId::random();
            let browser = timeout(START_LIMIT, Browser::start(proxy, ProcessSet::of_tab(id, None)))
                .await
                .context("Chromium did not start.")??;
            *locked(&kit.browser_id) = Some(id.short());
            held.insert(browser)
        }
    };
    let name = locked(&kit.browser_id).clone().unwrap_or_default();
    let result = timeout(TIME_LIMIT, browser.obey(tools, &name, order))
        .await
        .map_err(|_| anyhow!("It took over {} s", TIME_LIMIT.as_secs()))
        .flatten();
    drop(held);
    match result {
        Ok(Reply::Image { base64, .. }) if asker.is_confined() => {
            Ok(Reply::Image { path: format!("browser-{name}.png"), base64 })
        }
        Err(error) if !error.is::<Thrown>() => {
            close(&kit).await;
            Err(error.context("The browser was closed"))
        }
        result => result,
    }
}
