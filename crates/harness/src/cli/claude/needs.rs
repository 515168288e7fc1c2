//! What Claude Code needs of the user's set-up, its sign-in and its memory.

use std::path::{Path, PathBuf};

use janus_protocol::Environment;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{TABLE, first_run};
use crate::cli::{config_folder, own_or_usual, read_json, read_settings};
use crate::needs::{is_on, parse_settings};
use crate::{
    Account, Belonging, Cloud, KeychainItem, Locks, Named, Needs, Places, Shape, Sharing, SignIn,
};

const LINKED: &str = "CLAUDE.md keybindings.json loop.md agent-memory agents commands hooks \
    output-styles plugins rules skills themes workflows";
/// These settings name commands and files. Others, such as `permissions`, name what to keep away from.
const NAMING: &str = "hooks statusLine subagentStatusLine fileSuggestion processWrapper env \
    mcpServers extraKnownMarketplaces";
const HELPERS: &str = "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh \
    otelHeadersHelper proxyAuthHelper customHeadersHelper";
const BASE_URLS: &str = "ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL \
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL ANTHROPIC_AWS_BASE_URL ANTHROPIC_FOUNDRY_BASE_URL";
/// It shortens the name of a project's folder to this, and adds a hash.
const MAX_NAME_UNITS: usize = 200;

fn folder(environment: &Environment) -> PathBuf {
    config_folder(environment, "CLAUDE_CONFIG_DIR", ".claude").unwrap_or_default()
}

pub fn user_settings(environment: &Environment) -> Value {
    read_settings(&folder(environment).join("settings.json"))
}

pub fn gather(places: &Places) -> Needs {
    let (mut needs, folder) = (Needs::default(), folder(places.environment));
    needs.link(&folder, ".claude", LINKED);
    needs.copy(&folder, ".claude", "plugins/installed_plugins.json", &|text| places.moved(text));
    needs.copy(&folder, ".claude", "settings.json", &|text| settings_inside(text, places));
    let state = first_run::path(places.environment).unwrap_or_default();
    needs.copy(state.parent().unwrap_or(&folder), "", ".claude.json", &first_run::without_projects);
    ["CLAUDE.md", "rules"].iter().for_each(|name| needs.instruct(&folder.join(name)));
    bring_from_above(&mut needs, places);
    for name in ["CLAUDE.local.md", "CLAUDE.md"] {
        let text = places.local_files.get(name).cloned();
        needs
            .instructions
            .extend(text.map(|text| Named { text, folder: Some(places.source.into()) }));
    }

    let own = user_settings(places.environment);
    let local = |name| parse_settings(places.local_files.get(name).map_or("", String::as_str));
    let all = [
        read_json(&state).unwrap_or_default(),
        first_run::set_up_of_source(places).into(),
        own.clone(),
        local(".mcp.json"),
        local(".claude/settings.local.json"),
    ];
    for settings in &all {
        for part in NAMING.split_whitespace().map(|key| &settings[key]) {
            needs.name(part, None);
            needs.note_literals(part);
        }
        for (name, value) in settings["env"].as_object().into_iter().flatten() {
            needs.own_variables.set(name, value.as_str().map_or(value.to_string(), Into::into));
        }
    }
    for name in HELPERS.split_whitespace() {
        needs.helpers.extend(own[name].as_str().map(|command| (name.into(), command.into())));
        needs.name(&all[all.len() - 1][name], None);
    }
    let markets = read_json(&folder.join("plugins/known_marketplaces.json")).unwrap_or_default();
    let markets = markets.as_object().into_iter().flatten();
    needs.readable.extend(
        markets.filter_map(|(_, market)| market["installLocation"].as_str()).map(PathBuf::from),
    );
    choose_provider(&mut needs, places.environment);
    needs
}

/// Its helpers run outside, and variables that lead there give way to the workspace's own.
fn settings_inside(text: &str, places: &Places) -> String {
    let original = parse_settings(text);
    let Value::Object(mut settings) = original.clone() else { return text.into() };
    for name in HELPERS.split_whitespace().filter(|name| original[name].is_string()) {
        settings.insert(name.into(), format!("{} {name}", places.helper_command).into());
    }
    if original["autoMemoryDirectory"]
        .as_str()
        .is_some_and(|folder| Path::new(folder).is_absolute())
    {
        settings.shift_remove("autoMemoryDirectory");
    }
    if let Some(Value::Object(variables)) = settings.get_mut("env") {
        variables.retain(|name, _| {
            let is_proxy = name.to_uppercase().ends_with("_PROXY");
            let is_aws_file =
                ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].contains(&name.as_str());
            !(is_aws_file || is_proxy && places.is_offline)
        });
    }
    let settings = Value::Object(settings);
    if settings == original { text.into() } else { format!("{settings:#}") }
}

