//! `service`.

use anyhow::Result;
use janus_home::Home;
use janus_sys::{daemon, service};

use crate::print;

pub fn run(install: bool) -> Result<()> {
    print::text(&if install {
        let path = service::install(daemon::own_program()?, Home::locate()?.path())?;
        let warning = service::ends_at_logout().then_some(
            "\nLocal agents will end at your last logout. `loginctl enable-linger` prevents that.",
        );
        format!("The hub now starts at login: {}{}", path.display(), warning.unwrap_or_default())
    } else {
        service::uninstall()?.map_or("The service is not installed.".into(), |path| {
            format!("Removed {}. Agents keep running.", path.display())
        })
    })
}
