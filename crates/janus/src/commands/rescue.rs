//! `rescue`. No link is open to a closed tab's machine, so this terminal goes there by ssh.

use std::cmp::Reverse;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use janus_command::text::{age, table};
use janus_git::{Git, Work};
use janus_home::Home;
use janus_host::rescues::{self, Action, Task};
use janus_protocol::client::{ClosedTab, ClosedTabs, ListRescues, Request, Saved};
use janus_protocol::link::Rescue;
use janus_protocol::{Address, Reporter, plain_line};
use janus_sys::{Confinement, locked};
use tokio::process::Command;

use super::over_ssh::Role;
use super::{confirm, is_at_terminal};
use crate::{hub, print};

const ROLE: Role = Role { name: "remote-rescue", mark: "JANUS_RESCUE:" };
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// Where a rescue is.
struct Place {
    name: String,
    address: Option<Address>,
    /// The path of the repository on that machine.
    source: String,
}

impl Place {
    fn of(saved: &Saved, tab: &ClosedTab) -> Self {
        let machine = tab.address.as_ref().map(|address| format!("{}:", address.destination()));
        let source = saved.repository.strip_prefix(&machine.unwrap_or_default());
        Self {
            name: saved.name.clone(),
            address: tab.address.clone(),
            source: source.unwrap_or(&saved.repository).into(),
        }
    }

    /// Also finds a workspace that was kept here for another machine's hub.
    async fn find(wanted: &str) -> Result<Self> {
        match rescues::source_of_kept(&Home::locate()?, wanted) {
            Some(source) => Ok(Self { name: wanted.into(), address: None, source }),
            None => find(wanted).await.map(|(saved, tab)| Self::of(&saved, &tab)),
        }
    }

    fn machine(&self) -> Option<&str> {
        self.address.as_ref().map(Address::destination)
    }

    /// Returns what the rescue holds afterwards.
    async fn perform(&self, action: Action) -> Result<Rescue> {
        let task = Task { action, name: self.name.clone(), source: self.source.clone() };
        match &self.address {
            Some(address) => perform_over_ssh(address, &task).await,
            None => rescues::perform(Home::locate()?, task, progress_on_stderr()).await,
        }
    }

    async fn tell_hub(&self, contents: &Rescue) -> Result<()> {
        let contents = (!contents.is_empty()).then(|| contents.clone());
        hub::ask(Request::UpdateRescue { name: self.name.clone(), contents }).await?;
        Ok(())
    }
}

async fn all() -> Result<Vec<(Saved, ClosedTab)>> {
    let tabs = hub::query(ListRescues {}).await?.tabs;
    Ok(tabs.into_iter().filter_map(|tab| Some((tab.saved.clone()?, tab))).collect())
}

/// Finds a rescue by its name, or by the label of its first or last tab if only one has that.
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
    let mut all = all().await?;
    for (saved, tab) in &mut all {
        // A listing never signs in, so only a rescue on this machine is measured now.
        if tab.address.is_none() && saved.contents.as_ref().and_then(Rescue::total_bytes).is_none()
        {
            let place = Place::of(saved, tab);
            let found = place.perform(Action::Inspect).await.ok();
            if let Some(contents) = found.filter(|contents| !contents.is_empty()) {
                // A hub on a full disk cannot note this, and the listing is needed most then.
                let _ = place.tell_hub(&contents).await;
                saved.contents = Some(contents);
            }
        }
    }
    if as_json {
        let tabs = all.into_iter().map(|(saved, tab)| ClosedTab { saved: Some(saved), ..tab });
        return print::reply(ClosedTabs { tabs: tabs.collect() }.into(), true);
    }
    let rows = all.iter().map(|(saved, tab)| row(saved, tab)).collect();
    print::text(&table(&["RESCUE", "CLOSED", "SIZE", "HOLDS", "SAVED IN"], rows))
}

/// Returns the cells of a rescue's row, and the lines below it.
fn row(saved: &Saved, tab: &ClosedTab) -> (Vec<String>, Vec<String>) {
    let contents = saved.contents.clone().unwrap_or_default();
    let size = contents.total_bytes().map(|bytes| ByteSize(bytes).display().si().to_string());
    let machine = tab.address.as_ref().map(|address| format!("{}:", address.destination()));
    let at = |path: &str| plain_line(&format!("{}{path}", machine.as_deref().unwrap_or_default()));
    let mut parts = Vec::new();
    if !contents.refs.is_empty() {
        parts.push(("commits", saved.repository.clone()));
    }
    if let Some(folder) = &contents.ignored_files {
        parts.push(("files", at(folder)));
    }
    if let Some(kept) = &contents.kept {
        parts.push(("workspace", at(&kept.path)));
    }
    if parts.is_empty() {
        parts.push(("?", saved.repository.clone()));
    }
    let mut notes: Vec<_> =
        parts[1..].iter().map(|(kind, place)| format!("{kind}: {place}")).collect();
    if let Some(kept) = &contents.kept {
        notes.push(format!(
            "It was kept because {}.",
            plain_line(kept.reason.trim_end_matches('.'))
        ));
        notes.push(format!("To try again: janus rescue retry {}", saved.name));
    }
    let cells = vec![
        saved.name.clone(),
        format!("{} ago", age(tab.closed)),
        size.unwrap_or("?".into()),
        parts.iter().map(|(kind, _)| *kind).collect::<Vec<_>>().join(", "),
        parts[0].1.clone(),
    ];
    (cells, notes)
}

