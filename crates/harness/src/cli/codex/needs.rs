//! What Codex needs of the user's set-up, and its sign-ins.

use std::path::Path;

use janus_protocol::Environment;
use serde_json::Value;

use super::home;
use crate::cli::{entries, own_or_usual, read_json};
use crate::needs::strings;
use crate::{Account, Cloud, Needs, Places, Shape, SignIn, storage};

const LINKED: &str = "AGENTS.md AGENTS.override.md agents plugins prompts rules skills themes";
/// These settings name commands and files.
const NAMING: &str = "notify hooks mcp_servers model_instructions_file model_catalog_json \
    experimental_compact_prompt_file agents skills marketplaces otel";
/// These fields of a server or a provider name variables.
const VARIABLE_FIELDS: &str =
    "env_key env_vars env_http_headers bearer_token_env_var http_headers_helper_env_vars";

pub fn gather(places: &Places) -> Needs {
    let (mut needs, folder) = (Needs::default(), home(places.environment).unwrap_or_default());
    needs.link(&folder, ".codex", LINKED);
    needs.link(places.user(), "", ".agents/skills .agents/plugins");
    needs.copy(&folder, ".codex", ".env environments.toml hooks.json", &str::to_owned);
    needs.name(&read_json(&folder.join("hooks.json")).unwrap_or_default(), None);
    needs.left.push((
        folder.join("memories"),
        "Codex builds it from the conversations of all your projects",
    ));

    // It keeps the approval of each hook under the path of the file that defines it.
    let hooks_in = |folder: &Path| format!("\"{}:", folder.join("hooks.json").display());
    let edit = |text: &str| {
        let text = text.replace(&hooks_in(&folder), &hooks_in(&places.home.join(".codex")));
        text.replace(
            &hooks_in(&places.source.join(".codex")),
            &hooks_in(&places.clone.join(".codex")),
        )
    };
    let main = read(&folder.join("config.toml"));
    // Each profile has a file of its own.
    for file in entries(&folder) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name == "config.toml" || name.ends_with(".config.toml") {
            needs.copy(&folder, ".codex", &name, &edit);
            note_settings(&mut needs, &read(&file), &main, &folder);
        }
    }
    choose_account(&mut needs, &main, &folder, places.environment);
    needs
}

fn read(path: &Path) -> Value {
    toml::from_str(&storage::read(path).unwrap_or_default()).unwrap_or_default()
}

/// A profile may choose a provider that the `main` settings define.
fn note_settings(needs: &mut Needs, settings: &Value, main: &Value, folder: &Path) {
    let id = settings["model_provider"].as_str().unwrap_or_default();
    let own = &settings["model_providers"][id];
    let provider = if own.is_null() { &main["model_providers"][id] } else { own };
    for part in NAMING.split_whitespace().map(|key| &settings[key]).chain([provider]) {
        needs.name(part, Some(folder));
    }
    let servers =
        settings["mcp_servers"].as_object().into_iter().flatten().map(|(_, server)| server);
    for user in servers.chain([provider]) {
        let names = VARIABLE_FIELDS.split_whitespace().flat_map(|field| strings(&user[field]));
        needs.variables.extend(names.map(String::from));
        needs.note_literals(&user["env"]);
        needs.note_literals(&user["http_headers"]);
    }
    let text = |value: &Value| value.as_str().map(String::from);
    needs
        .literals
        .extend(text(&provider["experimental_bearer_token"]).map(|token| ("token".into(), token)));
    needs.providers.extend(text(&provider["base_url"]));
    if id.starts_with("amazon-bedrock") {
        let aws = &provider["aws"];
        needs
            .clouds
            .push(Cloud::Aws { profile: text(&aws["profile"]), region: text(&aws["region"]) });
    } else if id == "gcp" || provider["gcp"].is_object() {
        needs.clouds.push(Cloud::Google { region: text(&provider["gcp"]["location"]) });
    }
}

fn choose_account(needs: &mut Needs, settings: &Value, folder: &Path, environment: &Environment) {
    needs.keep("CODEX_* OPENAI_*");
    let stored = read_json(&folder.join("auth.json")).unwrap_or_default();
    needs.account = match settings["model_provider"].as_str() {
        Some(id) if id != "openai" => Account::Other(format!("the provider {id}")),
        _ if stored["tokens"].is_object() => Account::Subscription,
        _ if stored.is_object() => Account::Other("a stored key".into()),
        _ if settings["cli_auth_credentials_store"] == "keyring" => {
            let reason = "its sign-in is in the keyring. Set cli_auth_credentials_store to \"file\", and sign in again";
            needs.left.push((folder.into(), reason));
            Account::Other("the keyring".into())
        }
        _ => Account::in_variables(environment, &["CODEX_ACCESS_TOKEN"]).unwrap_or_default(),
    };
    if needs.providers.is_empty() && needs.clouds.is_empty() {
        let own = [&settings["openai_base_url"], &settings["chatgpt_base_url"]].map(Value::as_str);
        let own = own.into_iter().flatten().chain(environment.text("OPENAI_BASE_URL"));
        needs.providers = own_or_usual(own, &["api.openai.com", "auth.openai.com", "chatgpt.com"]);
    }
}

pub fn sign_ins(environment: &Environment) -> Vec<SignIn> {
    let folder = home(environment).unwrap_or_default();
    vec![
        SignIn {
            expiry: "/last_refresh",
            returned: "auth_mode OPENAI_API_KEY tokens last_refresh",
            ..SignIn::new(folder.join("auth.json"), ".codex/auth.json", Shape::Whole)
        },
        SignIn {
            expiry: "/expires_at",
            returned: "server_name server_url issuer client_id access_token refresh_token scopes",
            ..SignIn::new(folder.join(".credentials.json"), ".codex/.credentials.json", Shape::Map)
        },
    ]
}
