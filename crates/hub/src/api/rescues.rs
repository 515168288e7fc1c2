//! The closed tabs, and the rescues that they have left.

use anyhow::Result;
use janus_protocol::client::{ClosedTab, Reply};
use janus_protocol::link::Rescue;

use crate::tab::{Kind, Record, Tabs, Work};

/// Returns the latest closed tabs, oldest first.
pub async fn closed_tabs(tabs: &Tabs) -> Result<Vec<ClosedTab>> {
    let mut records: Vec<Record> = tabs.store.closed_tabs(None).await?;
    records.retain(|record| record.kind != Kind::Stopover || record.rescue_name().is_some());
    Ok(describe(tabs, &records))
}

/// Returns one closed tab for each rescue, however old that is.
pub async fn list(tabs: &Tabs) -> Result<Vec<ClosedTab>> {
    let mut records: Vec<Record> = tabs.store.rescued_tabs(None).await?;
    // Tabs that shared a workspace and closed together can each have heard of its rescue.
    let mut seen = std::collections::HashSet::new();
    records.retain(|record| seen.insert(record.rescue_name()));
    Ok(describe(tabs, &records))
}

fn describe(tabs: &Tabs, records: &[Record]) -> Vec<ClosedTab> {
    records.iter().filter_map(|record| record.as_closed(&tabs.recorder)).collect()
}

/// With no `contents`, nothing of the rescue is left.
pub async fn update(tabs: &Tabs, name: String, contents: Option<Rescue>) -> Result<Reply> {
    let work = contents.filter(|rescue| !rescue.is_empty()).map_or(Work::None, Work::Rescued);
    for mut record in tabs.store.rescued_tabs::<Record>(Some(name)).await? {
        if let Some(closure) = &mut record.closure {
            closure.work = work.clone();
        }
        tabs.store.save_tab(record.to_row(&tabs.mask));
    }
    tabs.registry.announce();
    tabs.store.flush().await.map(|()| Reply::Done)
}
