//! What a move changes in a tab: it holds the queue, and then gives the tab another place.

use std::sync::Arc;

use janus_protocol::State;
use janus_protocol::feed::Bookmark;
use janus_protocol::link::{Disposal, Picture};
use tokio_util::sync::CancellationToken;

use super::{Notice, Phase, Placement, Tab, TabState, Tabs};
use crate::hosts::Link;

/// A move that is under way. Only this hub knows of it.
#[derive(Clone, Default)]
pub struct Passage {
    pub leg: Leg,
    /// This is cancelled once the move is not to wait for the turn's end.
    pub patience: CancellationToken,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Leg {
    /// The tab goes on as usual, while its new workspace is made.
    #[default]
    Preparing,
    /// The queue is held, so that no further turn begins.
    Draining,
    /// Its files must not change any more.
    Leaving,
}

impl TabState {
    pub fn is_queue_held(&self) -> bool {
        self.passage.as_ref().is_some_and(|passage| passage.leg >= Leg::Draining)
    }

    /// Returns whether the tab is a launch whose parcel has yet to come.
    pub fn is_arriving(&self) -> bool {
        self.record.phase == Phase::Launching && self.record.disposal == Disposal::Discard
    }

    pub fn is_leaving(&self) -> bool {
        self.passage.as_ref().is_some_and(|passage| passage.leg == Leg::Leaving)
    }

    /// Returns whether ending the program now would cut a turn or a command short.
    pub fn is_busy(&self) -> bool {
        let is_in_acp_turn = self.shown.status.acp.as_ref().is_some_and(|agent| agent.is_in_turn);
        self.record.phase == Phase::Running
            && (matches!(self.state(), State::Working | State::Waiting | State::Provisioning)
                || is_in_acp_turn
                || self.queue.iter().any(|message| message.is_with_host))
    }
}

impl Tab {
    pub fn set_passage(&self, passage: Option<Passage>) {
        self.change(|state| {
            state.passage = passage;
            state.refresh();
        });
    }
}

/// All of a tab that belongs to the place where it is.
#[derive(Clone)]
pub struct Seat {
    pub placement: Placement,
    pub disposal: Disposal,
    pub credentials: Vec<String>,
    pub acp_session: Option<String>,
    pub notices: Vec<Notice>,
    pub picture: Option<Arc<Picture>>,
}

impl Seat {
    pub fn of(tab: &Tab) -> Self {
        tab.read(|state| Self {
            placement: state.record.placement.clone(),
            disposal: state.record.disposal,
            credentials: state.record.credentials.clone(),
            acp_session: state.record.acp_session.clone(),
            notices: state.record.notices.clone(),
            picture: state.picture.clone(),
        })
    }
}

/// Gives each tab its seat, in one write to the store. No host may have any of these tabs.
pub fn reseat(tabs: &Tabs, seats: &[(Arc<Tab>, Seat)]) {
    let reseat = |(tab, seat): &(Arc<Tab>, Seat)| {
        let Seat { placement, disposal, credentials, acp_session, notices, picture } = seat.clone();
        let link = tabs.hosts.session(placement.host).map(|session| session.link());
        picture.iter().for_each(|picture| tabs.store.save_picture(tab.id, picture));
        tab.change(|state| {
            let record = &mut state.record;
            (record.placement, record.disposal, record.notices) = (placement, disposal, notices);
            (record.credentials, record.acp_session) = (credentials, acp_session);
            // The record is read anew, since its rows may have been rewritten for the new folder.
            record.bookmark =
                Bookmark { conversation: None, position: 0, notice: 0, ..record.bookmark.clone() };
            (state.picture, state.link, state.reported) =
                (picture, link.unwrap_or(Link::Connecting), None);
            state.refresh();
            state.record.to_row(&tabs.mask)
        })
    };
    tabs.store.save_tabs(seats.iter().map(reseat).collect::<Vec<_>>());
}
