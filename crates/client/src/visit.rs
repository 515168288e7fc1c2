//! `--hub`: every connection of this process goes on to the hub of another machine.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use janus_home::Home;
use janus_protocol::client::{Arrival, Call, Errand, Origin, Reply, Request, Welcome};
use janus_protocol::link::calls::Door;
use janus_protocol::wire::Writer;
use janus_protocol::{Address, Failure, FailureCode, Secret, Size, greeting};
use janus_sys::daemon::Peer;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use crate::{Connection, REPLY_RETRY, RESTART_CHECK_INTERVAL, RESTART_CHECKS, call};

static CURRENT: OnceLock<Visit> = OnceLock::new();

pub struct Visit {
    pub address: Address,
    welcome: Welcome,
}

pub fn current() -> Option<&'static Visit> {
    CURRENT.get()
}

/// Asks this machine's hub.
async fn ask_own<R: DeserializeOwned>(request: Request) -> Result<(R, Connection)> {
    call(Home::locate()?.start_hub().await?, request).await
}

async fn send<R: DeserializeOwned>(address: &Address, errand: Errand) -> Result<(R, Connection)> {
    ask_own(Request::Visit { address: address.clone(), errand }).await
}

/// Begins the visit. If ssh needs a person first, this returns the label of the tab for that.
pub async fn arrive(address: &Address) -> Result<Option<String>> {
    let environment = janus_sys::own_environment();
    match send(address, Errand::Arrive { environment }).await?.0 {
        Arrival::SignIn(label) => Ok(Some(label)),
        Arrival::Welcome(welcome) => {
            CURRENT.get_or_init(|| Visit { address: address.clone(), welcome });
            Ok(None)
        }
    }
}

/// Opens a view of that tab, which ends once ssh has signed in.
pub async fn view_sign_in(label: String, size: Size) -> Result<Connection> {
    Ok(ask_own::<Reply>(Request::Attach {
        label,
        size,
        typing: true,
        stays: true,
        is_aside: false,
    })
    .await?
    .1)
}

impl Visit {
    pub async fn errand<R: DeserializeOwned>(&self, errand: Errand) -> Result<(R, Connection)> {
        send(&self.address, errand).await
    }

    pub(crate) async fn enter(&self, door: Door) -> Result<(Peer, Secret)> {
        let (Peer { mut stream, .. }, secret) = Home::locate()?.start_hub().await?;
        let request =
            Request::Visit { address: self.address.clone(), errand: Errand::Enter { door } };
        Writer::new(&mut stream).message(&Call { secret, request }).await?;
        let version = greeting::exchange(&mut stream).await.map_err(|_| {
            let message = format!("The hub on {} is out of reach. Try again.", self.address.host());
            Failure::with_code(FailureCode::Disconnected, message)
        })?;
        Ok((Peer { stream, version }, self.welcome.secret.clone()))
    }

    /// Waits for the link however long that takes, and then a moment for the hub.
    pub(crate) async fn returns(&self) -> bool {
        let mut checks = 0;
        while checks < RESTART_CHECKS {
            sleep(RESTART_CHECK_INTERVAL).await;
            if self.enter(Door::SocketIfRunning).await.is_ok() {
                return true;
            }
            match send(&self.address, Errand::Look).await {
                Ok((true, _)) => checks += 1,
                _ => sleep(REPLY_RETRY).await,
            }
        }
        false
    }

    /// A command counts as typed in a login there, at the address's path.
    pub(crate) fn origin(&self, folder: Option<&str>) -> Origin {
        let environment = self.welcome.environment.clone();
        let home = environment.text("HOME").unwrap_or("/");
        let follow = |from: String, path: &str| match path.strip_prefix('~') {
            Some(rest) => format!("{home}{rest}"),
            None if Path::new(path).has_root() => path.into(),
            None => format!("{from}/{path}"),
        };
        let folder = self.address.path().into_iter().chain(folder).fold(home.into(), follow);
        Origin { folder, environment, size: janus_sys::terminal_size().unwrap_or_default() }
    }
}
