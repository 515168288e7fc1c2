//! `notices`.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::client::{NoticeInfo, Reply, Weight};
use serde::Serialize;

use crate::control::table;
use crate::tab::{Tab, TabState};

#[derive(Serialize)]
struct Row {
    label: String,
    #[serde(flatten)]
    notice: NoticeInfo,
}

pub fn list(chosen: &[Arc<Tab>]) -> Result<Reply> {
    let rows = chosen.iter().flat_map(|tab| {
        tab.read(TabState::notices).into_iter().map(|notice| Row { label: tab.label(), notice })
    });
    table(&rows.collect::<Vec<_>>(), &["TAB", "NOTICE", "WEIGHT"], |Row { label, notice }| {
        let weight = if notice.weight == Weight::Warning { "warning" } else { "note" };
        (vec![label.clone(), notice.id.clone(), weight.into()], vec![notice.text.clone()])
    })
}
