//! Pushes for a workspace, as far as the project's `allow.push` lets it.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_protocol::PushRule;
use janus_sys::{files, locked};

use super::Shared;
use super::origin::{self, REMOTE, Stage};
use super::session::Session;
use super::wire::Update;

/// This file lists the refs that the workspace has created at the origin, one to a line.
const CREATED: &str = "created-refs";
/// These count as the default branch of an origin that names none.
const USUAL_DEFAULTS: [&str; 2] = ["refs/heads/main", "refs/heads/master"];

/// What a ref at the origin is to the workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    /// It is a branch that is not there yet, or that the workspace created.
    Own,
    /// The workspace started on this branch.
    Start,
    Default,
    Other,
    NoBranch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Adds,
    Rewrites,
    Deletes,
}

/// Returns why the change is not allowed, if it is not.
fn objection(rule: PushRule, standing: Standing, change: Change) -> Option<&'static str> {
    match (rule, standing, change) {
        (PushRule::All, ..) => None,
        (PushRule::None, ..) => Some("this project's workspaces may not push"),
        (_, Standing::Own, _) | (_, Standing::Start, Change::Adds) => None,
        (_, Standing::NoBranch, _) => Some("this workspace may push only branches"),
        (_, _, Change::Deletes) => Some("this workspace may delete only a branch that it created"),
        (_, Standing::Start, _) => {
            Some("this workspace may add to this branch, but not rewrite it")
        }
        (_, Standing::Default, _) => Some("this is the default branch, so push to a new one"),
        (_, Standing::Other, _) => {
            Some("this workspace did not create this branch, so push to a new one")
        }
    }
}

/// Returns a line for each update, as a remote helper reports it.
pub async fn push(
    shared: &Shared,
    session: &Session,
    updates: &[Update],
    is_dry_run: bool,
) -> Result<String> {
    let is_sound = |update: &Update| {
        is_ref_name(&update.name)
            && update.old.iter().chain(&update.new).all(|id| janus_git::is_object_id(id))
    };
    ensure!(updates.iter().all(is_sound), "that is no update of a ref");
    let stage = Stage::new(shared).await?;
    let mut indexing = stage.git.start(&["index-pack", "--stdin"], Stdio::null())?;
    session.receive(indexing.stdin.take().context("no pipe")?, u64::MAX).await?;
    let indexed = indexing.wait_with_output().await?;
    ensure!(indexed.status.success(), "{}", String::from_utf8_lossy(&indexed.stderr));

    let rule = shared.facts.janus.settings()?.project(&shared.facts.project).allow.push;
    let (mut report, mut allowed) = (String::new(), Vec::new());
    for update in updates {
        let change = change_of(&stage.git, update).await;
        let refusal = match objection(rule, standing(shared, update).await?, change) {
            Some(reason) => {
                let wider = if rule == PushRule::None { "own" } else { "all" };
                let label = &shared.facts.label;
                format!(
                    "Janus: {reason}. A person can allow it with: janus grant {label} push {wider}"
                )
            }
            None if change == Change::Rewrites && !update.is_forced => "fetch first".into(),
            None => {
                allowed.push(update);
                continue;
            }
        };
        report += &format!("error {} {refusal}\n", update.name);
    }
    if !allowed.is_empty() {
        report += &send(shared, session, &stage.git, &allowed, is_dry_run).await?;
    }
    Ok(report)
}

/// Such a name can be nothing but itself in a refspec.
fn is_ref_name(name: &str) -> bool {
    name.starts_with("refs/")
        && !name.contains(|each: char| each.is_control() || " :*^~?[\\".contains(each))
}

async fn change_of(git: &Git, update: &Update) -> Change {
    match (&update.old, &update.new) {
        (_, None) => Change::Deletes,
        (None, _) => Change::Adds,
        (Some(old), Some(new)) => match git.is_ancestor(old, new).await {
            Ok(true) => Change::Adds,
            _ => Change::Rewrites,
        },
    }
}

