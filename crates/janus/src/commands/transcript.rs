//! `harness transcript`.

use std::collections::BTreeMap;

use anyhow::Result;
use janus_protocol::client::{FollowTranscript, ReadTranscript, Transcript};
use janus_protocol::feed::{Entry, NumberedEntry};

use crate::{hub, print};

/// Only this many of the newest entries are remembered, since only those still grow.
const MAX_REMEMBERED: usize = 100;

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

/// Goes on until the tab has closed.
pub async fn follow(label: String, json: bool) -> Result<()> {
    let mut query = FollowTranscript { label, after: 0, waits: false };
    let (mut due, mut printer) = (BTreeMap::new(), Printer::default());
    loop {
        let page = hub::outlasting(async || hub::query(query.clone()).await).await?;
        (query.label, query.after) = (page.id, page.revision);
        let is_caught_up = page.entries.is_empty();
        due.extend(page.entries.into_iter().map(|NumberedEntry { number, entry }| (number, entry)));
        // Pages come in the order of change, so all that is there at first is put in order.
        query.waits |= is_caught_up;
        while query.waits
            && let Some((number, entry)) = due.pop_first()
        {
            match entry {
                entry if json => print::text(&json_line(number, entry)?)?,
                Some(entry) => print::part(&printer.addition(number, &entry))?,
                None => {}
            }
        }
        if is_caught_up && page.is_closed {
            return print::part(if printer.last.is_some() { "\n" } else { "" });
        }
    }
}

fn json_line(number: i64, entry: Option<Entry>) -> Result<String> {
    let mut line =
        entry.map_or(Ok(serde_json::json!({"kind": "withdrawn"})), serde_json::to_value)?;
    line["number"] = number.into();
    Ok(line.to_string())
}

#[derive(Default)]
struct Printer {
    printed: BTreeMap<i64, String>,
    last: Option<i64>,
}

impl Printer {
    /// The entry that was printed last grows where it stands. Any other is printed whole.
    fn addition(&mut self, number: i64, entry: &Entry) -> String {
        let text = janus_command::text::entry(entry).trim_end().to_owned();
        let before = self.printed.insert(number, text.clone()).unwrap_or_default();
        if self.printed.len() > MAX_REMEMBERED {
            self.printed.pop_first();
        }
        if text == before {
            return String::new();
        }
        match (self.last.replace(number), text.strip_prefix(&before)) {
            (Some(last), Some(rest)) if last == number => rest.into(),
            (Some(_), _) => format!("\n\n{text}"),
            (None, _) => text,
        }
    }
}
