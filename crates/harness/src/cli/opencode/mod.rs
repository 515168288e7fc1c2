//! OpenCode.

mod events;
mod needs;
mod record;
mod screen;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_protocol::{Environment, Secret, Token};
use serde_json::{Value, json};

use super::{Cli, Setup, Sight, Timing, config_folder, team_server};
use crate::record::Batch;
use crate::{Moment, Needs, Places, SignIn};

const EXTRA_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const USER: &str = "opencode";

pub struct OpenCode;

impl Cli for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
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
        setup.environment.set("OPENCODE_SERVER_PASSWORD", password.expose());
        setup.option("--hostname", Some("127.0.0.1"));
        setup.option("--port", Some(&port.to_string()));
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--session", setup.resume);
        setup.option("--prompt", setup.spec.prompt.as_deref());
        setup.listener = Some(Box::new(move |emit| events::follow(port, &password, emit)));
        Ok(())
    }

    fn token(&self) -> Option<Token> {
        Some(Token::Opencode)
    }

    fn settings_variables(&self) -> &'static [&'static str] {
        &[
            "OPENCODE_CONFIG",
            "OPENCODE_CONFIG_DIR",
            "OPENCODE_PERMISSION",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
        ]
    }

    fn credential_variables(&self) -> &'static [&'static str] {
        &[
            "OPENCODE_API_KEY",
            "ANTHROPIC_API_KEY",
            "OPENAI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
            "OPENROUTER_API_KEY",
        ]
    }

    fn needs(&self, places: &Places) -> Needs {
        needs::gather(places)
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        needs::sign_ins(environment)
    }

    fn project_files(&self) -> &'static str {
        "AGENTS.md opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc \
         .opencode/agent .opencode/agents .opencode/command .opencode/commands .opencode/plugin \
         .opencode/plugins .opencode/skill .opencode/skills .opencode/tool .opencode/tools"
    }

    /// It has a Google provider of its own.
    fn wants(&self, token: Token) -> bool {
        matches!(token, Token::Github | Token::Opencode | Token::Gemini)
    }

    fn disarm(&self, environment: &mut Environment) -> Result<()> {
        // An agent's own rules would win over the general ones.
        let denied = json!({"*": "deny"});
        environment.set("OPENCODE_PERMISSION", denied.to_string());
        environment.set(EXTRA_SETTINGS, json!({"default_agent": "janus-monitor", "agent": {"janus-monitor": {"mode": "primary", "permission": denied}}}).to_string());
        Ok(())
    }

    fn settle_records(&self, folder: &Path) -> Result<()> {
        record::checkpoint(&folder.join(self.records()[0]))
    }

    fn records(&self) -> &'static [&'static str] {
        &[".local/share/opencode/opencode.db", ".local/share/opencode/opencode.db-wal"]
    }

    fn own_files(&self) -> &'static str {
        "/.local/share/opencode/* !/.local/share/opencode/plans /.local/state/opencode \
         /.config/opencode/*.json /.config/opencode/*.jsonc /.config/opencode/.gitignore \
         /.config/opencode/bun.lock"
    }

    fn temporary_files(&self) -> &'static str {
        ".bun-*"
    }

    fn find_record(&self, _: &str, environment: &Environment) -> Option<PathBuf> {
        Some(data(environment)?.join("opencode/opencode.db")).filter(|path| path.exists())
    }

    fn read_record(&self, path: &Path, conversation: &str, position: u64) -> Result<Batch> {
        record::read(path, conversation, position)
    }

    fn install_command(&self) -> Option<&'static str> {
        Some("npm install -g opencode-ai")
    }

    fn markers(&self) -> &'static [&'static str] {
        &[
            "OPENCODE",
            "OPENCODE_PID",
            "OPENCODE_RUN_ID",
            "OPENCODE_PROCESS_ROLE",
            "OPENCODE_SERVER_PASSWORD",
            "AGENT",
        ]
    }

    fn drops_early_keys(&self) -> bool {
        true
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        screen::look(moment.screen)
    }
}

fn data(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "XDG_DATA_HOME", ".local/share")
}
