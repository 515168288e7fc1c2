//! The command language: words in, a [`Command`] or a usage error out. No I/O.

mod completion;
mod help;
mod launch;
mod line;
mod script;
mod team;
pub mod text;
pub mod when;
mod words;
mod work;

use janus_protocol::client::{Choice, Launch, List, ListConnections, Offshoot, Request};
use janus_protocol::team::TeamRequest;
use janus_protocol::{Address, Grant, Token, parse_port};

pub use completion::{Names, complete};
use help::unknown;
pub use help::{help, help_for};
pub use line::{parse_at, split};
pub use script::Wait;
use words::Words;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Needs nothing from the place where it was typed. `json` asks for the reply as JSON.
    Ask {
        request: Request,
        json: bool,
    },
    Launch {
        launch: Launch,
        project: Option<String>,
        detached: bool,
    },
    /// This is `fork` or `reopen`.
    Offshoot {
        offshoot: Offshoot,
        detached: bool,
    },
    /// With no `address`, the tab comes to this machine.
    Move {
        label: String,
        address: Option<Address>,
        now: bool,
    },
    ListConversations {
        harness: String,
        project: Option<String>,
    },
    Attach {
        label: String,
        typing: bool,
    },
    /// With no `text`, it comes from standard input.
    Send {
        label: String,
        text: Option<String>,
        now: bool,
    },
    Wait(Wait),
    Run {
        launch: Launch,
        project: Option<String>,
        closes: bool,
    },
    Events,
    Transcript {
        label: String,
        json: bool,
        follows: bool,
    },
    Doctor {
        address: Option<Address>,
    },
    Install {
        address: Address,
        from: Option<String>,
        is_confirmed: bool,
    },
    Start {
        relaunch: bool,
        opens: bool,
        port: Option<u16>,
    },
    /// With no `label`, for every tab.
    Url {
        label: Option<String>,
        is_view_only: bool,
    },
    Wake {
        label: String,
        anyway: bool,
    },
    Console,
    /// What has been typed after `janus`.
    Complete(String),
    /// `joined_as` is the label under which the asking agent has joined.
    Team {
        request: TeamRequest,
        joined_as: Option<String>,
        json: bool,
    },
    Mcp {
        has_tools: bool,
    },
    Restore,
    /// With no `address`, the tabs are on this machine.
    Adopt {
        address: Option<Address>,
    },
    Reconnect {
        address: Option<Address>,
    },
    Restart {
        upgrade: bool,
    },
    Stop {
        is_local: bool,
    },
    ListHosts {
        json: bool,
    },
    /// With no `id`, all of them.
    StopHosts {
        id: Option<String>,
    },
    Service {
        install: bool,
    },
    Setup(Setup),
    ListRescues {
        json: bool,
    },
    FetchRescue(String),
    RetryRescue(String),
    DropRescue(String),
    ListTrash {
        json: bool,
    },
    /// With no `path`, it goes back to where it was.
    RestoreFromTrash {
        id: String,
        path: Option<String>,
    },
    /// With no `id`, the trash is emptied.
    DropFromTrash {
        id: Option<String>,
    },
    SetToken {
        token: Token,
        in_project: bool,
    },
    ListTokens {
        json: bool,
    },
    Help(String),
    Version,
}

/// With nothing chosen, `setup` asks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub driver: Option<String>,
    pub service: bool,
    /// Each with the file to read it from.
    pub tokens: Vec<(Token, String)>,
}

