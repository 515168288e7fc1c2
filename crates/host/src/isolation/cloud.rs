//! Gives a CLI the credentials of the cloud provider that it uses, and no other profile's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption, Properties};
use janus_harness::{Cloud, Needs};
use janus_protocol::Environment;
use janus_sys::isolation::Access;
use serde_json::Value;

use super::plan::{Entry, Plan};

const AWS_VARIABLES: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    AWS_BEARER_TOKEN_BEDROCK AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_SESSION_NAME AWS_CONTAINER_*";
/// With one of these, AWS's libraries do not use the default profile's keys.
const AWS_KEYS: [&str; 2] = ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"];
const ROLE_KEYS: [&str; 2] = ["role_arn", "source_profile"];
const AWS_SERVICES: [&str; 3] = ["bedrock-runtime", "bedrock", "sts"];
/// With no credentials of their own, the clouds' libraries take the machine's from these.
const INSTANCE_METADATA: [&str; 2] = ["http://169.254.169.254", "http://[fd00:ec2::254]"];
const CONTAINER_METADATA: &str = "http://169.254.170.2";
/// With one of these, a CLI asks for no other credentials.
const GOOGLE_KEYS: [&str; 3] =
    ["GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "CLAUDE_CODE_SKIP_VERTEX_AUTH"];
const GOOGLE_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const GOOGLE_DEFAULT: &str = "application_default_credentials.json";

/// Adds the variables, helpers and addresses of each cloud to the needs, and its files to the plan.
pub fn bring(plan: &mut Plan, needs: &mut Needs, helper_command: &str) {
    let mut environment = plan.environment.clone();
    environment.overlay(&needs.own_variables);
    let mut aws = AwsFiles::default();
    for cloud in std::mem::take(&mut needs.clouds) {
        match cloud {
            Cloud::Aws { profile, region } => {
                let profile = profile.as_deref().or(environment.text("AWS_PROFILE"));
                let has_key = AWS_KEYS.iter().any(|name| environment.text(name).is_some());
                let own = match profile {
                    None if has_key => {
                        let (settings, _) = read_profile(plan.user, &environment, "default");
                        let region = settings.get("region").map(String::from);
                        aws.config
                            .extend(region.iter().map(|to| format!("[default]\nregion = {to}\n")));
                        region
                    }
                    _ => aws.add(
                        plan.user,
                        &environment,
                        profile.unwrap_or("default"),
                        helper_command,
                    ),
                };
                let set = environment.text("AWS_REGION").or(environment.text("AWS_DEFAULT_REGION"));
                let region = region.or(set.map(Into::into)).or(own).unwrap_or("us-east-1".into());
                needs.variables.extend(AWS_VARIABLES.split_whitespace().map(String::from));
                let hosts =
                    AWS_SERVICES.map(|service| format!("https://{service}.{region}.amazonaws.com"));
                needs.providers.extend(hosts);
                needs.providers.push(format!("https://bedrock-mantle.{region}.api.aws"));
                if !has_key && !aws.has_credentials() {
                    needs.identity_services.extend(aws_identity_services(&environment));
                }
            }
            Cloud::Google { region } => {
                let has_key = GOOGLE_KEYS.iter().any(|name| environment.text(name).is_some());
                if !bring_google(plan, &environment) && !has_key {
                    needs.identity_services.push(INSTANCE_METADATA[0].into());
                }
                needs.variables.push(GOOGLE_FILE.into());
                let own = region.map(|region| format!("{region}-aiplatform"));
                let services = ["aiplatform", "oauth2", "sts", "iamcredentials"]
                    .into_iter()
                    .chain(own.as_deref());
                needs
                    .providers
                    .extend(services.map(|service| format!("https://{service}.googleapis.com")));
            }
        }
    }
    needs.helpers.extend(aws.helpers);
    for (name, text) in [("config", aws.config), ("credentials", aws.credentials)] {
        if !text.is_empty() {
            plan.entries.insert(Path::new(".aws").join(name), Entry::Edited(text));
        }
    }
    needs.literals.extend(aws.literals);
}

/// These are the parts of the user's two files that the chosen profiles use.
#[derive(Default)]
struct AwsFiles {
    config: String,
    credentials: String,
    helpers: BTreeMap<String, String>,
    literals: Vec<(String, String)>,
    profiles: Vec<String>,
}

impl AwsFiles {
    fn has_credentials(&self) -> bool {
        let is_key =
            |name: &str| ["aws_secret_access_key", "web_identity_token_file"].contains(&name);
        !self.helpers.is_empty() || self.literals.iter().any(|(name, _)| is_key(name))
    }

    /// Adds the profile and those whose roles it takes on. Returns its region.
    fn add(
        &mut self,
        user: &Path,
        environment: &Environment,
        profile: &str,
        helper_command: &str,
    ) -> Option<String> {
        if self.profiles.iter().any(|added| added == profile) {
            return None;
        }
        self.profiles.push(profile.into());
        let (mut settings, mut keys) = read_profile(user, environment, profile);

        // A single sign-on opens all of the user's accounts, and a role's source profile may be an
        // administrator's. So only what they yield comes inside.
        let can_export = janus_sys::find_program("aws", environment, user).is_some();
        let is_role = can_export && settings.contains_key("source_profile");
        let is_sign_on = |key: &str| {
            key.starts_with("sso_") || key == "login_session" || is_role && ROLE_KEYS.contains(&key)
        };
        let sign_on: Vec<_> =
            settings.iter().map(|(key, _)| key.to_owned()).filter(|key| is_sign_on(key)).collect();
        let export = format!(
            "aws configure export-credentials --profile {}",
            crate::outside::quoted(profile)
        );
        let own = settings.remove("credential_process").or(keys.remove("credential_process"));
        if let Some(command) = own.or((!sign_on.is_empty()).then_some(export)) {
            sign_on.iter().for_each(|key| drop(settings.remove(key)));
            let name = format!("aws-{}", self.profiles.len());
            settings.insert("credential_process", format!("{helper_command} {name}"));
            self.helpers.insert(name, command);
        }
        self.config += &text_of(&heading_of(profile), &settings);
        self.credentials += &text_of(profile, &keys);
        let all = settings.iter().chain(keys.iter());
        self.literals.extend(all.map(|(key, value)| (key.into(), value.into())));
        if let Some(next) = settings.get("source_profile").or(keys.get("source_profile")) {
            self.add(user, environment, next, helper_command);
        }
        settings.get("region").map(Into::into)
    }
}

fn aws_identity_services(environment: &Environment) -> Vec<String> {
    let is_disabled = environment.text("AWS_EC2_METADATA_DISABLED") == Some("true")
        || environment.text("CLAUDE_CODE_SKIP_BEDROCK_AUTH").is_some();
    if environment.text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").is_some() {
        vec![CONTAINER_METADATA.into()]
    } else if let Some(own) = environment.text("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        vec![own.into()]
    } else if is_disabled || environment.text("AWS_WEB_IDENTITY_TOKEN_FILE").is_some() {
        Vec::new()
    } else {
        INSTANCE_METADATA.map(String::from).into()
    }
}

