//! The one task that owns a terminal: it parses the output once, answers queries, keeps the state,
//! types what is queued, and gives each viewer its snapshot and its stream in one step.

mod acp_orders;
mod checkpoint;
mod companion;
mod echo;
mod event_loop;
mod feed;
mod input;
mod orders;
mod pacing;
mod sub_agents;
mod views;

use std::sync::Arc;
use std::time::{Duration, Instant};

use janus_harness::{Action, Agent, Moment, Options};
use janus_protocol::feed::Entry;
use janus_protocol::link::calls::{Answered, Done, ScreenText, Sent};
use janus_protocol::link::{FromHost, SendOutcome};
use janus_protocol::{Dialog, Failure, Hold, LogEvent, SendId, Size, State, Status, TabId};
use janus_screen::Screen;
use janus_secrets::{Mask, MaskedStream};
use janus_sys::{ProcessSet, Pty};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::acp::Assistant;
use crate::driver::{Exit, Running};
use crate::keeping::journal::Journal;
use crate::link::{Link, Responder, ViewOrder};
use crate::ports::Watched;
use crate::program::Host;
use checkpoint::{Change, Occasion};
pub use checkpoint::{Kept, Past, Pause};
pub use companion::{Circumstances, Companion};
use echo::Prompts;
use input::{Credit, Input};
pub use orders::Order;
use views::Views;

/// The state is read at most this often, however fast the output comes.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// A running program, with all that its terminal needs.
pub struct Process {
    pub program: Running,
    pub pty: Pty,
    pub processes: ProcessSet,
    pub companion: Companion,
    pub ports: Arc<Watched>,
    pub options: Options,
    pub screen: Screen,
    pub age: u64,
    pub mask: Mask,
    pub kept: Option<Kept>,
    pub beginning: Beginning,
}

pub enum Beginning {
    /// The program has just started, and these lines are to stand above its output.
    Launch(Vec<String>),
    /// An earlier host had it. The texts say what could not be taken over.
    TakeOver(Box<Past>, Vec<String>),
}

pub struct Terminal {
    host: Arc<Host>,
    tab: TabId,
    orders: mpsc::Receiver<Order>,
    program: Running,
    pty: Pty,
    is_open: bool,
    /// The program's process, while it runs.
    leader: watch::Sender<Option<u32>>,
    exit: Option<Exit>,
    /// The tab is being ended, so nothing more is typed for it.
    is_halted: bool,
    /// The tab's age when this terminal started, in milliseconds.
    age: u64,
    /// Cancelled once the tab is closed and its processes have ended.
    pub finished: CancellationToken,
    started: Instant,
    screen: Screen,
    version: u64,
    mask: Mask,
    recorded: MaskedStream,
    agent: Agent,
    companion: Companion,
    ports: Arc<Watched>,
    assistant: Option<Assistant>,
    next_look: Option<Instant>,
    /// When it last did more than the quick lane allows.
    last_heavy: Option<Instant>,
    /// There is none once the terminal has come to rest.
    last_output: Option<Instant>,
    last_packed: Instant,
    published: Option<Status>,
    input: Input,
    views: Views,
    prompts: Prompts,
    senders: Vec<(SendId, Responder<Sent>)>,
    answerer: Option<Responder<Answered>>,
    interrupters: Vec<Responder<Done>>,
    screen_waiters: Vec<(u64, Responder<ScreenText>)>,
    kept: Option<Kept>,
    /// Each new link is told these.
    notices: Vec<String>,
}

impl Terminal {
    pub fn new(
        host: Arc<Host>,
        tab: TabId,
        process: Process,
        orders: mpsc::Receiver<Order>,
    ) -> Self {
        let now = Instant::now();
        let mut terminal = Self {
            host,
            tab,
            orders,
            leader: watch::Sender::new(Some(process.program.pid)),
            program: process.program,
            pty: process.pty,
            is_open: true,
            exit: None,
            is_halted: false,
            age: process.age,
            finished: CancellationToken::new(),
            started: now,
            screen: process.screen,
            version: 0,
            recorded: MaskedStream::new(process.mask.clone()),
            mask: process.mask,
            agent: Agent::new(process.companion.cli, &process.options, now),
            companion: process.companion,
            ports: process.ports,
            assistant: None,
            next_look: Some(now),
            last_heavy: None,
            last_output: Some(now),
            last_packed: now,
            published: None,
            input: Input::default(),
            views: Views::default(),
            prompts: Prompts::default(),
            senders: Vec::new(),
            answerer: None,
            interrupters: Vec::new(),
            screen_waiters: Vec::new(),
            kept: None,
            notices: Vec::new(),
        };
        match process.beginning {
            Beginning::Launch(lines) => {
                terminal.record(LogEvent::Resize(terminal.screen.size()));
                for line in lines.iter().map(|line| janus_protocol::plain_line(line)) {
                    terminal.show(format!("\x1b[2m{line}\x1b[0m\r\n").as_bytes());
                }
            }
            Beginning::TakeOver(past, notices) => {
                terminal.notices = notices;
                let agent = Agent::new(terminal.companion.cli, &process.options, now);
                terminal.resume(*past, agent, now);
            }
        }
        terminal.kept = process.kept;
        terminal.checkpoint(Occasion::Routine);
        terminal
    }

