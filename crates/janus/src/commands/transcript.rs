//! `harness transcript`.

use anyhow::Result;
use janus_protocol::client::{ReadTranscript, Transcript};
use janus_protocol::feed::Entry;

use crate::{hub, print};

pub async fn run(label: String, json: bool) -> Result<()> {
    let (mut all, mut next) = (Vec::new(), Some(0));
    while let Some(after) = next.take() {
        let page = hub::query(ReadTranscript { label: label.clone(), after }).await?;
        all.extend(page.entries);
        next = page.more;
    }
    let counts = all
        .iter()
        .filter_map(|entry| if let Entry::Usage(usage) = entry { Some(usage) } else { None });
    let (input, output) = counts.fold((0u64, 0u64), |sum, usage| {
        (sum.0.saturating_add(usage.input), sum.1.saturating_add(usage.output))
    });
    print::reply(Transcript { entries: all, more: None }.into(), json)?;
    if json || input == 0 {
        Ok(())
    } else {
        print::text(&format!("Tokens: {input} in, {output} out"))
    }
}
