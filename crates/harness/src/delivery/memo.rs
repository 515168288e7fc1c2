//! The message that is being submitted, so that the next host neither loses nor retypes it.

use std::sync::Arc;
use std::time::Instant;

use janus_protocol::SendId;
use janus_protocol::link::SendOutcome;
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Enter, Part, unconfirmed};
use super::{Delivery, Message, REMEMBERED_OUTCOMES};
use crate::warm_up::WarmUp;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeliveryMemo {
    under_way: Option<UnderWay>,
    is_warm: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct UnderWay {
    id: SendId,
    text: Arc<str>,
    #[serde(default)]
    part: Part,
    line_before: String,
    rows_before: Vec<String>,
    met_dialog: bool,
    met_person: bool,
    /// This is how often Enter was pressed, and whether a turn ran then.
    enter: Option<(u32, bool)>,
    /// An unknown part of its keys has reached the program.
    is_half_typed: bool,
}

impl DeliveryMemo {
    pub fn is_half_typed(&self) -> bool {
        self.under_way.as_ref().is_some_and(|message| message.is_half_typed)
    }
}

impl Delivery {
    pub fn memo(&self, has_unwritten_keys: bool) -> DeliveryMemo {
        let describe = |(message, attempt): (&Message, &Attempt)| UnderWay {
            id: message.id,
            text: message.text.clone(),
            part: attempt.part,
            line_before: attempt.line_before.clone(),
            rows_before: attempt.rows_before.clone(),
            met_dialog: attempt.met_dialog,
            met_person: attempt.met_person,
            enter: attempt.enter.as_ref().map(|enter| (enter.count, enter.was_in_turn)),
            is_half_typed: has_unwritten_keys,
        };
        let under_way = self.queue.front().zip(self.attempt.as_ref()).map(describe);
        DeliveryMemo { under_way, is_warm: self.warm_up == WarmUp::Done }
    }

    /// The hub offers the other messages again. If one had to be given up, this also returns the
    /// cursor's line before its text.
    pub fn recall(
        memo: DeliveryMemo,
        mut outcomes: Vec<(SendId, SendOutcome)>,
        now: Instant,
    ) -> (Self, Option<String>) {
        outcomes.drain(..outcomes.len().saturating_sub(REMEMBERED_OUTCOMES));
        let is_open = |message: &UnderWay| outcomes.iter().all(|(id, _)| *id != message.id);
        let under_way = memo.under_way.filter(is_open);
        let warm_up = if memo.is_warm { WarmUp::Done } else { WarmUp::Cold };
        let mut delivery = Self { outcomes: outcomes.into(), warm_up, ..Self::default() };
        let Some(message) = under_way else { return (delivery, None) };
        delivery.queue.push_back(Message { id: message.id, text: message.text, now: false });
        if message.is_half_typed {
            delivery.finish(unconfirmed("its host crashed while it was typed"));
            return (delivery, message.enter.is_none().then_some(message.line_before));
        }
        let enter = |(count, was_in_turn)| Enter { pressed: now, count, was_in_turn };
        delivery.attempt = Some(Attempt {
            typed: now,
            part: message.part,
            line_before: message.line_before,
            rows_before: message.rows_before,
            taken: None,
            met_dialog: message.met_dialog,
            met_person: message.met_person,
            enter: message.enter.map(enter),
        });
        (delivery, None)
    }
}
