//! Brings what settings name: scripts with what they need to run, other files, and imports.

use std::path::{Path, PathBuf};

use janus_harness::Named;
use janus_protocol::Grant;
use janus_sys::isolation::Access;

use super::plan::{Entry, Omission, Plan};
use super::shell::{self, Variables};
use super::{startup, tools};

/// A script in one of these languages finds its modules beside it.
const MODULE_ENDINGS: [&str; 7] = ["py", "js", "mjs", "cjs", "ts", "rb", "pl"];
const SHELL_ENDINGS: [&str; 3] = ["sh", "bash", "zsh"];
/// A command that names such a file writes to it, and gets one of its own in the workspace.
const LOG_ENDINGS: [&str; 2] = ["log", "jsonl"];
/// One of these marks the top of a program that is a whole folder.
const PACKAGE_FILES: [&str; 4] = ["package.json", "pyproject.toml", "pyvenv.cfg", "deno.json"];
const MAX_PACKAGE_HEIGHT: usize = 3;
/// A path in one of these is the workspace's own, or nobody's.
const PASSING: [&str; 6] = ["/dev", "/proc", "/sys", "/tmp", "/var/tmp", "/private/tmp"];

/// Brings each file that a command or a path in the settings names.
pub fn bring(plan: &mut Plan, named: &Named) {
    for path in paths_in(plan, &named.text, named.folder.as_deref()) {
        if is_program(&path) {
            bring_program(plan, &path);
        } else if path.is_file() {
            if !has_ending(&path, &LOG_ENDINGS) {
                plan.bring(&path);
            }
        } else if !path.is_dir() {
            let what = plan.spell(&path);
            let reason = "your settings name this socket".into();
            plan.omit(Omission { grant: Some(Grant::Socket(what.clone())), what, reason });
        } else if is_package(&path) || path.join("SKILL.md").exists() {
            plan.bring_folder(&path);
        } else if !plan.is_too_wide(&path) && !is_readable(plan, &path) {
            plan.omit_path(&path, "your settings name this folder, which may hold anything");
        }
    }
}

/// Brings the programs that a script in `folder` runs and the files that it sources. Other files
/// that it mentions stay out.
pub fn bring_for_script(plan: &mut Plan, text: &str, folder: &Path) {
    startup::bring_sourced(plan, text, folder, &mut Variables::of(plan.environment));
    for path in paths_in(plan, text.trim_start_matches("#!"), None) {
        if is_program(&path) {
            bring_program(plan, &path);
        }
    }
}

/// Brings what a link in the user's set-up leads to.
pub fn bring_target(plan: &mut Plan, target: &Path) {
    if is_program(target) {
        bring_program(plan, target);
    } else if target.is_dir() {
        plan.bring_folder(target);
    } else {
        plan.bring(target);
    }
}

/// Brings a folder of hooks, and what each of them runs.
pub fn bring_hooks(plan: &mut Plan, folder: &Path) {
    plan.bring_folder(folder);
    let hooks = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    hooks.filter(|hook| is_program(hook)).for_each(|hook| bring_program(plan, &hook));
}

/// Brings the files that instructions import with `@`, and those that they import in turn.
pub fn bring_imports(plan: &mut Plan, instructions: &Named) {
    let names = instructions.text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    for name in names.flat_map(|name| [name, name.trim_end_matches(['.', ',', ';', ':', ')'])]) {
        let path = match name.strip_prefix("~/") {
            Some(rest) => plan.user.join(rest),
            None => instructions.folder.as_deref().unwrap_or(plan.source).join(name),
        };
        if !path.is_file() || !plan.visit(&path) || !plan.link(&path, None) {
            continue;
        }
        let text = startup::read_script(&path).unwrap_or_default();
        // Gemini CLI refuses an import that is a link.
        if let Some(to) = plan.place_in_home(&path) {
            plan.entries.entry(to).or_insert(Entry::Copy(text.clone()));
        }
        let folder = path.canonicalize().ok().and_then(|real| real.parent().map(Into::into));
        if plan.is_users_own(&path) {
            bring_imports(plan, &Named { text, folder });
        }
    }
}