/// It reads the instructions in every folder above a project, and the clone has other folders above it.
fn bring_from_above(needs: &mut Needs, places: &Places) {
    for (height, above) in places.source.ancestors().enumerate().skip(1) {
        for name in ["CLAUDE.md", "CLAUDE.local.md"] {
            let to = format!(".claude/rules/above-{height}-{name}").into();
            needs.instruct(&above.join(name));
            needs.belongings.push(Belonging {
                from: above.join(name),
                to,
                sharing: Sharing::Linked,
            });
        }
        needs.left.push((
            above.join(".mcp.json"),
            "it lies above the project. Move its servers to the project or to your user settings",
        ));
    }
}

fn choose_provider(needs: &mut Needs, environment: &Environment) {
    let mut environment = environment.clone();
    environment.overlay(&needs.own_variables);
    let text = |name| environment.text(name).map(String::from);
    let uses = |names: &[&str]| {
        names.iter().any(|name| is_on(&environment, &format!("CLAUDE_CODE_USE_{name}")))
    };
    needs.keep("ANTHROPIC_* CLAUDE_CODE_*");
    let is_subscribed = sign_ins(&environment).iter().any(|sign_in| {
        read_json(&sign_in.from).is_some_and(|entries| entries["claudeAiOauth"].is_object())
    });
    needs.account = if uses(&["BEDROCK", "MANTLE", "ANTHROPIC_AWS"]) {
        needs.clouds.push(Cloud::Aws { profile: text("AWS_PROFILE"), region: text("AWS_REGION") });
        Account::Other("Bedrock".into())
    } else if uses(&["VERTEX", "ANTHROPIC_GOOGLE_CLOUD"]) {
        needs.clouds.push(Cloud::Google { region: text("CLOUD_ML_REGION") });
        Account::Other("Vertex".into())
    } else if uses(&["FOUNDRY"]) {
        needs.keep("AZURE_*");
        let resource = text("ANTHROPIC_FOUNDRY_RESOURCE");
        needs
            .providers
            .extend(resource.map(|name| format!("https://{name}.services.ai.azure.com")));
        Account::Other("Foundry".into())
    } else if needs.helpers.contains_key("apiKeyHelper") {
        Account::Other("apiKeyHelper".into())
    } else {
        let stored = if is_subscribed { Account::Subscription } else { Account::None };
        Account::in_variables(&environment, TABLE.credential_variables).unwrap_or(stored)
    };
    let own = BASE_URLS.split_whitespace().filter_map(|name| environment.text(name));
    needs.providers.extend(own_or_usual(own, &["api.anthropic.com"]));
    needs.providers.extend(is_subscribed.then(|| "https://platform.claude.com".into()));
}

pub fn sign_ins(environment: &Environment) -> Vec<SignIn> {
    let moved = ["CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CONFIG_DIR"]
        .into_iter()
        .find_map(|name| environment.text(name));
    let from = moved.map_or(folder(environment), Into::into).join(".credentials.json");
    let suffix = moved.map(|folder| format!("-{}", hex::encode(&Sha256::digest(folder)[..4])));
    let item = KeychainItem {
        service: format!("Claude Code-credentials{}", suffix.unwrap_or_default()),
        account: environment.text("USER").unwrap_or_default().into(),
    };
    vec![SignIn {
        expiry: "/expiresAt",
        returned: "accessToken refreshToken scope scopes subscriptionType rateLimitTier \
            serverName serverUrl clientId clientSecret",
        accepts: |key, _| key == "claudeAiOauth" || key.starts_with("mcpOAuth/"),
        locks: Some(Locks { renewal: ".oauth_refresh.lock", writing: ".storage-write.lock" }),
        keychain: cfg!(target_os = "macos").then_some(item),
        ..SignIn::new(from, ".claude/.credentials.json", Shape::Map)
    }]
}

pub fn memory(project: &Path, environment: &Environment) -> Option<PathBuf> {
    if let Some(own) = user_settings(environment)["autoMemoryDirectory"].as_str() {
        return Some(Path::new(environment.text("HOME")?).join(own.trim_start_matches("~/")));
    }
    Some(project_folder(project, environment)?.join("memory"))
}

pub fn project_folder(project: &Path, environment: &Environment) -> Option<PathBuf> {
    Some(folder(environment).join("projects").join(name_of(project.to_str()?)))
}

/// Returns the name of the folder in which it keeps a project's conversations and memory.
fn name_of(project: &str) -> String {
    let plain = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric);
    let name: String = project.encode_utf16().map(|unit| plain(unit).unwrap_or('-')).collect();
    if name.len() <= MAX_NAME_UNITS {
        return name;
    }
    let hash = project
        .encode_utf16()
        .fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let rests =
        std::iter::successors(Some(hash.unsigned_abs()), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<_> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..MAX_NAME_UNITS], digits.iter().rev().collect::<String>())
}
