//! Runs the programs by which a call leaves this machine.
//!
//! HTTP goes through curl, as other things go through ssh and git: it has the machine's own
//! certificates and proxy, and the hub needs no TLS of its own.

use std::io::Write;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_protocol::{Environment, plain_line};
use janus_sys::Confinement;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use url::Url;

const TIME_LIMIT: Duration = Duration::from_secs(20);
const LAST_WORDS: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: u64 = 1 << 10;

/// Returns the status of the answer.
pub async fn post(
    url: &Url,
    headers: &[String],
    body: &[u8],
    environment: &Environment,
) -> Result<u16> {
    let mut content = tempfile::NamedTempFile::new()?;
    content.write_all(body)?;
    let answer = tempfile::NamedTempFile::new()?;
    // The address is a password, and other users can read a program's arguments.
    let mut options = vec![
        ("url", url.to_string()),
        ("data-binary", format!("@{}", content.path().display())),
        ("output", answer.path().display().to_string()),
        ("write-out", "%{http_code}".into()),
    ];
    options.extend(headers.iter().map(|header| ("header", header.clone())));
    let quoted = |text: &str| plain_line(text).replace('\\', "\\\\").replace('"', "\\\"");
    let lines = options.iter().map(|(name, value)| format!("{name} = \"{}\"\n", quoted(value)));
    let arguments = ["--disable", "--silent", "--show-error", "--globoff", "--config", "-"];
    let input = lines.collect::<String>();
    let status = run("curl", &arguments.map(String::from), input.as_bytes(), environment).await?;
    status.trim().parse().context("curl gave no status")
}

/// Returns the beginning of what the program printed.
pub async fn run(
    program: &str,
    arguments: &[String],
    input: &[u8],
    environment: &Environment,
) -> Result<String> {
    let home = std::env::home_dir().unwrap_or_default();
    let path =
        if program.starts_with('~') { janus_home::in_home(&home, program) } else { program.into() };
    let mut command = janus_sys::command(path, environment, &home, &Confinement::Account)?;
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.kill_on_drop(true).spawn().with_context(|| format!("cannot run {program}"))?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        // A program need not read its input.
        let _ = stdin?.write_all(input).await;
        Some(())
    };
    let talking = async { tokio::join!(feed, beginning_of(stdout), beginning_of(stderr)) };
    let running = async {
        let mut talking = pin!(talking);
        tokio::select! {
            said = &mut talking => (said, child.wait().await),
            // What it has left running in the background may keep the pipes open.
            status = child.wait() => (timeout(LAST_WORDS, talking).await.unwrap_or_default(), status),
        }
    };
    let ((_, output, errors), status) = timeout(TIME_LIMIT, running)
        .await
        .ok()
        .with_context(|| format!("{program} did not finish in {} s", TIME_LIMIT.as_secs()))?;
    let status = status?;
    let complaint = plain_line(errors.trim().trim_end_matches('.'));
    ensure!(status.success(), "{}", format!("{program} failed ({status}) {complaint}").trim_end());
    Ok(output)
}

async fn beginning_of(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        let _ = (&mut pipe).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await;
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&bytes).into()
}