/// The error is the text to show.
pub fn parse(words: &[String]) -> Result<Command, String> {
    let is_start_option = |word: &str| {
        ["--relaunch", "--no-open", "--port"].iter().any(|option| word.starts_with(option))
    };
    let Some((name, rest)) = words.split_first().filter(|(name, _)| !is_start_option(name)) else {
        return start(Words::new(help::START, words));
    };
    let mut words = Words::new(name, rest);
    let topic = match rest {
        [option, ..] if is_help_option(option) => help_for(name),
        [second, option] if is_help_option(option) => help_for(&format!("{name} {second}")),
        _ => None,
    };
    if let Some(text) = topic {
        return Ok(Command::Help(text));
    }
    let command = match name.as_str() {
        "help" if words.next_is("--man") => Command::Help(help::manual()),
        "completions" if words.next_is("--for") => {
            Command::Complete(words.next().unwrap_or_default().into())
        }
        "completions" => Command::Help(
            match words.next() {
                Some("bash") => include_str!("../completions/janus.bash"),
                Some("zsh") => include_str!("../completions/janus.zsh"),
                Some("fish") => include_str!("../completions/janus.fish"),
                _ => return Err(words.usage()),
            }
            .trim_end()
            .into(),
        ),
        "help" | "--help" | "-h" => Command::Help(match words.rest() {
            Ok(topic) => {
                let page = help_for(&topic.join(" ")).or_else(|| help_for(&topic[0]));
                page.ok_or_else(|| unknown(&topic[0]))?
            }
            Err(_) => help(),
        }),
        "--version" | "-V" => Command::Version,
        "harness" if words.next_is("capture") => ask(Request::Capture { label: words.label()? }),
        "harness" if words.next_is("transcript") => script::transcript(&mut words)?,
        "harness" => launch::harness(&mut words)?,
        "agent" => launch::agent(&mut words)?,
        "list" => {
            let request = if words.flag("--closed") { Request::ListClosed } else { List {}.into() };
            Command::Ask { request, json: words.flag("--json") }
        }
        "attach" => Command::Attach { typing: !words.flag("--view"), label: words.label()? },
        "term" => Command::Console,
        "send" => send(&mut words)?,
        "queue" => queue(&mut words)?,
        "doctor" => Command::Doctor { address: launch::address(&mut words)? },
        "install" => {
            let (from, is_confirmed) =
                (words.value("--from")?.map(String::from), words.flag("--yes"));
            let address = launch::address(&mut words)?.ok_or_else(|| words.usage())?;
            Command::Install { address, from, is_confirmed }
        }
        "keys" => ask(Request::Keys { label: words.label()?, keys: words.rest()? }),
        "wait" => script::wait(&mut words)?,
        "run" => script::run(&mut words)?,
        "events" => Command::Events,
        "search" => script::search(&mut words)?,
        "rename" => ask(Request::Rename { label: words.label()?, new_label: words.label()? }),
        "notices" => Command::Ask {
            json: words.flag("--json"),
            request: Request::ListNotices { label: words.optional_label()? },
        },
        "dismiss" => {
            ask(Request::Dismiss { label: words.label()?, notice: words.optional_label()? })
        }
        "screen" => {
            ask(Request::Screen { history: words.flag("--history"), label: words.label()? })
        }
        "answer" => answer(&mut words)?,
        "interrupt" => ask(Request::Interrupt { label: words.label()? }),
        "close" => ask(work::close(&mut words)?),
        "move" => work::move_tab(&mut words)?,
        "fork" => work::fork(&mut words)?,
        "reopen" => work::reopen(&mut words)?,
        "connection" => connection(&mut words)?,
        "sleep" => ask(Request::Sleep { label: words.label()? }),
        "wake" => Command::Wake { anyway: words.flag("--anyway"), label: words.label()? },
        "stop-all" => ask(Request::StopAll { address: launch::address(&mut words)? }),
        "restore" => Command::Restore,
        "adopt" => Command::Adopt { address: launch::address(&mut words)? },
        "reconnect" => Command::Reconnect { address: words.next().map(str::parse).transpose()? },
        "restart" => Command::Restart { upgrade: words.flag("--upgrade") },
        "stop" => Command::Stop { is_local: words.flag("--local") },
        "hosts" if words.next_is("list") => Command::ListHosts { json: words.flag("--json") },
        "hosts" if words.next_is("stop") => {
            Command::StopHosts { id: if words.flag("--all") { None } else { Some(words.label()?) } }
        }
        "service" if words.next_is("install") => Command::Service { install: true },
        "service" if words.next_is("uninstall") => Command::Service { install: false },
        "diff" => ask(work::diff(&mut words)?),
        "fetch" => ask(work::fetch(&mut words)?),
        "push" => ask(Request::Push { label: words.label()?, reference: words.optional_label()? }),
        "grant" => {
            let label = words.label()?;
            ask(Request::Grant { label, grant: Grant::parse(words.operand()?, words.operand()?)? })
        }
        "ports" => Command::Ask {
            json: words.flag("--json"),
            request: Request::ListPorts { label: words.optional_label()? },
        },
        "forward" => {
            let (label, port) = (words.label()?, parse_port(words.operand()?)?);
            let local = words.next().map_or(Ok(port), parse_port)?;
            ask(Request::Forward { label, port, local })
        }
        "files" if words.next_is("on") => {
            return Err("There is no `files on <address>`. Open a tab there with `agent on <address>`, then type `files in <label>`.".into());
        }
        "files" if words.next_is("in") => ask(Request::OpenNavigator { label: words.label()? }),
        "rescue" if words.next_is("list") => Command::ListRescues { json: words.flag("--json") },
        "rescue" if words.next_is("fetch") => Command::FetchRescue(words.label()?),
        "rescue" if words.next_is("retry") => Command::RetryRescue(words.label()?),
        "rescue" if words.next_is("drop") => Command::DropRescue(words.label()?),
        "hosts" | "service" | "files" | "rescue" => return Err(words.usage()),
        "trash" => trash(&mut words)?,
        "setup" => Command::Setup(setup(&mut words)?),
        "token" => token(&mut words)?,
        "url" if words.flag("--revoke") => ask(Request::RevokeLinks),
        "url" => {
            Command::Url { is_view_only: words.flag("--view"), label: words.optional_label()? }
        }
        "mcp" => Command::Mcp { has_tools: words.flag("--tools") },
        _ => team::parse(name, &mut words)?.ok_or_else(|| unknown(name))?,
    };
    words.end()?;
    Ok(command)
}

/// Takes a leading `--hub <address>` off the words.
pub fn split_hub(words: &[String]) -> Result<(Option<Address>, &[String]), String> {
    match words {
        [option, address, rest @ ..] if option == "--hub" => Ok((Some(address.parse()?), rest)),
        [option] if option == "--hub" => Err(help::usage_of(option)),
        [option, rest @ ..] if let Some(address) = option.strip_prefix("--hub=") => {
            Ok((Some(address.parse()?), rest))
        }
        _ => Ok((None, words)),
    }
}

