//! An ACP agent's reply, shown in the pager as it comes.

use std::time::Duration;

use janus_client as client;
use janus_protocol::client::Request;
use janus_protocol::team::{AcpOrder, TeamRequest};
use tokio_util::task::AbortOnDropHandle;

use super::{Console, News, Pager};

/// All of it is laid out anew for each piece, so a long one is read less often.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(250);

/// It is followed for as long as its pager is open. The feed has it either way.
pub struct Answer {
    label: String,
    turn: u64,
    text: String,
    _following: AbortOnDropHandle<()>,
}

impl Console {
    pub(super) fn follow_answer(&mut self, label: String, turn: u64) {
        let (news, tab) = (self.news.clone(), label.clone());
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
        let mut pager = Pager::of_text(&text, self.layout().pane_size());
        pager.answer =
            Some(Answer { label, turn, text, _following: AbortOnDropHandle::new(following) });
        (self.pager, self.note) = (Some(pager), None);
    }

    pub(super) fn extend_answer(&mut self, turn: u64, more: &str, is_last: bool) {
        let size = self.layout().pane_size();
        let Some(pager) = &mut self.pager else { return };
        if let Some(answer) = pager.answer.as_mut().filter(|answer| answer.turn == turn) {
            answer.text += more;
            let grown = Pager::of_text(&answer.text, size);
            pager.grow_into(grown);
            pager.answer.take_if(|_| is_last);
        }
    }

    pub(super) fn cancel_answer(&self) {
        if let Some(Answer { label, .. }) = self
            .pager
            .as_ref()
            .filter(|pager| pager.search.is_none())
            .and_then(|pager| pager.answer.as_ref())
        {
            let request = TeamRequest::Acp { label: Some(label.clone()), order: AcpOrder::Cancel };
            self.ask(Request::Team {
                request,
                joined_as: None,
                current: None,
                origin: self.origin.clone(),
            });
        }
    }
}