fn heading_of(profile: &str) -> String {
    if profile == "default" { profile.into() } else { format!("profile {profile}") }
}

/// Returns the profile's sections of the file of settings and of the file of keys.
fn read_profile(user: &Path, environment: &Environment, profile: &str) -> (Properties, Properties) {
    let section = |variable, usual, heading: &str| {
        let path = environment
            .text(variable)
            .map_or(user.join(usual), |path| janus_home::in_home(user, path));
        let options =
            ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        Ini::load_from_file_opt(path, options).ok()?.section(Some(heading)).cloned()
    };
    (
        section("AWS_CONFIG_FILE", ".aws/config", &heading_of(profile)).unwrap_or_default(),
        section("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", profile).unwrap_or_default(),
    )
}

fn text_of(heading: &str, section: &Properties) -> String {
    let lines: String = section.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    if lines.is_empty() { lines } else { format!("[{heading}]\n{lines}") }
}

/// The one file is opened although the rest of gcloud's folder stays hidden. Returns whether there
/// is one.
fn bring_google(plan: &mut Plan, environment: &Environment) -> bool {
    let usual = Path::new(".config/gcloud");
    let folder = environment.text("CLOUDSDK_CONFIG").map_or(plan.user.join(usual), PathBuf::from);
    let file = environment.text(GOOGLE_FILE).map_or(folder.join(GOOGLE_DEFAULT), PathBuf::from);
    let Ok(text) = std::fs::read_to_string(&file) else { return false };
    plan.policy.set(&file, Access::Read);
    plan.entries.insert(usual.join(GOOGLE_DEFAULT), Entry::Link(file));
    let credentials: Value = serde_json::from_str(&text).unwrap_or_default();
    if let Some(subject) = credentials["credential_source"]["file"].as_str() {
        plan.bring(subject.as_ref());
    }
    true
}
