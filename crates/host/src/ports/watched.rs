//! What is known of one tab's ports, and when they are looked at again.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use janus_protocol::{NetworkState, OpenPort, State, Status};
use janus_sys::network::Listening;
use janus_sys::{ProcessSet, locked};
use tokio::sync::Notify;

use super::scan::{PLUMBING, Round, Server, program_of};
use crate::isolation::network::Network;

/// A job that a tab has left running may begin to listen without a word, for this long.
const JOB_PATIENCE: Duration = Duration::from_secs(60);

pub struct Subject {
    pub processes: ProcessSet,
    pub network: Option<Arc<Network>>,
    /// Janus itself has the program listen on these.
    pub hidden: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Working,
    /// Something has happened since the last look.
    Stirred,
    /// It has just become quiet, and may have left a job running.
    Settling,
    AwaitingJob {
        until: Instant,
    },
    AtRest,
}

struct Known {
    activity: Activity,
    leader: Option<u32>,
    /// Owners are searched for only when the network's listeners differ from these.
    listeners: Option<Vec<Listening>>,
    servers: Vec<Server>,
    /// These were the tab's processes when it last settled.
    members: Vec<u32>,
}

pub struct Watched {
    pub(super) subject: Subject,
    known: Mutex<Known>,
    /// Looks take turns, so that an older one never overwrites a newer.
    looking: Mutex<()>,
    stirred: Arc<Notify>,
    changed: Notify,
}

impl Watched {
    pub(super) fn new(subject: Subject, stirred: Arc<Notify>) -> Self {
        let known = Known {
            activity: Activity::AtRest,
            leader: None,
            listeners: None,
            servers: Vec::new(),
            members: Vec::new(),
        };
        Self {
            subject,
            known: Mutex::new(known),
            looking: Mutex::default(),
            stirred,
            changed: Notify::new(),
        }
    }

    /// This also holds for a tab that has no network of its own.
    pub fn is_network_kept(&self) -> bool {
        self.subject.network.as_ref().is_none_or(|network| network.is_kept())
    }

    /// Notes that something has happened in the tab, and adds its ports to its status.
    pub fn amend(&self, status: &mut Status) {
        let mut known = locked(&self.known);
        // A shell works for as long as its server runs, which is no reason to go on looking.
        let may_begin_to_listen = status.state == State::Working && known.servers.is_empty();
        let activity = if may_begin_to_listen { Activity::Working } else { Activity::Stirred };
        if std::mem::replace(&mut known.activity, activity) == Activity::AtRest {
            self.stirred.notify_one();
        }
        known.leader = status.pid;
        status.ports = known.servers.iter().map(Server::describe).collect();
        status.network = Some(NetworkState::Machine);
        if let Some(network) = &self.subject.network {
            let news = network.news.borrow();
            (status.refused, status.network) = (news.refused.clone(), Some(news.state()));
        }
    }

    /// Returns when [`Self::amend`] would add something else than it did to `published`.
    pub async fn changes_from(&self, published: Option<&Status>) {
        let (Some(network), Some(status)) = (&self.subject.network, published) else {
            return self.changed.notified().await;
        };
        let mut news = network.news.subscribe();
        let differs = news.wait_for(|news| {
            news.refused != status.refused || Some(news.state()) != status.network
        });
        tokio::select! {
            () = self.changed.notified() => {}
            () = async { drop(differs.await) } => {}
        }
    }

    /// This blocks.
    pub fn list_now(&self) -> Vec<OpenPort> {
        self.look(&mut Round::new()).iter().map(Server::describe).collect()
    }

    pub(super) fn server_processes(&self) -> Vec<u32> {
        locked(&self.known).servers.iter().map(|server| server.pid).collect()
    }

    /// A server has ended, although another process may still hold its socket.
    pub(super) fn doubt(&self) {
        let mut known = locked(&self.known);
        known.listeners = None;
        if known.activity == Activity::AtRest {
            known.activity = Activity::Settling;
            self.stirred.notify_one();
        }
    }

    pub(super) fn is_due(&self) -> bool {
        locked(&self.known).activity != Activity::AtRest
    }

    /// This blocks.
    pub(super) fn look_as_planned(&self, round: &mut Round) {
        let planned = locked(&self.known).activity;
        let next = match planned {
            Activity::Working => Activity::Working,
            Activity::Stirred => Activity::Settling,
            Activity::AwaitingJob { until } if Instant::now() < until => planned,
            _ if self.has_new_job(round) => {
                Activity::AwaitingJob { until: Instant::now() + JOB_PATIENCE }
            }
            _ => Activity::AtRest,
        };
        let mut known = locked(&self.known);
        if known.activity == planned {
            known.activity = next;
        }
        drop(known);
        self.look(round);
    }

    fn has_new_job(&self, round: &Round) -> bool {
        let members = round.members(self.subject.processes);
        let mut known = locked(&self.known);
        let (earlier, leader) =
            (std::mem::replace(&mut known.members, members.clone()), known.leader);
        drop(known);
        let is_new = |pid: &u32| Some(*pid) != leader && earlier.binary_search(pid).is_err();
        members.into_iter().filter(is_new).any(|pid| !PLUMBING.contains(&program_of(pid).as_str()))
    }

    /// This blocks.
    pub(super) fn look(&self, round: &mut Round) -> Vec<Server> {
        let (_turn, Subject { processes, network, hidden }) =
            (locked(&self.looking), &self.subject);
        let mut listeners = round.listeners(network.as_ref().map(|own| own.namespace)).to_vec();
        listeners.retain(|listener| !hidden.contains(&listener.address.port()));
        if locked(&self.known).listeners.replace(listeners.clone()).as_ref() != Some(&listeners) {
            let servers = round.servers(*processes, &listeners);
            if let Some(network) = network {
                network.forget_refusals_of(|port| servers.iter().any(|own| own.port() == port));
            }
            if std::mem::replace(&mut locked(&self.known).servers, servers.clone()) != servers {
                self.changed.notify_one();
            }
        }
        locked(&self.known).servers.clone()
    }
}
