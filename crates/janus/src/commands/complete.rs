//! What a shell offers on Tab. It starts no hub, so labels come only from one that runs.

use anyhow::Result;
use janus_command::Names;
use janus_protocol::client::Complete;

use crate::{hub, print};

pub async fn run(line: String) -> Result<()> {
    let lines = match hub::query_if_running(Complete { line: line.clone() }).await {
        Some(completions) => completions.lines,
        None => {
            let harnesses = janus_harness::known_names().map(Into::into).collect();
            janus_command::complete(&line, &Names { harnesses, ..Names::default() })
        }
    };
    let words = lines.iter().filter_map(|line| line.split_whitespace().last());
    // bash inserts an offer unquoted.
    let is_plain =
        |word: &&str| word.chars().all(|each| each.is_alphanumeric() || "-_.@:/,".contains(each));
    print::text(&words.filter(is_plain).collect::<Vec<_>>().join("\n"))
}
