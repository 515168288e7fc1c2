//! The settings of package managers, which a workspace needs to reach the user's registries.

use std::path::{Path, PathBuf};

use janus_protocol::Environment;

use super::credentials::{setting_in, without_credentials};
use super::plan::{Entry, Plan};

/// They name registries and mirrors, and are copied without their lines that sign in.
pub const SETTINGS: &str = ".npmrc .yarnrc .yarnrc.yml .cargo/config.toml .config/pip/pip.conf \
    .pip/pip.conf .config/uv/uv.toml";
/// These settings name a file of certificates to trust, such as a company's.
const CERTIFICATE_SETTINGS: [&str; 5] =
    ["cafile", "cainfo", "cert", "caFilePath", "httpsCaFilePath"];

pub fn bring(plan: &mut Plan) {
    let (user, environment) = (plan.user, plan.environment);
    for (name, original) in settings(user, environment) {
        let kept = without_credentials(name.as_ref(), &original, plan.granted_variables);
        if kept != original {
            plan.omit_secrets_in(
                &place(user, environment, name),
                "it comes without its lines that sign in",
            );
        }
        let files = original
            .lines()
            .map(setting_in)
            .filter(|(name, _)| CERTIFICATE_SETTINGS.contains(name));
        for file in
            files.map(|(_, path)| janus_home::in_home(user, path)).filter(|file| file.is_file())
        {
            plan.bring(&file);
        }
        plan.entries.insert(name.into(), Entry::Copy(kept));
    }
}

/// Returns the name and the text of each file of a package manager's settings that the user has.
pub fn settings(user: &Path, environment: &Environment) -> Vec<(&'static str, String)> {
    let read = |name| Some((name, std::fs::read_to_string(place(user, environment, name)).ok()?));
    SETTINGS.split_whitespace().filter_map(read).collect()
}

/// Returns the web addresses in those files, which are those of registries and proxies.
pub fn addresses(user: &Path, environment: &Environment) -> Vec<String> {
    let all = settings(user, environment);
    all.iter().flat_map(|(_, text)| web_addresses(text)).map(String::from).collect()
}

fn web_addresses(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .lines()
        .filter(|line| !line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(['#', ';']));
    let words = lines.flat_map(|line| line.split([' ', '\t', '=', '"', '\'', ',', '<', '>']));
    // Cargo writes `sparse+` ahead of an address.
    words.filter_map(|word| word.get(word.find("http://").or(word.find("https://"))?..))
}

/// Returns where the user keeps what usually has this path in a home.
pub fn place(user: &Path, environment: &Environment, name: &str) -> PathBuf {
    match (name.strip_prefix(".cargo/"), environment.text("CARGO_HOME")) {
        (Some(rest), Some(cargo)) => Path::new(cargo).join(rest),
        _ => user.join(name),
    }
}

#[test]
fn addresses_are_found_in_each_kind_of_settings() {
    let text = "\u{feff}# http://old\r\nregistry=http://localhost:4873/\r\nindex = \"sparse+https://mirror/\"\n";
    assert_eq!(Vec::from_iter(web_addresses(text)), ["http://localhost:4873/", "https://mirror/"]);
}
