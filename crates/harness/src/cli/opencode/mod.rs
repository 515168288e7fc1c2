//! OpenCode.

mod events;
mod export;
mod needs;
mod record;
mod requests;
mod screen;
mod server;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_protocol::{Environment, Secret, Token};
use serde_json::{Value, json};

use super::{
    Cli, Joining, Listener, Setup, Sight, Table, Timing, UnknownCommand, config_folder, team_server,
};
use crate::conversation::{Intake, Listed, Piece};
use crate::record::Batch;
use crate::{Moment, Needs, Places, SignIn};

const EXTRA_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";
const USER: &str = "opencode";

const TABLE: Table = Table {
    name: "opencode",
    token: Some(Token::Opencode),
    install_command: Some("npm install -g opencode-ai"),
    settings_variables: &[
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_PERMISSION",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
    ],
    credential_variables: &[
        "OPENCODE_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "OPENROUTER_API_KEY",
    ],
    markers: &[
        "OPENCODE",
        "OPENCODE_PID",
        "OPENCODE_RUN_ID",
        "OPENCODE_PROCESS_ROLE",
        PASSWORD,
        "AGENT",
    ],
    project_files: "AGENTS.md opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc \
         .opencode/agent .opencode/agents .opencode/command .opencode/commands .opencode/plugin \
         .opencode/plugins .opencode/skill .opencode/skills .opencode/tool .opencode/tools",
    records: &[".local/share/opencode/opencode.db", ".local/share/opencode/opencode.db-wal"],
    own_files: "/.local/share/opencode/* !/.local/share/opencode/plans /.local/state/opencode \
         /.config/opencode/*.json /.config/opencode/*.jsonc /.config/opencode/.gitignore \
         /.config/opencode/bun.lock",
    temporary_files: ".bun-*",
    starts_with_record_alone: true,
    // It crashes if the last row of its start screen has no room for the folder's name.
    min_columns: 40,
    drops_early_keys: true,
    // It has a Google provider of its own.
    other_tokens: &[Token::Github, Token::Gemini],
    interrupt_keys: &["Esc", "Esc"],
    runs_pasted_commands: false,
    unknown_command: UnknownCommand::GoesToModel,
    aliases: &[
        ("clear", "new"),
        ("quit", "exit"),
        ("q", "exit"),
        ("summarize", "compact"),
        ("resume", "sessions"),
        ("continue", "sessions"),
    ],
    ..Table::AGENT
};

pub struct OpenCode;

impl Cli for OpenCode {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    /// Only its server says which conversation is this tab's. A plugin could too, but makes every
    /// start wait for npm.
    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--effort", &setup.spec.effort)?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        setup.ports.push(port);
        let own =
            setup.environment.text(EXTRA_SETTINGS).map_or(Ok(json!({})), serde_json::from_str);
        let mut extra = own
            .ok()
            .filter(|own: &Value| {
                own.is_object() && (own["mcp"].is_object() || own["mcp"].is_null())
            })
            .with_context(|| format!("{EXTRA_SETTINGS} is not a JSON object of settings."))?;
        extra["mcp"]["janus"] = json!({"type": "local", "command": team_server()?});
        setup.environment.set(EXTRA_SETTINGS, extra.to_string());
        let password = Secret::random();
        setup.environment.set("OPENCODE_SERVER_USERNAME", USER);
        setup.environment.set(PASSWORD, password.expose());
        setup.option("--hostname", Some("127.0.0.1"));
        setup.option("--port", Some(&port.to_string()));
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--session", setup.resume);
        setup.option("--prompt", setup.spec.prompt.as_deref());
        Ok(())
    }

    fn listener(
        &self,
        ports: &[u16],
        variables: &Environment,
        joining: Joining,
    ) -> Option<Listener> {
        let server = server::Server::new(*ports.first()?, &Secret::new(variables.text(PASSWORD)?));
        Some(Box::new(move |emit| events::follow(&server, joining, emit)))
    }

    fn needs(&self, places: &Places) -> Needs {
        needs::gather(places)
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        needs::sign_ins(environment)
    }

    fn disarm(&self, environment: &mut Environment) -> Result<()> {
        // An agent's own rules would win over the general ones.
        let denied = json!({"*": "deny"});
        environment.set("OPENCODE_PERMISSION", denied.to_string());
        environment.set(EXTRA_SETTINGS, json!({"default_agent": "janus-monitor", "agent": {"janus-monitor": {"mode": "primary", "permission": denied}}}).to_string());
        Ok(())
    }

    fn settle_records(&self, folder: &Path) -> Result<()> {
        record::checkpoint(&folder.join(self.table().records[0]))
    }

    fn find_record(&self, _: &str, environment: &Environment) -> Option<PathBuf> {
        Some(data(environment)?.join("opencode/opencode.db")).filter(|path| path.exists())
    }

    fn export(&self, record: &Path, id: &str, _: &Environment) -> Result<Vec<Piece>> {
        let content = export::session(record, id)?.to_string().into();
        Ok(vec![Piece { name: format!("{id}.json").into(), content }])
    }

    fn intake(&self, _: &mut Vec<Piece>, _: &Path, _: &Environment) -> Option<Intake> {
        Some(Intake::Command("import"))
    }

    fn renew_ids(&self, text: String, conversation: &str) -> String {
        export::renew_ids(&text, conversation)
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let record = self.find_record("", environment);
        record.and_then(|record| export::list(&record, folder).ok()).unwrap_or_default()
    }

    fn read_record(&self, path: &Path, conversation: &str, position: u64) -> Result<Batch> {
        record::read(path, conversation, position)
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        screen::look(moment.screen)
    }
}

fn data(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "XDG_DATA_HOME", ".local/share")
}
