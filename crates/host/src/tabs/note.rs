//! What a tab's deposit with the keeper holds.

use anyhow::Result;
use janus_protocol::link::Program;
use janus_protocol::{Environment, Secret, TabId};
use janus_sys::keeper::{Keepable, Receipt};
use janus_sys::{ProcessSet, Pty};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::driver::Running;
use crate::isolation::Service;
use crate::keeping::journal::Journal;
use crate::keeping::{self, Kind};
use crate::program::{Host, LaunchContext, Provisions, TabSocket};
use crate::terminal::Kept;

/// This is a stored format. After it come the journal's two files, the terminal, the tab's socket,
/// the listener of each service, and that of the window.
#[derive(Serialize, Deserialize)]
pub struct TabNote {
    pub tab: TabId,
    pub program: Program,
    pub pid: u32,
    pub processes: ProcessSet,
    /// This is when the tab was opened, in milliseconds since 1970.
    pub opened: i64,
    pub secret: Secret,
    pub environment: Environment,
    /// Janus has the program listen on these.
    pub ports: Vec<u16>,
    pub provisions: Option<Provisions>,
    pub services: Vec<Service>,
    pub has_window: bool,
}

impl TabNote {
    pub fn of(
        program: &Program,
        age: u64,
        ports: &[u16],
        context: &LaunchContext,
        socket: &TabSocket,
        running: &Running,
    ) -> Self {
        let (mut program, provisions) = (program.clone(), context.provisions());
        if let Program::Harness(spec) = &mut program {
            spec.prompt = None;
        }
        let needs_environment = provisions.is_some() || program != Program::Shell;
        Self {
            tab: socket.tab,
            program,
            pid: running.pid,
            processes: context.processes,
            opened: Timestamp::now().as_millisecond().saturating_sub_unsigned(age),
            secret: socket.secret.clone(),
            environment: context.environment.only(|_| needs_environment),
            ports: ports.into(),
            provisions,
            services: socket.services.shared.iter().map(|(service, _)| service.clone()).collect(),
            has_window: running.window.is_some(),
        }
    }

    pub async fn deposit(
        self,
        host: &Host,
        receipt: Receipt,
        context: &LaunchContext,
        pty: &Pty,
        socket: &mut TabSocket,
        running: &mut Running,
    ) -> Result<Kept> {
        let journal = Journal::new()?;
        if let Some((network, provisions)) = context.network.as_ref().zip(self.provisions.as_ref())
        {
            network.leave_with(&host.keeper, provisions.workspace).await?;
        }
        let mut handles = Vec::from(journal.handles()?);
        handles.extend([pty.share()?, socket.listener.share()?]);
        handles.extend(socket.services.shared.drain(..).map(|(_, handle)| handle));
        handles.extend(running.window.take());
        keeping::deposit(&receipt, Kind::Tab, &self, handles).await?;
        Ok(Kept::new(receipt, journal))
    }
}