    pub fn leader(&self) -> watch::Receiver<Option<u32>> {
        self.leader.subscribe()
    }

    fn pid(&self) -> Option<u32> {
        *self.leader.borrow()
    }

    fn take_output(&mut self, output: &[u8]) {
        self.is_open = !output.is_empty();
        let effects = self.show(output);
        self.input.reply(effects.replies);
        if let Some(clipboard) = effects.clipboard {
            self.views.copy(&clipboard);
        }
        let now = Instant::now();
        self.agent.saw_output(effects.reports, now);
        self.pack_if_trickling(output, now);
        self.checkpoint_if(Journal::is_due);
        self.look_soon(now);
    }

    fn show(&mut self, output: &[u8]) -> janus_screen::Effects {
        let effects = self.screen.feed(output);
        self.version += 1;
        self.views.show(&self.screen, &effects.display);
        let masked = self.recorded.push(&effects.display);
        self.record(LogEvent::Output(masked.into()));
        effects
    }

    fn record(&self, event: LogEvent) {
        self.host.logs.append(
            self.tab,
            self.age + self.started.elapsed().as_millis() as u64,
            event,
        );
    }

    fn look_soon(&mut self, now: Instant) {
        self.next_look = self.next_look.into_iter().chain([now + LOOK_INTERVAL]).min();
    }

    fn look(&mut self, now: Instant) {
        // In isolation, the process that was started only stands between the host and the program.
        if let Some(leader) =
            self.pty.leader().filter(|&leader| self.pid().is_some_and(|pid| pid != leader))
        {
            self.leader.send_replace(Some(leader));
        }
        self.companion.read_title(self.screen.title(), &mut self.agent, now);
        if self.companion.cli.table().is_shell {
            let job = self.pid().and_then(|pid| self.pty.foreground_job(pid));
            let reads_keys = job.is_some() && !self.pty.discipline().by_line;
            let guest = self.companion.guest(job, reads_keys);
            self.agent.host(guest).into_iter().for_each(|action| self.act(action));
        }
        let actions = if self.exit.is_some() || self.is_halted {
            self.agent.abandon(!self.is_halted)
        } else {
            self.with_moment(now, Agent::advance)
        };
        // The status goes first, so that whoever hears "delivered" finds the tab working.
        self.publish();
        actions.into_iter().for_each(|action| self.act(action));
        for (id, responder) in std::mem::take(&mut self.senders) {
            match self
                .exit
                .clone()
                .map(|exit| Hold::Ended(exit.how))
                .or_else(|| self.agent.why_held(id, now))
            {
                Some(hold) => responder.reply(Ok(Sent { outcome: hold.into() })),
                None => self.senders.push((id, responder)),
            }
        }
        let version = self.version;
        for (_, responder) in
            self.screen_waiters.extract_if(.., |(seen, _)| *seen != version).collect::<Vec<_>>()
        {
            self.read_screen(false, responder);
        }
        self.next_look = self.agent.next_look(now).filter(|_| self.exit.is_none());
        self.note_agent();
        if self.next_look.is_none() && self.last_output.is_none() {
            self.checkpoint_if(Journal::is_due_at_rest);
        }
    }