pub async fn fetch(wanted: &str) -> Result<()> {
    let (saved, tab) = find(wanted).await?;
    let place = Place::of(&saved, &tab);
    let mut arrived = Vec::new();
    if saved.contents.as_ref().is_none_or(|contents| !contents.refs.is_empty()) {
        arrived = fetch_commits(&saved, &tab).await?;
    }
    let has_commits = !arrived.is_empty();
    let is_all_here = |contents: &Rescue| contents.refs.iter().all(|name| arrived.contains(name));
    // What the hub remembers is checked if it does not agree with what came.
    let contents = match saved.contents.clone().filter(is_all_here) {
        Some(contents) => contents,
        None => match place.perform(Action::Inspect).await {
            Ok(contents) if contents.is_empty() => contents,
            Ok(contents) => place.tell_hub(&contents).await.map(|()| contents)?,
            Err(error) if has_commits => {
                return print::text(&format!("It may hold files too. {error:#}"));
            }
            Err(error) => return Err(error),
        },
    };
    let Saved { name, repository, project, .. } = &saved;
    // Git passes over a ref that would make the project shallow, and still reports success.
    ensure!(
        is_all_here(&contents),
        "Some commits of {name} did not come. They are still in {repository}. If that is a shallow \
         clone, this project lacks the history before them: run `git fetch origin` in {project}, \
         then try again."
    );
    let rest = Rescue { refs: Vec::new(), ..contents };
    ensure!(
        has_commits || !rest.is_empty(),
        "{repository} has nothing under refs/janus/rescue/{name}/. `janus rescue drop {name}` \
         forgets it."
    );
    if !has_commits && rest.kept.is_some() {
        print::text(&format!("No branch was made: any commits of {name} are in its workspace."))?;
    } else if !has_commits {
        print::text(&format!("{name} holds no commits, so no branch was made."))?;
    }
    print::text(&rest.describe(place.machine()).join("\n"))
}

/// Brings the refs into the project and gives the main one a branch. Returns those that came, by
/// their names in the rescue.
async fn fetch_commits(saved: &Saved, tab: &ClosedTab) -> Result<Vec<String>> {
    let Saved { name, repository, project, .. } = saved;
    let project = match &tab.address {
        // The tab was launched from a linked worktree, which has been removed since.
        None if !Path::new(project).exists() => repository,
        _ => project,
    };
    // The prefix differs, since the project may be the very repository that `drop` empties.
    let prefix = format!("refs/janus/kept/{name}/");
    let git = Git::new(project.as_ref(), &janus_sys::own_environment(), Confinement::Account);
    git.clear_stale_locks(prefix.trim_end_matches('/')).await?;
    // Unlike Janus's other git, this one keeps the terminal, for ssh's questions and its own progress.
    let status = Command::new("git")
        .args(["-C", project])
        .args(git.sync_options())
        .args(["fetch", "--no-tags", "--no-prune", "--no-write-fetch-head"])
        .args([if std::io::stderr().is_terminal() { "--progress" } else { "--quiet" }, "--"])
        .args([repository, &format!("refs/janus/rescue/{name}/*:{prefix}*")])
        .status()
        .await
        .context("Cannot run git")?;
    ensure!(status.success(), "git fetch failed. The rescue is still listed.");
    git.sync_refs(&[prefix.trim_end_matches('/')]).await?;

    let listing = ["for-each-ref", "--sort=-committerdate", "--format=%(refname)", &prefix];
    let listing = git.text(&listing).await?;
    let names = listing.lines().filter_map(|line| line.strip_prefix(&prefix));
    let Some(main) = names.clone().min_by_key(|name| rank(name)) else { return Ok(Vec::new()) };
    let commit = git.text(&["rev-parse", &format!("{prefix}{main}^{{commit}}")]).await?;
    let work =
        Work { commit: &commit, is_of_edits: matches!(rank(main).1, Tip::Edits | Tip::LaterEdits) };
    match branch_holding(&git, &tab.label, work).await? {
        Some(branch) => print::text(&format!("The branch {branch} of {project} has it already."))?,
        // The tab's id lets this move the branch that an earlier `fetch` of the tab made.
        None => print::text(&git.land(&tab.label, &tab.id, work).await?)?,
    }
    for name in names.clone().filter(|name| *name != main) {
        print::text(&format!("Also here: {prefix}{name}"))?;
    }
    Ok(names.map(|each| format!("refs/janus/rescue/{name}/{each}")).collect())
}

