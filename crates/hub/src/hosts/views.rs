//! The views of terminals that are open on one link. Whatever the host sends, each stays within
//! its window.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use bytes::Bytes;
use janus_protocol::link::Echo;
use janus_protocol::{Size, VIEW_WINDOW, frame_cost};
use tokio::sync::mpsc;

pub enum ViewNews {
    Show(Bytes),
    /// Keys of this cost have reached the program.
    Credit(usize),
    Typed(Echo, std::time::Duration),
    Scrolled(u64),
    Sized(Size),
}

struct View {
    news: mpsc::UnboundedSender<ViewNews>,
    /// The cost of the output that has come and has not been credited.
    shown: usize,
    /// The cost of the keys that have gone and have not been credited.
    typed: usize,
    /// This many batches of keys have gone and have not been acknowledged.
    batches: u64,
    may_scroll: bool,
    has_new_size: bool,
}

#[derive(Default)]
pub struct Views {
    last_id: u32,
    open: HashMap<u32, View>,
}

impl Views {
    pub fn open(&mut self) -> (u32, mpsc::UnboundedReceiver<ViewNews>) {
        let (news, receiver) = mpsc::unbounded_channel();
        self.last_id = self.last_id.wrapping_add(1);
        let view =
            View { news, shown: 0, typed: 0, batches: 0, may_scroll: false, has_new_size: false };
        self.open.insert(self.last_id, view);
        (self.last_id, receiver)
    }

    pub fn close(&mut self, id: u32) {
        self.open.remove(&id);
    }

    pub fn count_keys(&mut self, id: u32, cost: usize) {
        if let Some(view) = self.open.get_mut(&id) {
            view.typed += cost;
            view.batches += 1;
        }
    }

    pub fn count_credit(&mut self, id: u32, cost: usize) {
        if let Some(view) = self.open.get_mut(&id) {
            view.shown -= cost;
        }
    }

    pub fn receive(&mut self, id: u32, news: ViewNews) -> Result<()> {
        ensure!((1..=self.last_id).contains(&id), "the host sent output that was never asked for");
        // A view that has just closed may still have frames on their way.
        let Some(view) = self.open.get_mut(&id) else { return Ok(()) };
        match &news {
            ViewNews::Show(bytes) => {
                ensure!(view.shown < VIEW_WINDOW, "the host overran a terminal's window");
                (view.shown, view.may_scroll) = (view.shown + frame_cost(bytes.len()), true);
                view.has_new_size = false;
            }
            ViewNews::Credit(cost) => {
                ensure!(
                    (1..=view.typed).contains(cost),
                    "the host credited keys that were never sent"
                );
                view.typed -= cost;
            }
            ViewNews::Typed(..) => {
                ensure!(view.batches > 0, "the host acknowledged keys that were never sent");
                view.batches -= 1;
            }
            // It follows output, and is passed on only once for each piece of that.
            ViewNews::Scrolled(_) if !std::mem::take(&mut view.may_scroll) => return Ok(()),
            ViewNews::Scrolled(_) => {}
            ViewNews::Sized(_) => {
                ensure!(
                    !std::mem::replace(&mut view.has_new_size, true),
                    "the host sent a size and no output"
                )
            }
        }
        let _ = view.news.send(news);
        Ok(())
    }
}
