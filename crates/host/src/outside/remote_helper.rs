//! The remote helper that git runs in the isolation for its origin. `gitremote-helpers(7)` has the
//! commands that it reads.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use janus_git::Git;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Stdin, empty, stdin, stdout};

use super::inside::{begin, own_git, perform};
use super::wire::{OriginTask, PushOptions, RemoteRef, Task, Update};

struct Helper<'a> {
    folder: &'a Path,
    git: Git,
    number: usize,
    input: BufReader<Stdin>,
    /// These are the origin's refs as they were last listed.
    listed: HashMap<String, String>,
    /// Git has checked `--force-with-lease` for these refs against that listing.
    leased: Vec<String>,
    options: PushOptions,
}

pub async fn run(folder: &Path, number: usize) -> Result<()> {
    let git = own_git()?;
    let input = BufReader::new(stdin());
    let mut helper = Helper {
        folder,
        git,
        number,
        input,
        listed: HashMap::new(),
        leased: Vec::new(),
        options: PushOptions::default(),
    };
    while let Some(line) = helper.next_line().await? {
        let answer = match line.split_once(' ').unwrap_or((&line, "")) {
            ("capabilities", _) => {
                let config = helper.git.config().await?;
                let url = config.all("remote.origin.url").next().unwrap_or_default().into();
                format!(
                    "{}\nfetch\npush\noption\n\n",
                    helper.ask(OriginTask::Capability { url }).await?
                )
            }
            ("connect" | "stateless-connect", "git-upload-pack") => {
                match begin(folder, helper.at_origin(OriginTask::Connect)).await? {
                    Some(begun) => {
                        say("\n").await?;
                        return begun.finish(helper.input, stdout()).await;
                    }
                    None => "fallback\n".into(),
                }
            }
            ("connect" | "stateless-connect", _) => "fallback\n".into(),
            ("option", setting) => helper.set(setting).into(),
            ("list", purpose) => helper.list(purpose == "for-push").await? + "\n",
            ("fetch", first) => helper.fetch(first).await.map(|()| "\n".into())?,
            ("push", first) => helper.push(first).await? + "\n",
            _ => bail!("Janus does not know git's command {line:?}."),
        };
        say(&answer).await?;
    }
    Ok(())
}

async fn say(text: &str) -> Result<()> {
    let mut output = stdout();
    output.write_all(text.as_bytes()).await?;
    Ok(output.flush().await?)
}

impl Helper<'_> {
    /// An empty line ends a batch, or else the whole conversation.
    async fn next_line(&mut self) -> Result<Option<String>> {
        let mut line = String::new();
        self.input.read_line(&mut line).await?;
        Ok(Some(line.trim_end().to_owned()).filter(|line| !line.is_empty()))
    }

    /// Returns the arguments of each command in a batch.
    async fn batch(&mut self, first: &str) -> Result<Vec<String>> {
        let mut all = vec![first.to_owned()];
        while let Some(line) = self.next_line().await? {
            all.extend(line.split_once(' ').map(|(_, rest)| rest.into()));
        }
        Ok(all)
    }

    fn at_origin(&self, task: OriginTask) -> Task {
        Task::Origin { number: self.number, task }
    }

    async fn ask(&self, task: OriginTask) -> Result<String> {
        let mut output = Vec::new();
        perform(self.folder, self.at_origin(task), empty(), &mut output).await?;
        Ok(String::from_utf8(output)?)
    }

    fn set(&mut self, setting: &str) -> &'static str {
        match setting.split_once(' ').unwrap_or_default() {
            ("dry-run", value) => self.options.is_dry_run = value == "true",
            ("atomic", value) => self.options.is_atomic = value == "true",
            ("push-option", value) => match gix_quote::ansi_c::undo(value.into()) {
                Ok((plain, _)) => self.options.for_server.push(plain.to_string()),
                Err(_) => return "error the option cannot be read\n",
            },
            ("cas", lease) => {
                self.leased.extend(lease.trim_matches('"').split(':').next().map(String::from))
            }
            ("verbosity" | "progress" | "force-if-includes", _) => {}
            _ => return "unsupported\n",
        }
        "ok\n"
    }

    async fn list(&mut self, for_push: bool) -> Result<String> {
        let listing = self.ask(OriginTask::List { for_push }).await?;
        let refs = listing.lines().filter_map(|line| line.split_once(' '));
        self.listed = refs.map(|(object, name)| (name.into(), object.into())).collect();
        Ok(listing)
    }

    async fn fetch(&mut self, first: &str) -> Result<()> {
        let wanted = self.batch(first).await?;
        let refs = wanted.iter().filter_map(|line| line.split_once(' '));
        let refs =
            refs.map(|(object, name)| RemoteRef { object: object.into(), name: name.into() });
        let task =
            OriginTask::Fetch { refs: refs.collect(), known: self.git.newest_tips("refs").await? };
        self.git
            .store_pack("origin", async |input| {
                perform(self.folder, self.at_origin(task), empty(), input).await
            })
            .await
    }

    async fn push(&mut self, first: &str) -> Result<String> {
        let mut updates = Vec::new();
        for refspec in self.batch(first).await? {
            let (own, name) =
                refspec.trim_start_matches('+').rsplit_once(':').context("Git named no ref.")?;
            let new = match own {
                "" => None,
                own => Some(self.git.text(&["rev-parse", "--verify", own]).await?),
            };
            let is_forced =
                refspec.starts_with('+') || self.leased.iter().any(|leased| leased == name);
            updates.push(Update {
                name: name.into(),
                old: self.listed.get(name).cloned(),
                new,
                is_forced,
            });
        }
        self.options.addresses =
            self.git.config().await?.all("remote.origin.pushurl").map(Into::into).collect();
        let known: Vec<_> = self.ask(OriginTask::Tips).await?.lines().map(String::from).collect();
        let wanted: String =
            updates.iter().flat_map(|each| &each.new).map(|id| format!("{id}\n")).collect();
        let revisions = wanted + &self.git.exclusions(&known).await?;
        // What a partial clone lacks, the origin has.
        let packing = ["pack-objects", "--quiet", "--revs", "--stdout", "--missing=allow-any"];
        let (task, mut report) =
            (OriginTask::Push { updates, options: self.options.clone() }, Vec::new());
        let send = async |pack| perform(self.folder, self.at_origin(task), pack, &mut report).await;
        self.git.read_output(&packing, &revisions, send).await?;
        Ok(String::from_utf8(report)?)
    }
}