async fn standing(shared: &Shared, update: &Update) -> Result<Standing> {
    let Some(branch) = update.name.strip_prefix("refs/heads/") else {
        return Ok(Standing::NoBranch);
    };
    if update.old.is_none() && update.new.is_some() {
        return Ok(Standing::Own);
    }
    if locked(&shared.default_branch).is_none() {
        origin::list(shared, true).await?;
    }
    let is_default = match locked(&shared.default_branch).clone().flatten() {
        Some(default) => default == update.name,
        None => USUAL_DEFAULTS.contains(&update.name.as_str()),
    };
    Ok(match shared.facts.branch.as_deref() {
        _ if is_default => Standing::Default,
        _ if created(shared).contains(&update.name) => Standing::Own,
        Some(start) if start == branch => Standing::Start,
        _ => Standing::Other,
    })
}

fn created(shared: &Shared) -> Vec<String> {
    let list = std::fs::read_to_string(shared.facts.folder.join(CREATED)).unwrap_or_default();
    list.lines().map(String::from).collect()
}

/// A branch that the workspace has deleted is no longer its own, since anybody may use the name next.
fn note_change(shared: &Shared, name: &str, exists: bool) -> Result<()> {
    let mut names = created(shared);
    names.retain(|other| other != name);
    names.extend(exists.then(|| name.into()));
    Ok(files::replace(&shared.facts.folder.join(CREATED), (names.join("\n") + "\n").as_bytes())?)
}

/// Each update holds only if the origin is still as the workspace said, so it cannot lie about that.
async fn send(
    shared: &Shared,
    session: &Session,
    git: &Git,
    updates: &[&Update],
    is_dry_run: bool,
) -> Result<String> {
    let or_nothing = |id: &Option<String>| id.clone().unwrap_or_default();
    let leases = updates
        .iter()
        .map(|each| format!("--force-with-lease={}:{}", each.name, or_nothing(&each.old)));
    let refspecs = updates.iter().map(|each| format!("{}:{}", or_nothing(&each.new), each.name));
    let owned: Vec<_> = leases.chain([REMOTE.into()]).chain(refspecs).collect();
    let mut words = vec![
        "push",
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        "--no-force-if-includes",
    ];
    words.extend(
        is_dry_run.then_some("--dry-run").into_iter().chain(owned.iter().map(String::as_str)),
    );
    let output = git.start(&words, Stdio::piped())?.wait_with_output().await?;
    // The server's words often have the link that opens a pull request.
    let said = String::from_utf8_lossy(&output.stderr);
    let said: String = said
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("error: failed to push"))
        .collect();
    session.complain(said.as_bytes()).await?;

    let (results, mut report) = (String::from_utf8_lossy(&output.stdout), String::new());
    for Update { name, .. } in updates {
        let fields = results.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let mut own =
            fields.filter(|fields| fields.len() == 3 && fields[1].ends_with(&format!(":{name}")));
        report += &match own.next().as_deref() {
            None => format!("error {name} the origin was not reached\n"),
            Some(["!", _, summary]) => {
                let reason = summary
                    .split_once('(')
                    .map_or(*summary, |(_, rest)| rest.trim_end_matches(')'));
                format!("error {name} {reason}\n")
            }
            Some(fields) => {
                if ["*", "-"].contains(&fields[0]) && !is_dry_run {
                    note_change(shared, name, fields[0] == "*")?;
                }
                format!("ok {name}\n")
            }
        };
    }
    Ok(report)
}

#[test]
fn by_default_nothing_that_was_there_is_rewritten_or_deleted() {
    use {Change::*, Standing::*};
    for standing in [Own, Start, Default, Other, NoBranch] {
        for change in [Adds, Rewrites, Deletes] {
            let is_allowed = |rule| objection(rule, standing, change).is_none();
            assert_eq!(
                is_allowed(PushRule::Own),
                standing == Own || (standing, change) == (Start, Adds)
            );
            assert!(is_allowed(PushRule::All) && !is_allowed(PushRule::None));
        }
    }
}
