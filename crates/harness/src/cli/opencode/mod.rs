//! OpenCode.

mod events;
mod record;
mod screen;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::{Environment, Secret, Token};

use super::{Cli, Setup, Sight, Timing, config_folder};
use crate::Moment;
use crate::record::Batch;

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

    fn find_record(&self, _: &str, environment: &Environment) -> Option<PathBuf> {
        Some(
            config_folder(environment, "XDG_DATA_HOME", ".local/share")?
                .join("opencode/opencode.db"),
        )
        .filter(|path| path.exists())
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
