//! What OpenCode needs of the user's set-up, and its sign-ins.

use std::path::{Path, PathBuf};

use janus_protocol::Environment;
use serde_json::Value;

use super::{EXTRA_SETTINGS, TABLE, data};
use crate::cli::{config_folder, own_or_usual, read_json};
use crate::needs::parse_settings;
use crate::{Account, Cloud, Named, Needs, Places, Shape, SignIn, storage};

const SETTINGS: &str = "config.json opencode.json opencode.jsonc";
const COPIED: &str = "tui.json tui.jsonc package.json";
const LINKED: &str = "AGENTS.md agent agents command commands mode modes plugin plugins skill \
    skills themes tool tools";
/// These settings name commands and files.
const NAMING: &str = "instructions plugin mcp lsp formatter shell";
const USUAL_HOSTS: [&str; 7] = [
    "opencode.ai",
    "api.anthropic.com",
    "api.openai.com",
    "auth.openai.com",
    "chatgpt.com",
    "generativelanguage.googleapis.com",
    "openrouter.ai",
];

pub fn gather(places: &Places) -> Needs {
    let (mut needs, environment) = (Needs::default(), places.environment);
    let base = |variable, usual| config_folder(environment, variable, usual).unwrap_or_default();
    let mut files = Vec::new();
    for (folder, to) in [
        (base("XDG_CONFIG_HOME", ".config").join("opencode"), ".config/opencode"),
        (places.user().join(".opencode"), ".opencode"),
    ] {
        needs.link(&folder, to, LINKED);
        needs.copy(&folder, to, SETTINGS, &|text| places.moved(text));
        needs.copy(&folder, to, COPIED, &str::to_owned);
        // A linked plugin looks for its packages beside its original.
        needs.readable.push(folder.join("node_modules"));
        files.extend(SETTINGS.split_whitespace().map(|name| folder.join(name)));
    }
    needs.link(places.user(), "", ".agents/skills .claude/skills .claude/CLAUDE.md");
    let state = "opencode/model.json opencode/kv.json";
    needs.copy(&base("XDG_STATE_HOME", ".local/state"), ".local/state", state, &str::to_owned);
    needs.readable.extend(environment.text("OPENCODE_CONFIG_DIR").map(PathBuf::from));
    files.extend(environment.text("OPENCODE_CONFIG").map(PathBuf::from));

    needs.keep("OPENCODE_*");
    needs.keep(&TABLE.credential_variables.join(" "));
    for file in &files {
        note_settings(&mut needs, &storage::read(file).unwrap_or_default(), file.parent(), places);
    }
    let local = ["opencode.json", "opencode.jsonc"]
        .map(|name| places.local_files.get(name).map(String::as_str));
    for text in local.into_iter().chain([environment.text(EXTRA_SETTINGS)]).flatten() {
        note_settings(&mut needs, text, None, places);
    }
    needs.providers = own_or_usual(needs.providers.iter().map(String::as_str), &USUAL_HOSTS);
    let stored = read_json(&sign_ins(environment)[0].from).unwrap_or_default();
    let providers: Vec<_> =
        stored.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    needs.account = match Account::in_variables(environment, TABLE.credential_variables) {
        _ if !providers.is_empty() => Account::Other(providers.join(", ")),
        _ if !needs.clouds.is_empty() => Account::Other("a cloud provider".into()),
        account => account.unwrap_or_default(),
    };
    needs
}

fn note_settings(needs: &mut Needs, text: &str, folder: Option<&Path>, places: &Places) {
    let inserted =
        |start| text.split(start).skip(1).filter_map(|rest: &str| Some(rest.split_once('}')?.0));
    needs.variables.extend(inserted("{env:").map(String::from));
    let named = |path: &str| Named { text: path.into(), folder: folder.map(Into::into) };
    needs.named.extend(inserted("{file:").map(named));

    let settings = parse_settings(text);
    NAMING.split_whitespace().for_each(|key| needs.name(&settings[key], folder));
    needs.note_servers(&settings["mcp"]);
    ["mcp", "provider"].iter().for_each(|key| needs.note_literals(&settings[key]));
    for path in
        settings["skills"]["paths"].as_array().into_iter().flatten().filter_map(Value::as_str)
    {
        match path.strip_prefix("~/") {
            Some(name) => needs.link(places.user(), "", name),
            None => needs.readable.push(path.into()),
        }
    }
    let chosen = settings["model"].as_str().and_then(|model| Some(model.split_once('/')?.0));
    let listed = settings["provider"].as_object().into_iter().flatten().map(|(id, _)| id.as_str());
    for id in listed.chain(chosen) {
        let option =
            |name: &str| settings["provider"][id]["options"][name].as_str().map(String::from);
        needs.providers.extend(option("baseURL").or(option("endpoint")));
        if id == "amazon-bedrock" {
            needs.clouds.push(Cloud::Aws { profile: option("profile"), region: option("region") });
        } else if id.starts_with("google-vertex") {
            needs.clouds.push(Cloud::Google { region: option("location") });
        }
    }
}

pub fn sign_ins(environment: &Environment) -> Vec<SignIn> {
    let folder = data(environment).unwrap_or_default().join("opencode");
    vec![
        SignIn {
            expiry: "/expires",
            returned: "type access refresh accountId key",
            // Another type of entry names settings to fetch and obey.
            accepts: |_, entry| entry["type"] == "oauth" || entry["type"] == "api",
            ..SignIn::new(folder.join("auth.json"), ".local/share/opencode/auth.json", Shape::Map)
        },
        SignIn {
            expiry: "/tokens/expiresAt",
            returned: "tokens clientInfo serverUrl",
            ..SignIn::new(
                folder.join("mcp-auth.json"),
                ".local/share/opencode/mcp-auth.json",
                Shape::Map,
            )
        },
    ]
}
