//! Pushes for a workspace, as far as the project's `allow.push` lets it.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_git::{Git, url};
use janus_protocol::PushRule;
use janus_sys::locked;

use super::created::Created;
use super::origin::{REMOTE, Stage, Visit};
use super::wire::{PushOptions, Update};

/// These count as the default branch of an origin that names none.
const USUAL_DEFAULTS: [&str; 2] = ["refs/heads/main", "refs/heads/master"];
/// By default a push may give the server only these options. Others can merge, or turn off a check.
const HARMLESS_OPTIONS: &str = "ci.skip topic title description merge_request.create \
    merge_request.target merge_request.title merge_request.description merge_request.draft \
    merge_request.label merge_request.assign merge_request.milestone merge_request.squash \
    merge_request.remove_source_branch";

/// What a ref at the origin is to the workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    /// It is a branch that is not there yet, or that the workspace created.
    Own,
    /// The workspace started on this branch, or created it and somebody else has changed it since.
    Shared,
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
        (_, Standing::Own, _) | (_, Standing::Shared, Change::Adds) => None,
        (_, Standing::NoBranch, _) => Some("this workspace may push only branches"),
        (_, _, Change::Deletes) => Some("this workspace may delete only a branch that it created"),
        (_, Standing::Shared, _) => {
            Some("this workspace may add to this branch, but not rewrite it")
        }
        (_, Standing::Default, _) => Some("this is the default branch, so push to a new one"),
        (_, Standing::Other, _) => {
            Some("this workspace did not create this branch, so push to a new one")
        }
    }
}

/// Returns a line for each update, as a remote helper reports it.
pub async fn push(visit: &Visit<'_>, updates: &[Update], options: &PushOptions) -> Result<String> {
    let Visit { shared, session, .. } = visit;
    let is_sound = |update: &Update| {
        is_ref_name(&update.name)
            && update.old.iter().chain(&update.new).all(|id| janus_git::is_object_id(id))
    };
    ensure!(updates.iter().all(is_sound), "that is no update of a ref");
    check_addresses(visit, &options.addresses).await?;
    let stage = Stage::new(visit).await?;
    let mut indexing = stage.git.start(&["index-pack", "--stdin"], Stdio::null())?;
    session.receive(indexing.stdin.take().context("no pipe")?, u64::MAX).await?;
    let indexed = indexing.wait_with_output().await?;
    ensure!(indexed.status.success(), "{}", String::from_utf8_lossy(&indexed.stderr));

    let rule = shared.push_rule()?;
    let risky =
        options.for_server.iter().find(|option| rule != PushRule::All && !is_harmless(option));
    let risky = risky.map(|option| format!("this workspace may not give the option {option:?}"));
    let (mut report, mut allowed) = (String::new(), Vec::new());
    for update in updates {
        let change = change_of(&stage.git, update).await;
        // A push that is not forced means to add, and is only behind.
        let is_behind = change == Change::Rewrites && !update.is_forced;
        let change = if is_behind { Change::Adds } else { change };
        let refusal = match objection(rule, standing(visit, update).await?, change)
            .or(risky.as_deref())
        {
            Some(reason) => {
                let wider = if rule == PushRule::None { "own" } else { "all" };
                let label = &shared.facts.label;
                format!(
                    "Janus: {reason}. A person can allow it with: janus grant {label} push {wider}"
                )
            }
            None if is_behind => "fetch first".into(),
            None => {
                allowed.push(update);
                continue;
            }
        };
        report += &format!("error {} {refusal}\n", update.name);
    }
    if options.is_atomic && !report.is_empty() {
        report
            .extend(allowed.iter().map(|each| format!("error {} atomic push failed\n", each.name)));
    } else if !allowed.is_empty() {
        report += &send(visit, &stage.git, &allowed, options).await?;
    }
    Ok(report)
}

/// The push goes where the source's would, so a clone that means another place must be told.
async fn check_addresses(visit: &Visit<'_>, own: &[String]) -> Result<()> {
    let (config, source) = (visit.git().config().await?, &visit.origin.source);
    let expected: Vec<_> =
        config.all("remote.origin.pushurl").map(|address| url::portable(address, source)).collect();
    let place = if expected.is_empty() { visit.origin.url.clone() } else { expected.join(" and ") };
    ensure!(
        own == expected || own == [place.as_str()],
        "a push to origin from this isolated workspace can only go to {place}. Put that address \
         back with git remote set-url --push, and add the other as a remote of its own"
    );
    Ok(())
}