/// Returns the paths in the text that exist and are not the system's.
fn paths_in(plan: &Plan, text: &str, folder: Option<&Path>) -> Vec<PathBuf> {
    let variables = Variables::of(plan.environment);
    // A path may have spaces, follow an option's `=`, or be in a command that is itself quoted.
    let inner = |word| shell::words(str::trim_matches(word, ['"', '\''])).chain([word]);
    let words = shell::words(text).flat_map(inner).filter_map(|word| word.rsplit('=').next());
    let words = words.chain([text]).filter(|word| folder.is_some() || word.contains(['/', '$']));
    let words =
        words.map(|word| word.trim_start_matches("file://")).filter(|word| !word.contains('\n'));
    let mut paths = Vec::new();
    for word in words.flat_map(|word| variables.expand(word, Path::new(""))) {
        let path = folder.unwrap_or(Path::new("")).join(word);
        if path.is_absolute() && has_ending(&path, &["md"]) {
            paths.extend(glob::glob(&path.to_string_lossy()).into_iter().flatten().flatten());
        } else if path.is_absolute() && path.exists() && Some(path.as_path()) != folder {
            paths.push(path);
        }
    }
    paths.retain(|path| {
        plan.place_in_home(path).is_some()
            || !is_readable(plan, path) && !PASSING.iter().any(|place| path.starts_with(place))
    });
    paths
}

fn bring_program(plan: &mut Plan, path: &Path) {
    if !plan.visit(path) || !plan.bring(path) {
        return;
    }
    let real = path.canonicalize().unwrap_or(path.into());
    let folder = real.parent().unwrap_or(&real);
    for place in [path, &real] {
        let above = place.ancestors().skip(1).take(MAX_PACKAGE_HEIGHT);
        if let Some(top) =
            above.take_while(|top| !plan.is_too_wide(top)).find(|top| is_package(top))
            && !holds_a_clis_files(plan, top)
        {
            plan.bring_folder(top);
        }
    }
    if !real.starts_with(plan.source) && !folder.parent().is_some_and(|top| plan.is_too_wide(top)) {
        for part in tools::beside(folder) {
            plan.offer(&part);
        }
    }
    if has_ending(&real, &MODULE_ENDINGS) {
        bring_modules(plan, &real);
    } else if let Some(text) = startup::read_script(&real).filter(|_| plan.is_users_own(&real))
        && (text.starts_with("#!") || has_ending(&real, &SHELL_ENDINGS))
    {
        bring_for_script(plan, &text, folder);
    }
}

/// Such a folder in the home may have a `package.json`, and holds conversations and sign-ins too.
fn holds_a_clis_files(plan: &Plan, folder: &Path) -> bool {
    let is_one = |name: &str| janus_harness::known_names().any(|cli| name == format!(".{cli}"));
    plan.place_in_home(folder).is_some_and(|place| place.to_str().is_some_and(is_one))
}

fn bring_modules(plan: &mut Plan, script: &Path) {
    const MAX_MODULES: usize = 100;
    let Some(folder) = script.parent().filter(|folder| !plan.is_too_wide(folder)) else { return };
    let beside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_module = |path: &PathBuf| {
        has_ending(path, &MODULE_ENDINGS)
            || path.ends_with("node_modules")
            || path.join("__init__.py").exists()
    };
    for module in beside.filter(is_module).take(MAX_MODULES) {
        plan.bring(&module);
    }
}

fn is_readable(plan: &Plan, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| plan.policy.access_to(&real) > Some(Access::Hidden))
}

fn is_package(folder: &Path) -> bool {
    PACKAGE_FILES.iter().any(|name| folder.join(name).exists())
}

fn is_program(path: &Path) -> bool {
    path.is_file()
        && (has_ending(path, &MODULE_ENDINGS)
            || has_ending(path, &SHELL_ENDINGS)
            || janus_sys::files::is_executable(path))
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}
