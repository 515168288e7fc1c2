//! Signs a workspace's commits and tags with the user's key, which stays outside.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use janus_git::Config;
use tokio::io::AsyncWriteExt;

use super::Shared;
use super::session::{Session, start_piped};

/// This is the script in Janus's folder that git runs in place of gpg or ssh-keygen.
pub const SIGNER: &str = "sign";
const MAX_OBJECT_BYTES: u64 = 16 << 20;
const CARRIED_OVER: [&str; 5] = [
    "commit.gpgsign",
    "tag.gpgsign",
    "tag.forcesignannotated",
    "gpg.format",
    "gpg.ssh.allowedsignersfile",
];

/// Returns the settings by which git in the isolation signs as the user's does, if that signs.
pub fn settings_for_signing(config: &Config, folder: &Path) -> Vec<(String, String)> {
    let signs =
        CARRIED_OVER.iter().any(|key| config.is_on(key)) || config.get("user.signingkey").is_some();
    if !signs {
        return Vec::new();
    }
    let own = CARRIED_OVER.iter().filter_map(|&key| Some((key.into(), config.get(key)?.into())));
    let signer = folder.join(SIGNER).display().to_string();
    let programs =
        ["openpgp", "x509", "ssh"].map(|format| (format!("gpg.{format}.program"), signer.clone()));
    // Git insists on a key's path, and only hands it to the program.
    own.chain(programs).chain([("user.signingkey".into(), signer)]).collect()
}

pub async fn sign(shared: &Shared, session: &Session) -> Result<bool> {
    let mut object = Vec::new();
    session.receive(&mut object, MAX_OBJECT_BYTES).await?;
    ensure!(is_commit_or_tag(&object), "only commits and tags are signed");
    let git = shared.git_in(&shared.facts.source);
    let config = git.config().await?;
    ensure!(
        !settings_for_signing(&config, &shared.facts.folder).is_empty(),
        "your own git does not sign"
    );
    let format = config.get("gpg.format").unwrap_or("openpgp").to_lowercase();
    let program = config.get(&format!("gpg.{format}.program"));
    let key = config.get("user.signingkey").map(String::from);
    let public_key = tempfile::NamedTempFile::new_in(&shared.facts.folder)?;
    let mut command;
    if format == "ssh" {
        command = shared.command(program.unwrap_or("ssh-keygen"))?;
        command.args(["-Y", "sign", "-n", "git", "-f"]);
        let key = match key {
            Some(key) => key,
            None => default_ssh_key(shared, &config).await?,
        };
        match key.strip_prefix("key::").or(key.starts_with("ssh-").then_some(&key)) {
            Some(literal) => {
                std::fs::write(&public_key, literal)?;
                command.arg(public_key.path());
            }
            None => drop(command.arg(git.text(&["config", "--path", "user.signingkey"]).await?)),
        }
        return sign_file(command, &object, shared, session).await;
    }
    let usual = if format == "x509" { "gpgsm" } else { config.get("gpg.program").unwrap_or("gpg") };
    // With no key named, git takes the one that belongs to the user's address.
    let key = key
        .or(config.get("user.email").map(Into::into))
        .context("no key is named in user.signingkey")?;
    command = shared.command(program.unwrap_or(usual))?;
    let mut child = start_piped(command.args(["--status-fd=2", "-bsau", &key]))?;
    let mut input = child.stdin.take().context("no pipe")?;
    let write = async move { input.write_all(&object).await };
    tokio::join!(write, session.pass_output(child)).1
}

/// Other programs than ssh-keygen take only this form, in which the signature appears beside the file.
async fn sign_file(
    mut command: tokio::process::Command,
    object: &[u8],
    shared: &Shared,
    session: &Session,
) -> Result<bool> {
    let folder = tempfile::tempdir_in(&shared.facts.folder)?;
    let file = folder.path().join("object");
    std::fs::write(&file, object)?;
    let output = start_piped(command.arg(&file))?.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    session.print(&std::fs::read_to_string(file.with_added_extension("sig"))?).await?;
    Ok(true)
}

async fn default_ssh_key(shared: &Shared, config: &Config) -> Result<String> {
    let script =
        config.get("gpg.ssh.defaultkeycommand").context("no key is named in user.signingkey")?;
    let output = shared.start_script(script)?.wait_with_output().await?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().into())
}

/// The user's key may also sign mail or packages, and a workspace must not be able to.
fn is_commit_or_tag(object: &[u8]) -> bool {
    let first =
        object.split(|&byte| byte == b'\n').next().and_then(|line| str::from_utf8(line).ok());
    let first = first.and_then(|line| line.split_once(' '));
    first.is_some_and(|(field, id)| {
        ["tree", "object"].contains(&field) && janus_git::is_object_id(id)
    })
}