fn is_harmless(option: &str) -> bool {
    HARMLESS_OPTIONS.split_whitespace().any(|name| option.split('=').next() == Some(name))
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

async fn standing(visit: &Visit<'_>, update: &Update) -> Result<Standing> {
    let Some(branch) = update.name.strip_prefix("refs/heads/") else {
        return Ok(Standing::NoBranch);
    };
    if update.old.is_none() && update.new.is_some() {
        return Ok(Standing::Own);
    }
    if locked(&visit.origin.default_branch).is_none() {
        visit.list(true).await?;
    }
    let is_default = match locked(&visit.origin.default_branch).clone().flatten() {
        Some(default) => default == update.name,
        None => USUAL_DEFAULTS.contains(&update.name.as_str()),
    };
    Ok(match Created::at(visit).last_pushed(&update.name) {
        _ if is_default => Standing::Default,
        Some(last) if Some(&last) == update.old.as_ref() => Standing::Own,
        Some(_) => Standing::Shared,
        None if visit.origin.branch.as_deref() == Some(branch) => Standing::Shared,
        None => Standing::Other,
    })
}

/// Each update holds only if the origin is still as the workspace said, so it cannot lie about that.
async fn send(
    visit: &Visit<'_>,
    git: &Git,
    updates: &[&Update],
    options: &PushOptions,
) -> Result<String> {
    let or_nothing = |id: &Option<String>| id.clone().unwrap_or_default();
    let leases = updates
        .iter()
        .map(|each| format!("--force-with-lease={}:{}", each.name, or_nothing(&each.old)));
    let refspecs = updates.iter().map(|each| format!("{}:{}", or_nothing(&each.new), each.name));
    let for_server = options.for_server.iter().map(|option| format!("--push-option={option}"));
    let owned: Vec<_> = leases.chain(for_server).chain([REMOTE.into()]).chain(refspecs).collect();
    let mut words = vec![
        "push",
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        "--no-force-if-includes",
    ];
    words.extend(options.is_dry_run.then_some("--dry-run"));
    words.extend(options.is_atomic.then_some("--atomic"));
    words.extend(owned.iter().map(String::as_str));
    let output = git.start(&words, Stdio::piped())?.wait_with_output().await?;
    // The server's words often have the link that opens a pull request.
    let said = String::from_utf8_lossy(&output.stderr);
    let said: String = said
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("error: failed to push"))
        .collect();
    visit.session.complain(said.as_bytes()).await?;

    let (results, mut report) = (String::from_utf8_lossy(&output.stdout), String::new());
    for update @ Update { name, .. } in updates {
        let fields = results.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let own =
            fields.filter(|fields| fields.len() == 3 && fields[1].ends_with(&format!(":{name}")));
        // An origin with several addresses has a line for each, and a refusal by any one counts.
        report += &match own.min_by_key(|fields| (fields[0] != "!", fields[0] == "=")).as_deref() {
            None => format!("error {name} the origin was not reached\n"),
            Some(["!", _, summary]) => {
                let reason = summary
                    .split_once('(')
                    .map_or(*summary, |(_, rest)| rest.trim_end_matches(')'));
                format!("error {name} {reason}\n")
            }
            Some(fields) => {
                // A ref that was up to date has not been created, whatever the workspace said.
                if fields[0] != "=" && !options.is_dry_run {
                    Created::at(visit).note(update)?;
                }
                match output.status.success() || results.contains("\n!\t") {
                    true => format!("ok {name}\n"),
                    false => format!("error {name} an address of the origin was not reached\n"),
                }
            }
        };
    }
    Ok(report)
}

#[test]
fn by_default_nothing_that_was_there_is_rewritten_or_deleted() {
    use {Change::*, Standing::*};
    for standing in [Own, Shared, Default, Other, NoBranch] {
        for change in [Adds, Rewrites, Deletes] {
            let is_allowed = |rule| objection(rule, standing, change).is_none();
            assert_eq!(
                is_allowed(PushRule::Own),
                standing == Own || (standing, change) == (Shared, Adds)
            );
            assert!(is_allowed(PushRule::All) && !is_allowed(PushRule::None));
        }
    }
}