/// The kinds of ref in one attempt at a rescue, with the one that best stands for the work first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tip {
    Edits,
    Branch,
    LaterEdits,
    Other,
}

/// The ref with the lowest rank gets the branch. The latest retry comes first, then the first attempt.
fn rank(name: &str) -> (Reverse<Option<u32>>, Tip) {
    let parts: Vec<_> = name.split('/').collect();
    match parts[..] {
        ["retry", attempt, "work"] => (Reverse(attempt.parse().ok()), Tip::Edits),
        ["retry", attempt, "heads", ..] => (Reverse(attempt.parse().ok()), Tip::Branch),
        ["work"] => (Reverse(None), Tip::Edits),
        ["heads", ..] => (Reverse(None), Tip::Branch),
        ["later", _, "work"] => (Reverse(None), Tip::LaterEdits),
        _ => (Reverse(None), Tip::Other),
    }
}

/// Returns a branch that has the commit, or else the same edits if Janus made it of edits. The
/// branches of other tabs do not count, since a fetch may move them.
async fn branch_holding(
    git: &Git,
    label: &str,
    Work { commit, is_of_edits }: Work<'_>,
) -> Result<Option<String>> {
    let own = format!("janus/{label}");
    let mut same = None;
    if is_of_edits {
        let tree = git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).await?;
        let own_commit = git.commit_of(&format!("refs/heads/{own}")).await?;
        let branches = ["--exclude=janus/*", "--branches"].into_iter().chain(own_commit.as_deref());
        let branches: Vec<_> = branches.collect();
        same = git.find_tree(&tree, &format!("{commit}^"), &branches).await;
    }
    let contains = format!("--contains={}", same.as_deref().unwrap_or(commit));
    let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", &contains, "refs/heads"];
    let branches = git.text(&listing).await?;
    let counts = |branch: &&str| *branch == own || !branch.starts_with("janus/");
    Ok(branches.lines().find(counts).map(String::from))
}

pub async fn retry(wanted: &str) -> Result<()> {
    let place = Place::find(wanted).await?;
    let contents = place.perform(Action::Retry).await?;
    print::text(&contents.describe(place.machine()).join("\n"))?;
    place.tell_hub(&contents).await?;
    ensure!(contents.kept.is_none(), "{} is still kept.", place.name);
    if contents.is_empty() {
        return print::text(&format!("{} held no work, and its workspace is gone.", place.name));
    }
    print::text(&format!("{} is rescued, and its workspace is gone.", place.name))
}

pub async fn drop(wanted: &str) -> Result<()> {
    let place = Place::find(wanted).await?;
    let Place { name, source, .. } = &place;
    let machine = place.machine().map(|machine| format!("{machine}:")).unwrap_or_default();
    let question = format!(
        "Delete the rescued work {name} from {machine}{source}, with its files and any workspace \
         that was kept?"
    );
    ensure!(!is_at_terminal() || confirm(&question)?, "Nothing was deleted.");
    let contents = place.perform(Action::Drop).await?;
    place.tell_hub(&contents).await.with_context(|| {
        format!("{name} is deleted, but still listed. Drop it again once this is mended")
    })?;
    print::text(&format!("Dropped {name}."))
}

async fn perform_over_ssh(address: &Address, task: &Task) -> Result<Rescue> {
    let host = address.host();
    let answer: Option<Result<Rescue, String>> = ROLE.ask(address, task).await?;
    let Some(answer) = answer else {
        bail!(
            "{host} did not answer, and the rescue is still listed. Check that `ssh {}` signs you \
             in, and that janus there is as new as here.",
            address.destination()
        );
    };
    answer.map_err(|problem| anyhow!("{host}: {}", plain_line(&problem)))
}

/// The far side: `janus remote-rescue`.
pub async fn serve() -> Result<()> {
    let task = serde_json::from_reader(std::io::stdin().lock())?;
    let answer = rescues::perform(Home::locate()?, task, progress_on_stderr()).await;
    let answer = answer.map_err(|error| format!("{error:#}"));
    ROLE.answer(&answer)
}

fn progress_on_stderr() -> Reporter {
    let last = Mutex::new(Instant::now());
    Reporter::new(move |progress| {
        let mut last = locked(&last);
        if last.elapsed() >= PROGRESS_INTERVAL {
            *last = Instant::now();
            janus_sys::log(progress);
        }
    })
}
