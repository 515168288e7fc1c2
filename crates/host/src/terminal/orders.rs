//! What the hub asks of one terminal.

use std::time::Instant;

use janus_harness::{Agent, keys};
use janus_protocol::link::calls::{
    Acp, AnswerDialog, Answered, Done, FeedPage, PressKeys, ReadFeed, ReadScreen, ScreenText,
    SendText, Sent, TakePicture, Whereabouts, Withdraw,
};
use janus_protocol::link::{FromHost, Picture};
use janus_protocol::team::AcpReply;
use janus_protocol::{Failure, LogEvent, SendId};

use super::checkpoint::Occasion;
use super::{Action, Pause, Terminal};
use crate::link::{Link, Responder, ViewOrder};
use crate::results;

const MAX_SCREEN_WAITERS: usize = 256;
/// JSON can be several times the size of its text, and must fit a frame.
const MAX_SCREEN_TEXT_BYTES: usize = 7 << 20;
const MAX_PICTURE_BYTES: usize = 2 << 20;

pub enum Order {
    /// A new link wants the status.
    Report,
    /// The tab is being ended, so nothing more is to be typed.
    Halt,
    Pause(Pause),
    /// Another hub owns the tab now.
    ChangeOwner,
    View {
        link: Link,
        stream: u32,
        order: ViewOrder,
    },
    Send(Responder<Sent>, SendText),
    Withdraw(Responder<Vec<SendId>>, Withdraw),
    Keys(Responder<Done>, PressKeys),
    Answer(Responder<Answered>, AnswerDialog),
    Interrupt(Responder<Done>),
    ReadFeed(Responder<FeedPage>, ReadFeed),
    ReadScreen(Responder<ScreenText>, ReadScreen),
    Picture(Responder<Picture>, TakePicture),
    IsAtRest(Responder<bool>),
    Locate(Responder<Whereabouts>),
    Acp(Responder<Option<AcpReply>>, Acp),
}

impl Order {
    /// Returns whether obeying it goes through the whole scrollback.
    pub(super) fn reads_history(&self) -> bool {
        match self {
            Self::ReadScreen(_, call) => call.history,
            Self::Picture(_, call) => call.history,
            _ => false,
        }
    }
}

impl Terminal {
    pub(super) fn obey(&mut self, order: Order) {
        let now = Instant::now();
        match order {
            Order::Report => {
                for text in self.notices.iter().cloned() {
                    self.host.uplink.tell(&FromHost::Notice { tab: self.tab, text });
                }
                self.published = None;
                self.look(now);
            }
            // The loop takes this itself, since it has to wait.
            Order::Pause(_) => {}
            Order::ChangeOwner => self.change_owner(),
            Order::Halt => (self.is_halted, self.assistant) = (true, None),
            Order::View { link, stream, order } => self.view(link, stream, order, now),
            Order::Send(responder, call) => {
                self.senders.push((call.id, responder));
                match self.agent.send(call.id, call.text, call.now) {
                    Some(outcome) => self.act(Action::SendEnded(call.id, outcome)),
                    None => self.look(now),
                }
            }
            Order::Withdraw(responder, call) => {
                let withdrawn = self.agent.withdraw(&call.ids);
                for (_, sender) in self.senders.extract_if(.., |(id, _)| withdrawn.contains(id)) {
                    sender.fail("The queue was cleared.");
                }
                responder.reply(Ok(withdrawn));
            }
            Order::Keys(responder, call) => {
                let pressed = self.press_named(&call.keys, now);
                responder.reply(pressed);
            }
            Order::Answer(responder, call) => self.answer(responder, call, now),
            Order::Interrupt(responder) => {
                self.interrupters.push(responder);
                self.agent.interrupt(now);
                self.look(now);
            }
            Order::ReadFeed(responder, call) => {
                let page = self.companion.feed.clone().read(call.bookmark, call.wait);
                responder.reply_unless_cancelled(page, self.finished.clone());
            }
            Order::ReadScreen(responder, call) if call.newer_than == Some(self.version) => {
                if self.screen_waiters.len() == MAX_SCREEN_WAITERS {
                    let (_, oldest) = self.screen_waiters.remove(0);
                    self.read_screen(false, oldest);
                }
                self.screen_waiters.push((self.version, responder));
            }
            Order::ReadScreen(responder, call) => self.read_screen(call.history, responder),
            Order::Picture(responder, call) => responder.reply(Ok(self.picture(call.history))),
            Order::IsAtRest(responder) => {
                responder.reply(Ok(self.with_moment(Instant::now(), Agent::is_at_rest)))
            }
            Order::Locate(responder) => {
                let folder = self.pid().and_then(janus_sys::folder_of);
                let found =
                    results::whereabouts(self.host.clone(), self.companion.workspace, folder);
                responder.reply_unless_cancelled(found, self.finished.clone());
            }
            Order::Acp(responder, call) => self.assist(call.order, call.spec, responder),
        }
    }

    /// The former hub keeps its messages, and the new one's recording begins with the screen.
    fn change_owner(&mut self) {
        self.agent.withdraw_all();
        self.senders.clear();
        self.record(LogEvent::Resize(self.screen.size()));
        self.record(LogEvent::Output(self.picture(false).sequences.into()));
        self.checkpoint(Occasion::Routine);
    }

    fn press_named(&mut self, names: &[String], now: Instant) -> Result<Done, Failure> {
        if self.exit.is_some() {
            return Err(Failure::new("The tab's program has ended."));
        } else if self.input.is_full() {
            return Err(Failure::new("The program is not reading its input."));
        }
        for name in names {
            self.press(keys::encode(name, &self.screen), None, now);
        }
        self.publish();
        Ok(Done {})
    }

    fn answer(&mut self, responder: Responder<Answered>, call: AnswerDialog, now: Instant) {
        if let Some(assistant) = &self.assistant
            && assistant.is_asking(call.dialog)
        {
            let answered = assistant.answer(&call.choice);
            self.publish();
            return responder.reply(answered.map(|()| Answered::default()).map_err(Failure::from));
        }
        match self.agent.answer(call.dialog, call.choice, now) {
            Err(complaint) => responder.fail(complaint),
            Ok(()) => {
                self.answerer = Some(responder);
                self.look(now);
            }
        }
    }

    pub(super) fn read_screen(&self, history: bool, responder: Responder<ScreenText>) {
        let text = if history { self.screen.text_with_history() } else { self.screen.text() };
        let text =
            &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_SCREEN_TEXT_BYTES))..];
        responder.reply(Ok(ScreenText { text: self.mask.text(text), version: self.version }));
    }

    fn picture(&self, history: bool) -> Picture {
        let mut pictures = [history, false]
            .into_iter()
            .map(|history| self.screen.picture(history, |text| self.mask.text(text)));
        let sequences =
            pictures.find(|picture| picture.len() < MAX_PICTURE_BYTES).unwrap_or_default();
        Picture {
            size: self.screen.size(),
            sequences,
            folder: self.pid().and_then(janus_sys::folder_of),
        }
    }
}
