//! The commands by which agents work together.

use janus_protocol::client::{Request, check_label};
use janus_protocol::team::{AcpOrder, BrowserOrder, DatabaseOrder, TeamRequest};

use crate::words::Words;
use crate::{Command, when};

/// `None` if the name is none of these.
pub fn parse(name: &str, words: &mut Words) -> Result<Option<Command>, String> {
    let (mut json, mut joined_as) = (false, None);
    let mut listing = |words: &mut Words, request| {
        json = words.flag("--json");
        request
    };
    let request = match name {
        "acp" => TeamRequest::Acp { label: within(words)?, order: acp(words)? },
        "db" => {
            let label = within(words)?;
            json = words.next_is("--json");
            let order = database(words, &mut json)?;
            TeamRequest::Database { label, order }
        }
        "browser" => TeamRequest::Browser { label: within(words)?, order: browser(words)? },
        "msg" => {
            joined_as = words.next_is("--from").then(|| words.label()).transpose()?;
            TeamRequest::Message { to: words.label()?, text: text(words)? }
        }
        "inbox" if words.next_is("--release") => {
            TeamRequest::Release { number: number(words)?, is_dropped: false }
        }
        "inbox" if words.next_is("--drop") => {
            TeamRequest::Release { number: number(words)?, is_dropped: true }
        }
        "inbox" => {
            json = words.flag("--json");
            TeamRequest::Inbox { is_new_only: words.flag("--new"), label: words.optional_label()? }
        }
        "join" => TeamRequest::Join { label: self::name(words)? },
        "schedule" if words.next_is("list") => listing(words, TeamRequest::Schedules),
        "schedule" if words.next_is("cancel") => {
            TeamRequest::CancelSchedule { name: words.label()?, label: within(words)? }
        }
        "schedule" => TeamRequest::Schedule {
            name: self::name(words)?,
            label: within(words)?,
            when: when::parse(words)?,
            text: text(words)?,
        },
        "profile" if words.next_is("list") => listing(words, TeamRequest::Profiles),
        "profile" if words.next_is("launch") => {
            TeamRequest::LaunchProfile { name: self::name(words)? }
        }
        "profile" if words.next_is("save") => {
            TeamRequest::SaveProfile { replaces: words.flag("--force"), name: self::name(words)? }
        }
        "profile" if words.next_is("validate") => {
            TeamRequest::ValidateProfile { name: self::name(words)? }
        }
        "profile" => return Err(words.usage()),
        "monitor" => TeamRequest::Monitor { persona: self::name(words)?, labels: words.rest()? },
        "monitors" => listing(words, TeamRequest::Monitors),
        "unmonitor" => TeamRequest::Unmonitor { persona: words.label()? },
        "notifications" if words.next_is("test") => {
            return Ok(Some(crate::ask(Request::TestNotifications)));
        }
        "notifications" => listing(words, TeamRequest::Notifications),
        _ => return Ok(None),
    };
    Ok(Some(Command::Team { request, joined_as, json }))
}

fn within(words: &mut Words) -> Result<Option<String>, String> {
    words.next_is("in").then(|| words.label()).transpose()
}

fn name(words: &mut Words) -> Result<String, String> {
    let name = words.label()?;
    check_label(&name).map(|()| name)
}

fn number(words: &mut Words) -> Result<i64, String> {
    words.operand()?.parse().map_err(|_| words.usage())
}

fn text(words: &mut Words) -> Result<String, String> {
    words.next_is("--");
    Ok(words.rest()?.join(" "))
}

fn acp(words: &mut Words) -> Result<AcpOrder, String> {
    let is_literal = words.next_is("--");
    Ok(match words.rest()?.join(" ") {
        word if word == "reset" && !is_literal => AcpOrder::Reset,
        word if word == "cancel" && !is_literal => AcpOrder::Cancel,
        prompt => AcpOrder::Prompt(prompt),
    })
}

fn database(words: &mut Words, json: &mut bool) -> Result<DatabaseOrder, String> {
    let verb = words.next_is("sqlite").then(|| words.next()).flatten();
    *json |= words.flag("--json");
    Ok(match verb {
        Some("create") => DatabaseOrder::Create { name: name(words)? },
        Some("delete") => DatabaseOrder::Delete { name: name(words)? },
        Some("list") => DatabaseOrder::List,
        Some("query") => DatabaseOrder::Query { name: name(words)?, sql: text(words)? },
        _ => return Err(words.usage()),
    })
}

fn browser(words: &mut Words) -> Result<BrowserOrder, String> {
    Ok(match words.next() {
        Some("goto") => BrowserOrder::Goto { url: words.operand()?.into() },
        Some("content") => BrowserOrder::Content,
        Some("eval") => BrowserOrder::Eval { script: text(words)? },
        Some("shot") => BrowserOrder::Shot,
        Some("close") => BrowserOrder::Close,
        _ => return Err(words.usage()),
    })
}
