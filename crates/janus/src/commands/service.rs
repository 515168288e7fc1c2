//! `service`.

use anyhow::Result;
use janus_home::Home;
use janus_sys::{daemon, service};

use crate::print;

pub fn run(install: bool) -> Result<()> {
    print::text(&if install {
        let path = service::install(daemon::own_program()?, Home::locate()?.path())?;
        format!("The hub now starts at login: {}", path.display())
    } else {
        service::uninstall()?.map_or("The service is not installed.".into(), |path| {
            format!("Removed {}. Agents keep running.", path.display())
        })
    })
}
