//! An ACP agent's reply, shown in the pager as it comes.

use std::time::Duration;

use janus_client as client;
use janus_protocol::client::Request;
use janus_protocol::team::{AcpOrder, TeamRequest};
use tokio_util::task::AbortOnDropHandle;

use super::{Console, News};

/// All of it is laid out anew for each piece, so a long one is read less often.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(250);

/// It is followed for as long as its pager is open. The feed has it either way.
pub struct Answer {
    id: String,
    turn: u64,
    _following: AbortOnDropHandle<()>,
}

impl Console {
    pub(super) fn follow_answer(&mut self, name: String, turn: u64) {
        let (id, label) = match self.tabs.named(&name) {
            Some(tab) => (tab.id.clone(), tab.label.clone()),
            None => (name.clone(), name),
        };
        let (news, tab) = (self.news.clone(), id.clone());
        let following = tokio::spawn(async move {
            let (mut reply, mut bytes) = (client::AcpTurn::new(Some(tab), turn), 0);
            let ending = loop {
                match reply.next().await {
                    Ok(Some(text)) => {
                        bytes += text.len() as u32;
                        let _ = news.send(News::Answer { turn, text, is_last: false }).await;
                        tokio::time::sleep(PAUSE_PER_BYTE * bytes).await;
                    }
                    Ok(None) => break "That is all.".into(),
                    Err(error) => break format!("{error:#}"),
                }
            };
            let _ = news
                .send(News::Answer { turn, text: format!("\n\n{ending}"), is_last: true })
                .await;
        });
        let text =
            format!("The ACP agent of {label} answers. Ctrl-C cancels; q lets it go on.\n\n");
        self.open_sheet(&text).answer =
            Some(Answer { id, turn, _following: AbortOnDropHandle::new(following) });
    }

    pub(super) fn extend_answer(&mut self, turn: u64, more: &str, is_last: bool) {
        let Some(sheet) = &mut self.sheet else { return };
        if sheet.answer.as_ref().is_some_and(|answer| answer.turn == turn) {
            sheet.append(more);
            sheet.answer.take_if(|_| is_last);
        }
    }

    pub(super) fn cancel_answer(&self) {
        let sheet = self.sheet.as_ref().filter(|sheet| sheet.search.is_none());
        if let Some(Answer { id, .. }) = sheet.and_then(|sheet| sheet.answer.as_ref()) {
            let request = TeamRequest::Acp { label: Some(id.clone()), order: AcpOrder::Cancel };
            self.ask(Request::Team {
                request,
                joined_as: None,
                current: None,
                origin: self.origin.clone(),
            });
        }
    }
}
