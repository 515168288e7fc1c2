//! Numbered messages to a tab, and the check of what became of each.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::recovery::patiently;
use super::tab::Tab;

#[derive(Default)]
pub struct Messages {
    count: AtomicUsize,
    /// A send that failed is not here. It may have been taken or not, but never twice.
    acknowledged: Mutex<Vec<String>>,
}

impl Messages {
    pub fn next_text(&self, label: &str) -> String {
        format!("{label}/{:04}", self.count.fetch_add(1, Ordering::Relaxed))
    }

    pub fn acknowledge(&self, text: &str) {
        self.acknowledged.lock().unwrap().push(text.into());
    }
}

impl Tab<'_> {
    /// Sends the next message, which may fail only if the hub goes away or has lost the tab.
    pub fn send(&self) {
        let text = self.messages.next_text(&self.label);
        let sent = self.world.run(&["send", &self.label, &text]);
        if sent.code == Some(0) {
            self.messages.acknowledge(&text);
        } else {
            assert!(
                sent.stderr.contains("hub")
                    || sent.stderr.contains("adopted")
                    || sent.stderr.starts_with("unconfirmed"),
                "{sent:?}"
            );
        }
    }

    /// Its text would hold up the queue, as a person's draft does.
    pub fn clear_half_typed_message(&self) {
        patiently("the queue does not empty", || match self.world.tab(&self.label) {
            tab if tab["queued"] == 0 => Ok(()),
            tab if tab["held"].is_null() => Err(tab),
            tab => {
                self.world.try_janus(&format!("keys {} C-u", self.label));
                Err(tab)
            }
        });
    }

    /// Returns the waiting and the unconfirmed messages. A closed tab may still have some.
    pub fn queue(&self) -> Vec<Value> {
        let listing = self.world.run(&["queue", &self.label, "--json"]);
        serde_json::from_str(&listing.stdout).unwrap_or_default()
    }

    /// Returns what the agent logged, wherever its home is by now.
    fn heard(&self) -> Vec<String> {
        let logs = self.machine().sh(&format!(
            "cd; find stand-in.log .janus/*/{}-* -name src -prune -o -name stand-in.log \
             -exec cat {{}} + 2>/dev/null || true",
            self.label
        ));
        logs.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Each acknowledged message was delivered once and in order, or `queue` still shows it.
    pub fn assert_no_message_is_lost(&self) {
        let acknowledged = self.messages.acknowledged.lock().unwrap().clone();
        patiently("acknowledged messages are lost", || {
            // The queue is read first, because messages move from there to the agent.
            let (queue, mut heard) = (self.queue(), self.heard());
            assert!(!heard.contains(&"second process".into()), "two processes ran for the tab");
            heard.retain(|text| text.starts_with(&format!("{}/", self.label)));
            assert!(heard.is_sorted_by(|one, next| one < next), "doubled or reordered: {heard:?}");

            let is_queued = |text: &String| queue.iter().any(|message| message["text"] == *text);
            let lost = acknowledged.iter().filter(|text| !heard.contains(text) && !is_queued(text));
            let lost: Vec<_> = lost.collect();
            if lost.is_empty() { Ok(()) } else { Err(lost) }
        });
    }
}