fn start(mut words: Words) -> Result<Command, String> {
    let port = words.value("--port")?.map(|port| {
        let number = port.parse().ok().filter(|&number| number != 0);
        number.ok_or_else(|| format!("--port takes a number from 1 to 65535, not {port:?}."))
    });
    let (relaunch, opens) = (words.flag("--relaunch"), !words.flag("--no-open"));
    words.end()?;
    Ok(Command::Start { relaunch, opens, port: port.transpose()? })
}

fn is_help_option(word: &str) -> bool {
    word == "--help" || word == "-h"
}

fn ask(request: Request) -> Command {
    Command::Ask { request, json: false }
}

/// Options count only ahead of the text, so that the text may hold anything.
fn send(words: &mut Words) -> Result<Command, String> {
    let now_first = words.next_is("--now");
    let label = words.label()?;
    let now = now_first || words.next_is("--now");
    let is_literal = words.next_is("--");
    let text = words.rest()?.join(" ");
    Ok(Command::Send { label, now, text: (is_literal || text != "-").then_some(text) })
}

fn queue(words: &mut Words) -> Result<Command, String> {
    if words.next_is("clear") {
        return Ok(ask(Request::ClearQueue { label: words.label()? }));
    }
    Ok(Command::Ask {
        json: words.flag("--json"),
        request: Request::Queue { label: words.label()? },
    })
}

fn answer(words: &mut Words) -> Result<Command, String> {
    let dialog = words.value("--request")?.map(|id| id.parse().map_err(|_| words.usage()));
    let [text, numbers, reason] = ["--text", "--choose", "--reason"].map(|name| words.value(name));
    let (text, numbers, reason) = (text?, numbers?, reason?);
    let (dialog, label) = (dialog.transpose()?, words.label()?);
    let choice = match (text, numbers, reason) {
        (Some(text), None, None) => Choice::Text(text.into()),
        (None, Some(list), None) => {
            let numbers =
                list.split(',').map(|number| number.trim().parse()).collect::<Result<_, _>>();
            Choice::Several(
                numbers
                    .map_err(|_| format!("--choose takes numbers such as 1,3, not {list:?}."))?,
            )
        }
        (None, None, reason) => {
            let name = words.rest()?.join(" ");
            match (name.to_lowercase().as_str(), reason) {
                ("allow", None) => Choice::Allow,
                ("deny", None) => Choice::Deny,
                ("deny", Some(reason)) => Choice::DenyBecause(reason.into()),
                (_, None) => Choice::Named(name),
                (words, Some(_)) if words.starts_with("deny ") => {
                    return Err("Put quotes around a reason of several words.".into());
                }
                (_, Some(_)) => return Err("--reason goes with deny.".into()),
            }
        }
        _ => return Err(words.usage()),
    };
    Ok(ask(Request::Answer { label, choice, dialog }))
}

fn connection(words: &mut Words) -> Result<Command, String> {
    let label = words.value("in")?.map(String::from);
    if words.next_is("list") {
        Ok(Command::Ask { request: ListConnections { label }.into(), json: words.flag("--json") })
    } else if words.next_is("close") {
        Ok(ask(Request::CloseConnection { name: words.operand()?.into(), label }))
    } else {
        Err(words.usage())
    }
}

fn trash(words: &mut Words) -> Result<Command, String> {
    if words.next_is("list") {
        Ok(Command::ListTrash { json: words.flag("--json") })
    } else if words.next_is("restore") {
        Ok(Command::RestoreFromTrash { id: words.label()?, path: words.optional_label()? })
    } else if words.next_is("drop") {
        let id = if words.flag("--all") { None } else { Some(words.label()?) };
        Ok(Command::DropFromTrash { id })
    } else {
        Err(words.usage())
    }
}

fn setup(words: &mut Words) -> Result<Setup, String> {
    let driver = words.value("--driver")?.map(String::from);
    let mut tokens = Vec::new();
    for token in Token::ALL {
        tokens.extend(
            words.value(&format!("--{}-file", token.file_name()))?.map(|path| (token, path.into())),
        );
    }
    Ok(Setup { driver, service: words.flag("--service"), tokens })
}

fn token(words: &mut Words) -> Result<Command, String> {
    if words.next_is("list") {
        return Ok(Command::ListTokens { json: words.flag("--json") });
    } else if !words.next_is("set") {
        return Err(words.usage());
    }
    let in_project = words.flag("--project");
    let name = words.operand()?;
    let token =
        Token::ALL.into_iter().find(|token| token.name() == name || token.file_name() == name);
    // Neither error repeats the word, which may be the token itself.
    let token = token
        .ok_or_else(|| format!("The tokens are {}.", Token::ALL.map(Token::name).join(", ")))?;
    match words.next() {
        Some(_) => {
            Err("The token is read from standard input, so that it stays out of `ps`.".into())
        }
        None => Ok(Command::SetToken { token, in_project }),
    }
}
