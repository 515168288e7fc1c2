//! Variables by which a terminal or an agent tells its children where they run.
//!
//! In a tab they would be lies. Agents' markers are listed by name, since settings and tokens share
//! their prefixes.

use janus_protocol::Environment;

use crate::cli;

const TERMINAL_NAMES: &[&str] = &[
    janus_protocol::HUB_VARIABLE,
    "TMUX",
    "TMUX_PANE",
    "STY",
    "WINDOW",
    "WINDOWID",
    "TERMCAP",
    "COLUMNS",
    "LINES",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID",
    "TERM_FEATURES",
    "TERMINAL_EMULATOR",
    "LC_TERMINAL",
    "LC_TERMINAL_VERSION",
    "VTE_VERSION",
    "XTERM_VERSION",
    "TILIX_ID",
    "TERMINATOR_UUID",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
    "WT_SESSION",
    "WT_PROFILE_ID",
    "INSIDE_EMACS",
    "NVIM",
    "VIM_TERMINAL",
    "ZED_TERM",
    "VSCODE_INJECTION",
    "VSCODE_SHELL_INTEGRATION",
    "CURSOR_TRACE_ID",
    "CURSOR_AGENT",
    "__CFBundleIdentifier",
    "ASCIINEMA_REC",
    "ASCIINEMA_SESSION",
    "SSH_TTY",
    "GPG_TTY",
    "AI_AGENT",
    "SHLVL",
    "OLDPWD",
    "_",
];
const TERMINAL_PREFIXES: &[&str] = &[
    "KITTY_",
    "WEZTERM_",
    "ALACRITTY_",
    "GHOSTTY_",
    "ITERM_",
    "KONSOLE_",
    "GNOME_TERMINAL_",
    "WARP_",
    "HERDR_",
    "JANUS_TAB_",
];

pub fn remove_markers(environment: &mut Environment) {
    environment.retain(|name| {
        !TERMINAL_NAMES.contains(&name)
            && !TERMINAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && !cli::KNOWN.iter().any(|cli| cli.table().markers.contains(&name))
    });
}
