//! The user's own patterns for the screen of a program that Janus does not know.

use anyhow::{Result, anyhow};
use janus_protocol::Need;
use janus_protocol::link::Habits;
use janus_screen::Screen;
use regex::{Regex, RegexBuilder};

use crate::cli::{Activity, Sight};

#[derive(Clone, Default)]
pub struct Patterns {
    working: Option<Regex>,
    waiting: Option<Regex>,
}

impl Patterns {
    pub fn new(habits: &Habits) -> Result<Self> {
        let compile = |name: &str, pattern: &Option<String>| {
            let built =
                pattern.as_ref().map(|text| RegexBuilder::new(text).multi_line(true).build());
            built.transpose().map_err(|error| {
                let cause =
                    error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                anyhow!("The harness's `{name}` in config.yaml is no regular expression: {cause}.")
            })
        };
        Ok(Self {
            working: compile("working", &habits.working)?,
            waiting: compile("waiting", &habits.waiting)?,
        })
    }

    pub(crate) fn correct(&self, sight: Sight, screen: &Screen) -> Sight {
        let shows = |pattern: &Option<Regex>| {
            pattern.as_ref().is_some_and(|pattern| pattern.is_match(&screen.text()))
        };
        match sight.activity {
            Activity::Waiting(_) => sight,
            _ if shows(&self.waiting) => Sight::new(Activity::Waiting(Need::Dialog), "pattern"),
            _ if shows(&self.working) => Sight::new(Activity::Working, "pattern"),
            _ => sight,
        }
    }
}
