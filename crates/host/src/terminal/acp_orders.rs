//! A shell tab's ACP agent.

use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::feed::Entry;
use janus_protocol::link::AcpSpec;
use janus_protocol::team::{AcpOrder, AcpReply};

use super::Terminal;
use crate::acp::Assistant;
use crate::link::Responder;

impl Terminal {
    pub(super) fn assist(
        &mut self,
        order: AcpOrder,
        spec: Option<Box<AcpSpec>>,
        responder: Responder<Option<AcpReply>>,
    ) {
        let result = match (order, &self.assistant) {
            (AcpOrder::Prompt(text), _) => self.prompt(text, spec),
            (AcpOrder::Read { turn, from }, Some(assistant)) => {
                let reading = assistant.read(turn, from);
                return responder.reply_unless_cancelled(
                    async { reading.await.map(Some) },
                    self.finished.clone(),
                );
            }
            (AcpOrder::Read { .. }, None) => {
                Err(anyhow::anyhow!("It was ended before it had answered."))
            }
            (AcpOrder::Cancel, assistant) => {
                assistant.iter().for_each(Assistant::cancel);
                Ok(None)
            }
            (AcpOrder::Reset, _) => {
                self.assistant = None;
                Ok(None)
            }
        };
        // The status goes first, so that whoever hears the reply finds the tab working.
        self.publish();
        responder.reply(result.map_err(Into::into));
    }

    fn prompt(&mut self, text: String, spec: Option<Box<AcpSpec>>) -> Result<Option<AcpReply>> {
        anyhow::ensure!(
            self.exit.is_none() && !self.is_halted,
            "The tab's shell has ended. Wake it first."
        );
        let (feed, spec) = (self.companion.feed.clone(), spec.context("No agent was named.")?);
        self.assistant.take_if(|assistant| assistant.has_ended());
        let assistant = self.assistant.get_or_insert_with(|| {
            Assistant::for_tab(
                self.host.clone(),
                self.tab,
                *spec,
                Arc::new(move |key, entry| feed.add(Some(format!("acp:{key}")), entry)),
            )
        });
        let turn = assistant.prompt(text.clone())?;
        self.companion.feed.add(None, Entry::Prompt { text });
        Ok(Some(AcpReply { turn, ..AcpReply::default() }))
    }
}
