//! Values that must not reach a log, and the five tokens that Janus forwards.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::ids::random;

#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn random() -> Self {
        Self(format!("{:016x}{:016x}", random(), random()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Secret")
    }
}

pub type Tokens = BTreeMap<Token, Secret>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Token {
    Github,
    Claude,
    Codex,
    Opencode,
    Gemini,
}

impl Token {
    pub const ALL: [Self; 5] =
        [Self::Github, Self::Claude, Self::Codex, Self::Opencode, Self::Gemini];

    pub fn name(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Gemini => "gemini",
        }
    }

    pub fn file_name(self) -> String {
        format!("{}-token", self.name())
    }

    pub fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Github => &["GH_TOKEN"],
            Self::Claude => &["CLAUDE_CODE_OAUTH_TOKEN"],
            Self::Codex => &["OPENAI_API_KEY"],
            Self::Opencode => &["OPENCODE_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
        }
    }
}
