//! An isolated process's environment: the user's, less credentials and the places that it cannot
//! reach.

use std::collections::BTreeSet;
use std::path::Path;

use janus_protocol::{Environment, TAB_SECRET};
use janus_secrets::Sensitivity;

const OUT_OF_REACH: [&str; 24] = [
    "JANUS_HOME",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "KUBECONFIG",
    "AWS_CONFIG_FILE",
    "CLOUDSDK_CONFIG",
    "GNUPGHOME",
    "KRB5CCNAME",
    "HISTFILE",
    "TMP",
    "TEMP",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "NPM_CONFIG_CACHE",
    "GOPATH",
    "GOCACHE",
    "GOMODCACHE",
    "GRADLE_USER_HOME",
    "PIP_CACHE_DIR",
];
/// The workspace's home has git settings of its own, made from these.
const GIT_SETTINGS: [&str; 5] = [
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_VALUE_",
    "GIT_CONFIG_PARAMETERS",
];

/// Also returns the names of the secrets that it leaves out.
pub fn inside(
    outside: &Environment,
    home: &Path,
    keeps: impl Fn(&str) -> bool,
) -> (Environment, BTreeSet<String>) {
    let sensitivity = |name: &str| Sensitivity::of(name, outside.text(name).unwrap_or_default());
    let mut environment = outside.only(|name| {
        let is_dropped = sensitivity(name) != Sensitivity::Plain
            || OUT_OF_REACH.contains(&name.to_uppercase().as_str())
            || GIT_SETTINGS.iter().any(|start| name.starts_with(start));
        let is_moved =
            janus_harness::KNOWN.iter().any(|cli| cli.table().folder_variables.contains(&name));
        !is_moved && (!is_dropped || keeps(name))
    });
    // A tab that is launched from inside an agent does not miss that agent's own secrets.
    let mut own = outside.clone();
    janus_harness::remove_markers(&mut own);
    let names = own.iter().filter_map(|(name, _)| name.to_str());
    let is_missed = |name: &&str| {
        matches!(sensitivity(name), Sensitivity::Secret | Sensitivity::LeadsToSecret)
            && environment.get(name).is_none()
            && *name != TAB_SECRET
            && !GIT_SETTINGS.iter().any(|start| name.starts_with(start))
            && !OUT_OF_REACH.contains(name)
    };
    let dropped = names.filter(is_missed).map(String::from).collect();

    let tmp = home.join("tmp");
    environment.set("HOME", home);
    ["TMPDIR", "XDG_RUNTIME_DIR"].iter().for_each(|name| environment.set(name, &tmp));
    environment.set("GOMODCACHE", home.join(".cache/go-mod"));
    // zsh keeps its here-documents under this prefix, and not in TMPDIR.
    environment.set("TMPPREFIX", tmp.join("zsh"));
    if cfg!(target_os = "macos") {
        // Apple's git and make note here where the real tools are, which the user's own would obey.
        environment.set("xcrun_db", tmp.join("xcrun_db"));
    }
    (environment, dropped)
}
