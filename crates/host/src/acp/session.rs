//! The conversation, in the Agent Client Protocol.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;

use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, EnvVariable, InitializeRequest, LoadSessionRequest,
    McpServer, McpServerStdio, NewSessionRequest, PermissionOption, PermissionOptionKind,
    PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate, StopReason,
    TextContent,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, Lines};
use anyhow::{Context, Result, anyhow, bail};
use futures_util::{SinkExt, TryStreamExt};
use janus_protocol::feed::Entry;
use janus_protocol::{Dialog, Environment, MAX_FRAME_BYTES, Outcome};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use super::transcript::{Transcript, describe};
use super::{Order, Permission, Progress, Recorder};

const START_PATIENCE: Duration = Duration::from_secs(120);
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);
const MAX_OPEN_REQUESTS: usize = 64;
const EXITED: &str = "it exited";
const AUTHENTICATION_REQUIRED: i32 = -32000;
/// How agents pass on a provider's refusal of the key.
const SIGNS_OF_NO_SIGN_IN: [&str; 4] = ["unauthorized", "api key", "api_key", "authentication"];

pub type Ends = (mpsc::Receiver<Order>, watch::Sender<Progress>, Recorder);

pub struct Plan {
    pub folder: PathBuf,
    pub resume: Option<String>,
    /// What `janus mcp` needs to act as the tab. With none it gets no tool, and is refused all that
    /// it asks.
    pub tools: Option<Environment>,
    /// What to say if it is not signed in.
    pub signed_out: String,
}

/// An error that says all there is to say.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

enum Event {
    Update(Box<SessionUpdate>),
    Asks(Box<RequestPermissionRequest>, Box<Responder<RequestPermissionResponse>>),
}

pub async fn run(
    (input, output): (ChildStdin, ChildStdout),
    plan: Plan,
    ends: Ends,
) -> Result<Infallible> {
    let lines = Lines::new(
        SinkExt::<String>::sink_map_err(
            FramedWrite::new(input, LinesCodec::new()),
            io::Error::other,
        ),
        FramedRead::new(output, LinesCodec::new_with_max_length(MAX_FRAME_BYTES))
            .map_err(io::Error::other),
    );
    let (updates, events) = mpsc::channel(MAX_OPEN_REQUESTS);
    let requests = updates.clone();
    let conversation = Client
        .v1()
        .on_receive_notification(
            async move |notice: SessionNotification, _| {
                updates
                    .send(Event::Update(notice.update.into()))
                    .await
                    .map_err(|_| Error::internal_error())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                requests
                    .send(Event::Asks(request.into(), Box::new(responder)))
                    .await
                    .map_err(|_| Error::internal_error())
            },
            agent_client_protocol::on_receive_request!(),
        )
        .connect_with(lines, async |agent: ConnectionTo<Agent>| {
            let (orders, progress, record) = ends;
            Ok(Session { agent, plan, events, orders, progress, record }.serve().await)
        });
    conversation.await.map_err(|error| anyhow!(error.message))?
}

struct Session {
    agent: ConnectionTo<Agent>,
    plan: Plan,
    events: mpsc::Receiver<Event>,
    orders: mpsc::Receiver<Order>,
    progress: watch::Sender<Progress>,
    record: Recorder,
}

impl Session {
    async fn serve(mut self) -> Result<Infallible> {
        let (id, mut prompt) = self.start().await?;
        self.progress.send_modify(|progress| progress.session = Some(id.to_string()));
        loop {
            if let Some(text) = prompt.take() {
                let result = self.turn(&id, text).await?;
                self.progress.send_modify(|progress| progress.end_turn(result, &self.record));
            }
            tokio::select! {
                order = self.orders.recv() => {
                    if let Order::Prompt(text) = order.context("it was dismissed")? {
                        prompt = Some(text);
                    }
                }
                () = self.agent.incoming_closed() => bail!(EXITED),
                _ = self.events.recv() => {}
            }
        }
    }

    /// Opens the conversation. Returns it with the prompt that came meanwhile and was not cancelled.
    async fn start(&mut self) -> Result<(SessionId, Option<String>)> {
        let Self { agent, plan, events, orders, progress, record } = self;
        let mut opening =
            std::pin::pin!(timeout(START_PATIENCE, Self::open(agent, plan, events, record)));
        let mut prompt = None;
        loop {
            tokio::select! {
                opened = &mut opening => return Ok((opened.context("it did not start")??, prompt)),
                Some(order) = orders.recv() => match order {
                    Order::Prompt(text) => prompt = Some(text),
                    Order::Cancel if prompt.take().is_some() => {
                        progress.send_modify(|it| it.end_turn(Ok(Outcome::Interrupted), record));
                    }
                    Order::Cancel | Order::Answer(_) => {}
                },
            }
        }
    }