    fn with_moment<T>(&mut self, now: Instant, step: impl FnOnce(&mut Agent, &Moment) -> T) -> T {
        let moment = Moment {
            screen: &self.screen,
            discipline: self.pty.discipline(),
            has_foreground_job: self.companion.cli.table().is_shell
                && self.pid().is_some_and(|pid| self.pty.has_foreground_job(pid)),
            has_unread_input: &|| self.input.is_pending() || self.pty.has_unread_input(),
            now,
        };
        step(&mut self.agent, &moment)
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Type(bytes) => {
                self.learn_prompt(&bytes);
                self.input.push(bytes);
            }
            Action::SendEnded(id, outcome) => {
                self.note_change(&Change::Outcome(id, outcome.clone()));
                if let SendOutcome::Refused { reason } = &outcome {
                    let text = format!("A message was refused: {reason}.");
                    self.companion.feed.add(None, Entry::Notice { text });
                }
                self.host.uplink.tell(&FromHost::SendEnded {
                    tab: self.tab,
                    id,
                    outcome: outcome.clone(),
                });
                for (_, responder) in self.senders.extract_if(.., |(waited, _)| *waited == id) {
                    responder.reply(Ok(Sent { outcome: outcome.clone() }));
                }
            }
            Action::Noted(text) => self.companion.feed.add(None, Entry::Notice { text }),
            Action::TrustDecided => self.companion.remember_trust(),
            Action::Answered(result) => {
                if let Some(responder) = self.answerer.take() {
                    responder.reply(result.map_err(Failure::new));
                }
            }
            Action::Interrupted(result) => {
                for responder in self.interrupters.drain(..) {
                    responder.reply(result.clone().map(|()| Done {}).map_err(Failure::new));
                }
            }
            Action::Diagnose => self.companion.diagnose(),
        }
    }

    fn publish(&mut self) {
        let mut live = self.agent.status();
        self.assistant.iter().for_each(|assistant| assistant.amend(&mut live));
        let is_starting = live.state == State::Provisioning && self.exit.is_none();
        let is_readable = !(is_starting && self.companion.cli.table().starts_with_record_alone);
        self.companion.feed.stir(live.conversation.as_deref().filter(|_| is_readable));
        let mut status = match &self.exit {
            None => Status { pid: self.pid(), ..live },
            Some(exit) => Status {
                exit_status: exit.status,
                outcome: live.outcome,
                conversation: live.conversation,
                ..Status::new(State::Offline, &exit.how)
            },
        };
        self.ports.amend(&mut status);
        if self.published.as_ref() != Some(&status) {
            if status.state == State::Idle {
                self.companion.feed.end_saying();
            }
            let told = self.with_secrets_masked(status.clone());
            self.host.uplink.tell(&FromHost::Status { tab: self.tab, status: told.into() });
            self.published = Some(status);
        }
    }

    /// A person must see the request as it is, so the masked one is a copy.
    fn with_secrets_masked(&self, status: Status) -> Status {
        let mut masked = status.request.clone();
        let texts = masked.iter_mut().flat_map(Dialog::texts_mut);
        texts.for_each(|text| *text = self.mask.text(text));
        Status {
            masked_request: masked
                .filter(|copy| Some(copy) != status.request.as_ref())
                .map(Box::new),
            reason: status.reason.as_ref().map(|reason| self.mask.text(reason)),
            ..status
        }
    }

    fn end(&mut self, exit: Exit) {
        self.exit = Some(exit);
        (self.input, self.assistant) = (Input::default(), None);
        let rest = self.recorded.finish();
        self.record(LogEvent::Output(rest.into()));
        self.look(Instant::now());
        self.checkpoint(Occasion::Routine);
    }

    fn press(&mut self, bytes: Vec<u8>, credit: Option<Credit>, now: Instant) {
        self.with_moment(now, |agent, moment| agent.saw_keys(&bytes, moment));
        self.learn_prompt(&bytes);
        self.input.press(bytes, credit);
        self.look_soon(now);
    }

    fn view(&mut self, link: Link, stream: u32, order: ViewOrder, now: Instant) {
        let grace = self.agent.echo_grace();
        if let Some((keys, credit)) =
            self.views.obey(&link, stream, order, &self.screen, grace, now)
        {
            self.press(keys.into(), credit, now);
        }
        let (current, table) = (self.screen.size(), self.companion.cli.table());
        let wanted = self.views.wanted_size(current).map(|window| table.size_in(window));
        if let Some(size) = wanted.filter(|&size| size != current) {
            let _ = self.pty.resize(size);
            self.resize_screen(size);
            self.look_soon(now);
        }
    }

    fn resize_screen(&mut self, size: Size) {
        self.note_change(&Change::Resize(size));
        self.screen.resize(size);
        self.version += 1;
        self.record(LogEvent::Resize(size));
        self.views.redraw(&self.screen);
    }
}
