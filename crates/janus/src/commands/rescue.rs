//! `rescue`. No link is open to a closed tab's machine, so git goes there by ssh, from this terminal.

use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use janus_command::text::{age, table};
use janus_git::Git;
use janus_protocol::client::{ClosedTab, Reply, Request, Saved};
use janus_sys::Confinement;

use super::{confirm, is_at_terminal};
use crate::{hub, print};

const PREFIX: &str = "refs/janus/rescue/";

async fn all() -> Result<Vec<(Saved, ClosedTab)>> {
    let Reply::ClosedTabs { tabs } = hub::ask(Request::ListRescues).await? else {
        bail!("The hub listed no tabs.")
    };
    Ok(tabs.into_iter().filter_map(|tab| Some((tab.saved.clone()?, tab))).collect())
}

/// By its name, or by the label of its first or last tab if only one has that.
async fn find(wanted: &str) -> Result<(Saved, ClosedTab)> {
    let mut found = all().await?;
    found.retain(|(saved, tab)| {
        saved.name == wanted
            || tab.label == wanted
            || saved.name.rsplit_once('-').is_some_and(|(stem, _)| stem == wanted)
    });
    let names: Vec<_> = found.iter().map(|(saved, _)| saved.name.as_str()).collect();
    ensure!(names.len() < 2, "{wanted} fits several. Say which: {}.", names.join(", "));
    found
        .pop()
        .with_context(|| format!("No rescue is called {wanted:?}. `janus rescue list` shows them."))
}

pub async fn list(as_json: bool) -> Result<()> {
    let all = all().await?;
    if as_json {
        return print::reply(
            Reply::ClosedTabs { tabs: all.into_iter().map(|(_, tab)| tab).collect() },
            true,
        );
    }
    let rows = all.into_iter().map(|(saved, tab)| {
        (vec![saved.name, format!("{} ago", age(tab.closed)), saved.repository], vec![])
    });
    print::text(&table(&["RESCUE", "CLOSED", "SAVED IN"], rows.collect()))
}

/// Unlike Janus's other git, it keeps the terminal, for ssh's questions.
fn git_at_terminal(folder: &str, args: &[&str]) -> Result<String> {
    let mut git = std::process::Command::new("git");
    let output = git
        .args(["-C", folder])
        .args(args)
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .context("Cannot run git")?;
    ensure!(output.status.success(), "git {} failed. The rescue is still listed.", args[0]);
    Ok(String::from_utf8(output.stdout)?)
}

pub async fn fetch(wanted: &str) -> Result<()> {
    let (Saved { name, repository, project, .. }, tab) = find(wanted).await?;
    // Another prefix, since the project may be the very repository that `drop` empties.
    let (saved, prefix) = (format!("{PREFIX}{name}/"), format!("refs/janus/kept/{name}/"));
    let refspec = format!("{saved}*:{prefix}*");
    git_at_terminal(
        &project,
        &[
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--",
            &repository,
            &refspec,
        ],
    )?;
    let git = Git::new(project.as_ref(), &janus_sys::own_environment(), Confinement::Account);
    let listing = git
        .text(&["for-each-ref", "--sort=-committerdate", "--format=%(refname)", &prefix])
        .await?;
    let kinds = ["work", "heads/", ""].map(|kind| format!("{prefix}{kind}"));
    let main = kinds.iter().find_map(|kind| listing.lines().find(|line| line.starts_with(kind)));
    let main = main.with_context(|| {
        format!("{repository} has nothing under {saved}. `janus rescue drop {name}` forgets it.")
    })?;
    let commit = git.text(&["rev-parse", &format!("{main}^{{commit}}")]).await?;
    print::text(&git.land(&tab.label, &name, &commit).await?)?;
    print::text(
        &listing
            .lines()
            .filter(|line| *line != main)
            .map(|line| format!("Also here: {line}\n"))
            .collect::<String>(),
    )
}

pub async fn drop(wanted: &str) -> Result<()> {
    let (Saved { name, repository, .. }, _) = find(wanted).await?;
    ensure!(
        !is_at_terminal()
            || confirm(&format!("Delete the rescued work {name} from {repository}?"))?,
        "Nothing was deleted."
    );
    // A push needs a repository to come from, and the project may be gone or have hooks.
    let scratch = tempfile::tempdir()?;
    let scratch = &scratch.path().display().to_string();
    git_at_terminal(scratch, &["init", "--quiet", "--bare", "--template="])?;
    let prefix = format!("{PREFIX}{name}/");
    let listing = git_at_terminal(
        scratch,
        &["ls-remote", "--refs", "--", &repository, &format!("{prefix}*")],
    )?;
    let refs = listing
        .lines()
        .filter_map(|line| Some(line.split_once('\t')?.1))
        .filter(|each| each.starts_with(&prefix));
    let refs: Vec<_> = refs.collect();
    if !refs.is_empty() {
        git_at_terminal(
            scratch,
            &[&["push", "--quiet", "--no-verify", "--delete", "--", &repository], &refs[..]]
                .concat(),
        )?;
    }
    hub::ask(Request::UpdateRescue { name: name.clone(), contents: None }).await?;
    print::text(&format!("Dropped {name}."))
}

pub async fn retry(wanted: &str) -> Result<()> {
    let (Saved { name, .. }, _) = find(wanted).await?;
    bail!("{name} has no kept workspace, so there is nothing to try again.")
}

/// Runs on the machine that holds a rescue, for a `rescue` command on another.
pub async fn serve() -> Result<()> {
    bail!("This Janus cannot manage rescues for another machine.")
}
