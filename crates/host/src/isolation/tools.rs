//! Where the programs on the user's PATH lie, with what they need to run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use janus_protocol::Environment;

/// What lies beside a `bin` or `shims` folder and belongs to it. `etc` and `share` may hold
/// credentials.
const BESIDE: [&str; 13] = [
    "lib",
    "lib64",
    "libexec",
    "include",
    "pkg",
    "conf",
    "ssl",
    "versions",
    "version",
    "installs",
    "pyvenv.cfg",
    "share/terminfo",
    "plugins",
];
/// Variables that name a toolchain or its certificates.
const VARIABLES: [&str; 16] = [
    "RUSTUP_HOME",
    "NVM_DIR",
    "PYENV_ROOT",
    "GOROOT",
    "JAVA_HOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "HOMEBREW_PREFIX",
    "AWS_CA_BUNDLE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];
/// Thousands of links that all stay within the system's folders.
const SYSTEM: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

pub fn find(environment: &Environment) -> BTreeSet<PathBuf> {
    let mut paths: BTreeSet<_> =
        VARIABLES.iter().filter_map(|name| environment.text(name)).map(PathBuf::from).collect();
    let mut prefixes = BTreeSet::new();
    let folders = std::env::split_paths(environment.get("PATH").unwrap_or_default());
    for folder in folders.filter(|folder| {
        folder.is_absolute() && !SYSTEM.iter().any(|system| folder == Path::new(system))
    }) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for link in entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
            .map(|entry| entry.path())
        {
            let Some(program) = link.canonicalize().ok().filter(|program| program.is_file()) else {
                continue;
            };
            paths.extend(
                program
                    .ancestors()
                    .filter(|place| place.ends_with("node_modules"))
                    .last()
                    .map(Into::into),
            );
            prefixes.extend(
                program.parent().filter(|folder| folder.ends_with("bin")).map(PathBuf::from),
            );
            paths.insert(link);
        }
        prefixes.insert(folder);
    }
    let home = environment.text("HOME").map(Path::new);
    for folder in prefixes {
        // `~/bin` is no installation, and the folders beside it are the user's own.
        let is_own = folder.parent() == home;
        paths.extend(beside(&folder).filter(|part| !is_own || part.ends_with("lib")));
        paths.insert(folder);
    }
    paths
}

/// Returns what the programs in this folder need, if it is part of an installation.
pub fn beside(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_installed = folder.ends_with("bin") || folder.ends_with("shims");
    // Go compiles its library from `src`. Beside any other `bin`, that folder holds projects.
    let go_library = folder.with_file_name("src/runtime").is_dir().then_some("src");
    let parts = BESIDE.into_iter().chain(go_library);
    parts.filter(move |_| is_installed).map(|name| folder.with_file_name(name))
}
