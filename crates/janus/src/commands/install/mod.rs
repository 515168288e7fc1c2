//! `install`. It needs no hub and no `janus` on the other machine, and ssh prompts on this terminal.

mod shell;
mod source;

use anyhow::{Context, Result, bail, ensure};
use janus_home::Home;
use janus_protocol::{Address, Failure, VERSION, login};
use janus_sys::isolation::Remedy;
use tokio::process::Command;

use super::{confirm, is_at_terminal, over_ssh};
use crate::print;
use shell::{Shell, quoted};
use source::Source;

pub const REMEDY_ROLE: &str = "remote-remedy";

/// A program that is in place on the other machine.
struct Installed {
    path: String,
    /// This is the PATH of a login there.
    search_path: String,
    /// This is the advice for whole isolation, and whether it has a command.
    remedy: Option<(String, bool)>,
}

pub async fn run(address: Address, from: Option<String>, is_confirmed: bool) -> Result<()> {
    ensure!(
        is_confirmed || is_at_terminal(),
        Failure::usage("Without a terminal to ask at, install needs --yes.")
    );
    let given = from.as_deref().map(Source::given).transpose()?;
    let mut shell = Shell::open(&address).await?;
    let installed = install(&mut shell, address.host(), given, is_confirmed).await;
    shell.close().await;
    let Installed { path, search_path, remedy } = installed?;
    let Some((advice, has_command)) = remedy else { return Ok(()) };
    print::text(&format!("Workspaces there are not wholly isolated. {advice}"))?;
    // `--yes` is for the install alone.
    if has_command && is_at_terminal() && confirm(&format!("Run that on {} now?", address.host()))?
    {
        // The same PATH gives the same advice, so what runs is what was shown.
        let command = format!(
            "env {} {} {REMEDY_ROLE} --run",
            quoted(&format!("PATH={search_path}"))?,
            quoted(&path)?
        );
        let has_worked = over_ssh::run(&address, &command, true).await?.success();
        ensure!(has_worked, "That has failed. Janus is installed all the same.");
    }
    Ok(())
}

async fn install(
    shell: &mut Shell,
    host: &str,
    given: Option<Source>,
    is_confirmed: bool,
) -> Result<Installed> {
    let system = shell.ask("uname -sm").await?.unwrap_or_default();
    let old = shell.ask("janus --version 2>/dev/null").await?;
    let folder = choose_folder(shell).await?;
    let sources = match given {
        Some(source) => vec![source],
        None => {
            let has_cargo = shell.ask("command -v cargo").await?.is_some();
            let same = is_like_this_system(&system).then_some(Source::ThisProgram);
            same.into_iter().chain(Source::own_checkout().filter(|_| has_cargo)).collect()
        }
    };
    let path = format!("{folder}/janus");
    for source in sources {
        let replacing = old.as_ref().map(|old| format!(", in place of {old}")).unwrap_or_default();
        let plan = format!("{} as {path} on {host}{replacing}", source.describe());
        match is_confirmed {
            true => print::text(&format!("Installing {plan}."))?,
            false => ensure!(
                confirm(&print::plain_lines(&format!("Install {plan}?")))?,
                "Nothing was installed."
            ),
        }
        let delivered = deliver(shell, &source, &folder).await.context("Nothing was changed")?;
        let Some(version) = delivered else {
            print::text(&format!("That does not run on {host}."))?;
            continue;
        };
        print::text(&format!("Installed {version} on {host}."))?;
        if old.is_some_and(|old| !speaks_this_protocol(&old)) {
            print::text("If tabs run there, `janus restart --upgrade` moves them to it.")?;
        }
        let said = shell.ask(&format!("{} {REMEDY_ROLE}", quoted(&path)?)).await?;
        let search_path = shell.ask("printenv PATH").await?.unwrap_or_default();
        return Ok(Installed {
            path,
            search_path,
            remedy: said.and_then(|json| serde_json::from_str(&json).ok()),
        });
    }
    bail!(
        "Nothing was changed. {host} is {system}, and needs another build: pass --from with a release archive for it, \
         or install Rust there and pass --from with a checkout of Janus."
    )
}

/// The new program must be the one that a launch finds, so it replaces the one that is found now.
async fn choose_folder(shell: &mut Shell) -> Result<String> {
    let choice = format!(
        r#"if old=$(command -v janus); then old=$(dirname "$old"); if test -w "$old"; then echo "$old"; else echo "$HOME/{}"; fi; else echo "$HOME/.local/bin"; fi"#,
        login::PREFERRED_FOLDER
    );
    shell.ask(&choice).await?.context("Cannot choose a folder there.")
}

/// Puts the program in place and returns its version, unless it does not run there.
async fn deliver(shell: &mut Shell, source: &Source, folder: &str) -> Result<Option<String>> {
    let scratch = shell.scratch_in(folder).await?;
    source.deliver(shell, &scratch).await?;
    let new = format!("{scratch}/janus");
    let Some(version) = shell.ask(&format!("chmod 755 {new} && {new} --version")).await? else {
        shell.ask(&format!("rm -rf {scratch}")).await?;
        return Ok(None);
    };
    ensure!(
        speaks_this_protocol(&version),
        "that is {version}, and this janus speaks protocol {VERSION}. Use the same version on both."
    );
    let replace =
        format!("{{ sync {new} 2>/dev/null || sync; }} && mv -f {new} {}/janus", quoted(folder)?);
    shell.ask(&replace).await?.with_context(|| format!("cannot replace {folder}/janus."))?;
    Ok(Some(version))
}

fn speaks_this_protocol(version: &str) -> bool {
    version.ends_with(&format!("(protocol {VERSION})"))
}

/// `system` is what `uname -sm` prints.
fn is_like_this_system(system: &str) -> bool {
    let named = system.to_lowercase().replace("darwin", "macos").replace("arm64", "aarch64");
    named == format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)
}

/// The far side: says what isolation needs there, or runs that.
pub async fn serve_remedy(runs: bool) -> Result<()> {
    let Some(remedy) = janus_host::doctor::remedy(&Home::locate()?) else { return Ok(()) };
    if !runs {
        return print::text(&serde_json::to_string(&(
            remedy.to_string(),
            remedy.command.is_some(),
        ))?);
    }
    let Remedy { command, text } = remedy;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &command.context(text)?]);
    ensure!(shell.status().await?.success(), "The command has failed.");
    Ok(())
}
