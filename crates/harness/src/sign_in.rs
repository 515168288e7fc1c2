//! The files in which the CLIs keep their sign-ins, each read as a set of entries.

use std::path::PathBuf;

use serde_json::{Map, Value};

/// A file holds one entry for each account or server, under a key.
pub type Entries = Map<String, Value>;

const MCP_IN_CLAUDE: &str = "mcpOAuth";

#[derive(Clone)]
pub struct SignIn {
    pub from: PathBuf,
    /// This is its place in an isolated workspace's home.
    pub to: &'static str,
    pub shape: Shape,
    /// This points at the field of an entry that grows with each renewal.
    pub expiry: &'static str,
    /// An entry can name a server to call or a file to send. So of what a workspace writes, only
    /// numbers, switches and these fields go back to the user. There are spaces between them.
    pub returned: &'static str,
    /// Whether an entry with this key may go back at all.
    pub accepts: fn(&str, &Value) -> bool,
    pub locks: Option<Locks>,
    /// On macOS the sign-in is in this item of the keychain, if that exists, and not in the file.
    pub keychain: Option<KeychainItem>,
}

/// The folders that Claude Code makes beside the file.
#[derive(Clone, Copy)]
pub struct Locks {
    /// To renew, it takes this, and then the name of the file's folder with `.lock` added. If the
    /// second is taken, it lets go of the first and tries again within 2 s.
    pub renewal: &'static str,
    pub writing: &'static str,
}

#[derive(Clone)]
pub struct KeychainItem {
    pub service: String,
    pub account: String,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// The file is encrypted, and counts as one entry.
    Opaque,
    /// The file is one entry.
    Whole,
    /// Each field is an entry, bar `mcpOAuth`, whose own fields are.
    Map,
    /// Each item is an entry, with its key in this field.
    List(&'static str),
}

impl SignIn {
    pub(crate) fn new(from: PathBuf, to: &'static str, shape: Shape) -> Self {
        let accepts = |_: &str, _: &Value| true;
        Self {
            from,
            to,
            shape,
            expiry: "/none",
            returned: "",
            accepts,
            locks: None,
            keychain: None,
        }
    }
}

impl Shape {
    /// Returns nothing for a file that is half written.
    pub fn split(self, text: &str) -> Option<Entries> {
        let only = |entry| Entries::from_iter([(String::new(), entry)]);
        match (self, serde_json::from_str(text.trim_start_matches('\u{feff}'))) {
            (Self::Opaque, _) => (!text.is_empty()).then(|| only(text.into())),
            (Self::Whole, Ok(entry @ Value::Object(_))) => Some(only(entry)),
            (Self::Map, Ok(Value::Object(mut entries))) => {
                if let Some(Value::Object(servers)) = entries.shift_remove(MCP_IN_CLAUDE) {
                    let named = servers
                        .into_iter()
                        .map(|(name, entry)| (format!("{MCP_IN_CLAUDE}/{name}"), entry));
                    entries.extend(named);
                }
                Some(entries)
            }
            (Self::List(field), Ok(Value::Array(items))) => {
                items.into_iter().map(|item| Some((item[field].as_str()?.into(), item))).collect()
            }
            _ => None,
        }
    }

    /// Returns nothing if there is to be no file.
    pub fn join(self, entries: &Entries) -> Option<String> {
        let first = entries.values().next()?;
        let whole = match self {
            Self::Opaque => return first.as_str().map(Into::into),
            Self::Whole => first.clone(),
            Self::List(_) => entries.values().cloned().collect(),
            Self::Map => {
                let mut whole = Value::Null;
                for (key, entry) in entries {
                    match key.split_once('/') {
                        Some((MCP_IN_CLAUDE, name)) => whole[MCP_IN_CLAUDE][name] = entry.clone(),
                        _ => whole[key] = entry.clone(),
                    }
                }
                whole
            }
        };
        serde_json::to_string_pretty(&whole).ok()
    }
}
