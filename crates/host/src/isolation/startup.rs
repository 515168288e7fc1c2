//! Brings the shells' start-up files and all that they source, less the secrets that they set.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use janus_protocol::Environment;
use janus_secrets::{Mask, Sensitivity};

use super::plan::{Entry, Plan};
use super::shell::{self, Cleaned, Variables};

const FILES: &str = ".profile .bash_profile .bash_login .bashrc .bash_aliases .zshenv .cshrc \
    .tcshrc .login .config/fish/config.fish .config/fish/conf.d/*.fish .oh-my-zsh/custom/*.zsh";
const FISH_VARIABLES: &str = ".config/fish/fish_variables";
/// These are in `ZDOTDIR`, which `.zshenv` may have set.
const ZSH_FILES: [&str; 4] = [".zshenv", ".zprofile", ".zshrc", ".zlogin"];
/// A file that lies beside one of these belongs to a published plugin or toolchain.
const LICENSES: [&str; 4] = ["LICENSE", "LICENSE.md", "LICENSE.txt", "COPYING"];
/// One of these shows that a folder is a person's own all the same.
const OWN_FILES: &str = "zshrc .zshrc bashrc .bashrc gitconfig .gitconfig config.fish";
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
/// A shorter secret may also be part of a path or a word.
const MIN_UNIQUE_BYTES: usize = 16;

pub fn bring_all(plan: &mut Plan) {
    let mut variables = Variables::of(plan.environment);
    for file in files_in(plan.user) {
        bring(plan, &file, &mut variables);
    }
    bring_fish_variables(plan);
    let folder = variables.first("ZDOTDIR").map_or(plan.user, Path::new).to_owned();
    if !plan.is_too_wide(&folder) {
        plan.bring_folder(&folder);
    }
    ZSH_FILES.iter().for_each(|name| bring(plan, &folder.join(name), &mut variables));
}

fn files_in(user: &Path) -> Vec<PathBuf> {
    let home = glob::Pattern::escape(&user.to_string_lossy());
    let found =
        FILES.split_whitespace().filter_map(|name| glob::glob(&format!("{home}/{name}")).ok());
    found.flatten().flatten().collect()
}

/// Has the mask learn the secrets that start-up files write out. The shell that launched a tab may
/// have lacked them. This blocks.
pub fn learn_secrets(environment: &Environment, mask: &Mask) {
    let Some(user) = environment.text("HOME").map(Path::new) else { return };
    let (mut variables, mut seen) = (Variables::of(environment), HashSet::new());
    let mut read = |file: PathBuf, variables: &mut Variables| {
        let mut unread = vec![file];
        while let Some(file) = unread.pop() {
            let Some(real) = file.canonicalize().ok().filter(|real| seen.insert(real.clone()))
            else {
                continue;
            };
            let text = read_script(&real).unwrap_or_default();
            let Cleaned { dropped: names, arguments, .. } =
                shell::without_secrets(&text, environment, &[]);
            arguments.iter().for_each(|secret| mask.learn_unless_example(secret));
            if !names.is_empty() {
                let values = shell::without_secrets(&text, environment, &names).granted;
                let written_out = values.iter().filter(|(_, value)| !value.contains(['$', '`']));
                written_out.for_each(|(name, value)| mask.learn_setting(name, value));
            }
            let folder = real.parent().unwrap_or(&real);
            shell::follow(&text, folder, variables, &mut |sourced, _| unread.push(sourced));
        }
    };
    files_in(user).into_iter().for_each(|file| read(file, &mut variables));
    let folder = variables.first("ZDOTDIR").map_or(user, Path::new).to_owned();
    ZSH_FILES.iter().for_each(|name| read(folder.join(name), &mut variables));
}

/// Fish keeps what `set -U` has set in a file of its own, which it must be able to replace.
fn bring_fish_variables(plan: &mut Plan) {
    let Some(text) = read_script(&plan.user.join(FISH_VARIABLES)) else { return };
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        let (start, value) = line.trim_end().split_once(':').unwrap_or_default();
        let name = start.rsplit(' ').next().unwrap_or_default().to_owned();
        let may_be_secret = start.contains("--export") || name == name.to_uppercase();
        if plan.granted_variables.contains(&name) {
            plan.literals.push((name, value.into()));
        } else if may_be_secret && Sensitivity::of(&name, value) != Sensitivity::Plain {
            plan.dropped.insert(name);
            continue;
        }
        kept += line;
    }
    plan.entries.insert(FISH_VARIABLES.into(), Entry::Copy(kept));
}

/// Brings what a script in `folder` sources.
pub fn bring_sourced(plan: &mut Plan, text: &str, folder: &Path, variables: &mut Variables) {
    shell::follow(text, folder, variables, &mut |file, variables| {
        let folder = file.parent().unwrap_or(&file);
        if plan.place_in_home(&file).is_none() && plan.policy.access_to(&file).is_some() {
            // The system's own scripts are there already.
            return;
        }
        if is_published(plan, folder) {
            plan.bring_folder(folder);
        }
        bring(plan, &file, variables);
    });
}

/// A plugin needs the files beside it. The user's own dotfiles may have a license too.
fn is_published(plan: &Plan, folder: &Path) -> bool {
    let Ok(real) = folder.canonicalize() else { return false };
    let own = [".bashrc", ".zshrc"].map(|name| plan.user.join(name).canonicalize());
    LICENSES.iter().any(|name| real.join(name).exists())
        && !plan.is_too_wide(&real)
        && !own.iter().flatten().any(|file| file.starts_with(&real))
        && !real.to_string_lossy().contains("dotfiles")
        && !OWN_FILES.split_whitespace().any(|name| real.join(name).exists())
}

fn bring(plan: &mut Plan, file: &Path, variables: &mut Variables) {
    let Ok(real) = file.canonicalize() else { return };
    if !plan.visit(file) {
        return;
    }
    let text = read_script(file).filter(|_| !plan.policy.hides(file));
    let Some(text) = text else {
        plan.omit_path(file, "a start-up file sources it, but it may hold secrets");
        // The shell would otherwise complain of it each time that it starts.
        return plan.edit(file, String::new());
    };
    let Cleaned { text: mut kept, dropped: names, granted, arguments } =
        shell::without_secrets(&text, plan.environment, plan.granted_variables);
    plan.literals.extend(granted);
    if !arguments.is_empty() {
        plan.omit_secrets_in(file, "its commands come without them");
    }
    for (name, value) in
        plan.dropped.iter().filter_map(|name| Some((name, plan.environment.text(name)?)))
    {
        if value.len() >= MIN_UNIQUE_BYTES && Sensitivity::of(name, value) == Sensitivity::Secret {
            kept = kept.replace(value, "left-out");
        }
    }
    // Any other name is in the environment as well, and is reported from there.
    plan.dropped.extend(names.into_iter().filter(|name| plan.environment.get(name).is_none()));
    if kept == text {
        plan.bring(file);
    } else {
        plan.edit(file, kept);
    }
    if plan.is_users_own(&real) {
        bring_sourced(plan, &text, real.parent().unwrap_or(&real), variables);
    }
}

pub fn read_script(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES)?;
    Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into())
}
