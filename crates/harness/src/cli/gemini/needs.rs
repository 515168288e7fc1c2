//! What Gemini CLI needs of the user's set-up, its sign-ins and its memory.

use std::path::{Path, PathBuf};

use janus_protocol::Environment;
use serde_json::Value;

use super::{TABLE, home};
use crate::cli::{own_or_usual, read_json, read_settings};
use crate::needs::{is_on, parse_settings, strings};
use crate::{Account, Cloud, Needs, Places, Shape, SignIn, storage};

const LINKED: &str = "keybindings.json integrity.key agents commands extensions policies skills";
const COPIED: &str = "settings.json state.json google_accounts.json .env mcp-server-enablement.json \
    trusted_hooks.json acknowledgments/agents.json policy_integrity.json extension_integrity.json";
/// These settings name commands and files.
const NAMING: &str = "/hooks /mcpServers /mcp/serverCommand /tools/discoveryCommand \
    /tools/callCommand /context/includeDirectories /context/fileFiltering/customIgnoreFilePaths \
    /ui/theme";
const USUAL_HOSTS: [&str; 4] = [
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
    "www.googleapis.com",
];

pub fn gather(places: &Places) -> Needs {
    let (mut needs, folder) = (Needs::default(), home(places.environment).unwrap_or_default());
    let user = folder.parent().unwrap_or(places.user());
    needs.link(&folder, ".gemini", LINKED);
    needs.link(user, "", ".agents/skills");
    needs.copy(&folder, ".gemini", COPIED, &|text| places.moved(text));
    // The file in the home is every program's, so only the lines for this one come along.
    needs
        .copy(user, "", ".env", &|text| text.split_inclusive('\n').filter(is_for_gemini).collect());

    let own = read_settings(&folder.join("settings.json"));
    for name in strings(&own["context"]["fileName"]).into_iter().chain(["GEMINI.md"]) {
        needs.link(&folder, ".gemini", name);
        needs.instruct(&folder.join(name));
    }
    let local = places.local_files.get(".gemini/settings.json").map(|text| parse_settings(text));
    for settings in [&own].into_iter().chain(&local) {
        for part in NAMING.split_whitespace().filter_map(|key| settings.pointer(key)) {
            needs.name(part, None);
            needs.note_literals(part);
        }
        // A policy may deny a tool, so its folder comes along whole.
        for path in
            ["policyPaths", "adminPolicyPaths"].iter().flat_map(|key| strings(&settings[key]))
        {
            match path.strip_prefix("~/") {
                Some(name) => needs.link(places.user(), "", name),
                None => needs.readable.push(path.into()),
            }
        }
    }
    let variables =
        [folder.join(".env"), user.join(".env")].iter().find_map(|file| storage::read(file).ok());
    for line in variables.iter().flat_map(|text| text.lines()).filter(is_for_gemini) {
        if let Some((name, value)) = line.trim_start_matches("export ").split_once('=') {
            let value = value.trim().trim_matches(['"', '\'']);
            needs.own_variables.set(name.trim(), value);
            needs.literals.push((name.into(), value.into()));
        }
    }
    choose_provider(&mut needs, &own, &folder, places.environment);
    needs
}

fn is_for_gemini(line: &&str) -> bool {
    ["GEMINI_", "GOOGLE_"].iter().any(|start| line.trim_start_matches("export ").starts_with(start))
}

fn choose_provider(needs: &mut Needs, settings: &Value, folder: &Path, outside: &Environment) {
    let mut environment = needs.own_variables.clone();
    environment.overlay(outside);
    needs.keep("GEMINI_* GOOGLE_API_KEY GOOGLE_CLOUD_ACCESS_TOKEN");
    let chosen = settings["security"]["auth"]["selectedType"].as_str();
    let is_vertex =
        chosen.map_or(is_on(&environment, "GOOGLE_GENAI_USE_VERTEXAI"), |kind| kind == "vertex-ai");
    let has_stored_key = folder.join("gemini-credentials.json").exists();
    needs.account = if is_vertex {
        let region = environment.text("GOOGLE_CLOUD_LOCATION").map(Into::into);
        needs.clouds.push(Cloud::Google { region });
        Account::Other("Vertex".into())
    } else if chosen == Some("oauth-personal") && folder.join("oauth_creds.json").exists() {
        Account::Subscription
    } else {
        let stored = has_stored_key.then(|| Account::Other("a stored key".into()));
        Account::in_variables(&environment, TABLE.credential_variables)
            .or(stored)
            .unwrap_or_default()
    };
    let own =
        ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"].map(|name| environment.text(name));
    needs.providers = own_or_usual(own.into_iter().flatten(), &USUAL_HOSTS);
}

pub fn sign_ins(environment: &Environment) -> Vec<SignIn> {
    let folder = home(environment).unwrap_or_default();
    let file = |to: &'static str, shape| {
        SignIn::new(folder.join(to.trim_start_matches(".gemini/")), to, shape)
    };
    vec![
        SignIn {
            expiry: "/expiry_date",
            returned: "access_token refresh_token id_token token_type scope",
            ..file(".gemini/oauth_creds.json", Shape::Whole)
        },
        SignIn {
            expiry: "/updatedAt",
            returned: "serverName token clientId mcpServerUrl",
            ..file(".gemini/mcp-oauth-tokens.json", Shape::List("serverName"))
        },
        SignIn {
            accepts: |_, entry| entry.as_str().is_some_and(is_encrypted),
            ..file(".gemini/gemini-credentials.json", Shape::Opaque)
        },
    ]
}

/// It writes three numbers in hexadecimal, with colons between them.
fn is_encrypted(text: &str) -> bool {
    let is_number =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.trim().split(':').map(is_number).eq([true; 3])
}

/// A project that it has not met gets its folder's name, with a number if that is taken.
pub fn project_folder(project: &Path, environment: &Environment) -> Option<PathBuf> {
    let folder = home(environment)?;
    let registry = read_json(&folder.join("projects.json")).unwrap_or_default();
    let plain = project.file_name()?.to_string_lossy().to_lowercase();
    let words = plain.split(|each: char| !each.is_ascii_alphanumeric());
    let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let numbered = (1..).map(|number| format!("{stem}-{number}"));
    let taken = strings(&registry["projects"]);
    let name = match registry["projects"][project.to_str()?].as_str() {
        // A workspace can write its own registry, so a name must not lead anywhere else.
        Some(name) => Path::new(name).file_name()?.to_string_lossy().into(),
        None => [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| !taken.contains(&name.as_str()))?,
    };
    Some(folder.join("tmp").join(name))
}