    async fn open(
        agent: &ConnectionTo<Agent>,
        plan: &Plan,
        events: &mut mpsc::Receiver<Event>,
        record: &Recorder,
    ) -> Result<SessionId> {
        let greeting = agent
            .send_request(InitializeRequest::new(ProtocolVersion::V1))
            .block_task()
            .await
            .map_err(|error| anyhow!(error.message))?;
        let own = janus_sys::daemon::own_program()?;
        let servers = Vec::from_iter(plan.tools.as_ref().map(|variables| {
            let variables = variables.iter().map(|(name, value)| {
                EnvVariable::new(name.to_string_lossy(), value.to_string_lossy())
            });
            McpServer::Stdio(
                McpServerStdio::new("janus", own)
                    .args(vec!["mcp".into(), "--tools".into()])
                    .env(variables.collect()),
            )
        }));
        if let Some(id) = plan.resume.clone() {
            let request =
                LoadSessionRequest::new(id.clone(), &plan.folder).mcp_servers(servers.clone());
            // It replays the conversation, which the feed has already.
            let is_loaded = greeting.agent_capabilities.load_session
                && tokio::select! {
                    loaded = agent.send_request(request).block_task() => loaded.is_ok(),
                    () = async { while events.recv().await.is_some() {} } => false,
                };
            while events.try_recv().is_ok() {}
            if is_loaded {
                return Ok(id.into());
            }
            record(
                format!("{id}:lost"),
                Entry::Notice {
                    text: "The earlier conversation could not be opened, so this is a new one."
                        .into(),
                },
            );
        }
        let opened = agent
            .send_request(NewSessionRequest::new(&plan.folder).mcp_servers(servers))
            .block_task()
            .await;
        Ok(opened.map_err(|error| Refused(explain(&error, plan)))?.session_id)
    }

    /// The outer error ends the agent.
    async fn turn(&mut self, id: &SessionId, text: String) -> Result<Result<Outcome, String>> {
        let mut transcript = Transcript::new(self.progress.clone(), self.record.clone());
        let prompt =
            PromptRequest::new(id.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        let mut answered = std::pin::pin!(self.agent.send_request(prompt).block_task());
        let (mut asked, mut deadline) =
            (Vec::<(Box<RequestPermissionRequest>, Responder<_>)>::new(), None);
        loop {
            tokio::select! {
                biased;
                Some(event) = self.events.recv(), if asked.len() < MAX_OPEN_REQUESTS => match event {
                    Event::Update(update) => transcript.take(*update),
                    Event::Asks(request, responder) if self.plan.tools.is_none() || deadline.is_some() => {
                        reply(*responder, once(&request.options)[1].map(|index| &request.options[index]));
                    }
                    Event::Asks(request, responder) => asked.push((request, *responder)),
                },
                Some(order) = self.orders.recv() => match order {
                    Order::Answer(index) if !asked.is_empty() => {
                        let (request, responder) = asked.remove(0);
                        reply(responder, request.options.get(index));
                    }
                    Order::Cancel => {
                        let _ = self.agent.send_notification(CancelNotification::new(id.clone()));
                        asked.drain(..).for_each(|(_, responder)| reply(responder, None));
                        self.progress.send_modify(|progress| progress.request = None);
                        deadline.get_or_insert(Instant::now() + CANCEL_PATIENCE);
                    }
                    _ => {}
                },
                answer = &mut answered => return Ok(match answer {
                    _ if deadline.is_some() => Ok(Outcome::Interrupted),
                    Ok(answer) if answer.stop_reason == StopReason::EndTurn => Ok(Outcome::Done),
                    Ok(answer) if answer.stop_reason == StopReason::Cancelled => Ok(Outcome::Interrupted),
                    Ok(answer) => Err(format!("It stopped early: {:?}.", answer.stop_reason)),
                    Err(_) if self.agent.is_incoming_closed() => bail!(EXITED),
                    Err(error) => Err(explain(&error, &self.plan)),
                }),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => bail!("it did not heed the cancel"),
            }
            // An answer that is on its way belongs to the request that was shown, not to the next.
            if let Some((request, _)) = asked
                .first()
                .filter(|_| self.progress.borrow().request.is_none() && self.orders.is_empty())
            {
                let choices = request.options.iter().map(|option| option.name.clone()).collect();
                let dialog = Dialog {
                    id: janus_protocol::unique_number(),
                    choices,
                    ..describe(&request.tool_call.fields)
                };
                self.progress.send_modify(|progress| {
                    progress.request = Some(Permission { dialog, once: once(&request.options) })
                });
            }
        }
    }
}

/// Ids and order differ between agents, so only the kind tells.
fn once(options: &[PermissionOption]) -> [Option<usize>; 2] {
    [PermissionOptionKind::AllowOnce, PermissionOptionKind::RejectOnce]
        .map(|kind| options.iter().position(|option| option.kind == kind))
}

fn reply(responder: Responder<RequestPermissionResponse>, option: Option<&PermissionOption>) {
    let selected = option.map(|option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    });
    let _ = responder.respond(RequestPermissionResponse::new(
        selected.unwrap_or(RequestPermissionOutcome::Cancelled),
    ));
}

fn explain(error: &Error, plan: &Plan) -> String {
    let (code, details) = (
        i32::from(error.code),
        error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default(),
    );
    let said = format!("{code} {}{details}", error.message).to_lowercase();
    let has_status = said.split(|each: char| !each.is_alphanumeric()).any(|word| word == "401");
    if code == AUTHENTICATION_REQUIRED
        || has_status
        || SIGNS_OF_NO_SIGN_IN.iter().any(|sign| said.contains(sign))
    {
        format!("{} It said: {}", plan.signed_out, error.message)
    } else {
        error.message.clone()
    }
}
