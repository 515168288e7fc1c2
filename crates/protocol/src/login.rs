//! How a login shell is asked a question, whatever its start-up files do.
//!
//! The hub asks for the PATH on ssh's command line, to find `janus`. A host asks for the whole
//! environment. Either way the shell is a throw-away one that never touches the link.

pub const PATIENCE_SECONDS: u64 = 10;
/// The exit status of [`remote_command`] when there is no `janus`.
pub const NOT_FOUND: i32 = 127;

/// `install` uses this folder of the home when a `janus` that it cannot replace is on the PATH.
pub const PREFERRED_FOLDER: &str = ".local/share/janus/bin";

/// What a person is told after the exit status [`NOT_FOUND`].
pub fn not_found(address: &crate::Address) -> String {
    let host = address.host();
    let advice = install_advice(address);
    format!("janus was not found on {host}, on the PATH of an interactive login. {advice}")
}

pub fn install_advice(address: &crate::Address) -> String {
    format!("To install this version there: janus install on {}", address.destination())
}

/// These keep start-up files from drawing prompts or starting tmux.
pub const PROBE_VARIABLES: [(&str, &str); 2] = [("TERM", "dumb"), ("TMUX", "/dev/null,0,0")];

/// The probe's standard input. Blank lines answer any `read`. The last line runs only if a start-up
/// file replaced the shell with another, which has lost `-c` and reads commands instead. That one
/// is started again as an interactive shell; in fish, `$0` is empty.
pub fn probe_input(question: &str) -> String {
    format!(
        "\n\n\ntest -z \"$0\" && exec fish -i -c '{question}'; exec \"$0\" -i -c '{question}'\n"
    )
}

/// The command that ssh runs to start `janus <role>`.
pub fn remote_command(role: &str) -> String {
    with_login_path(&format!("command -v janus >/dev/null || exit {NOT_FOUND}; exec janus {role}"))
}

/// Returns a command for ssh that runs `steps` with the PATH on which `janus` is looked for. The
/// account's shell may be any, so this is one quoted argument for `sh`, with no `!`, line break,
/// single quote or doubled backslash in it.
pub fn with_login_path(steps: &str) -> String {
    let variables = PROBE_VARIABLES.map(|(name, value)| format!("{name}={value}")).join(" ");
    let ticks = (1..=PATIENCE_SECONDS).map(|tick| tick.to_string()).collect::<Vec<_>>().join(" ");
    let script = [
        r#"ask="printenv PATH | sed s/^/JANUS_FOUND:/""#.into(),
        r#"again="test -z \"\$0\" && exec fish -i -c \"$ask\"; exec \"\$0\" -i -c \"$ask\"""#.into(),
        r#"set -- -l -i -c "$ask""#.into(),
        r#"case $SHELL in *csh) again=$ask; set -- -l;; esac"#.into(),
        format!(r#"login() {{ {{ echo; echo; echo; echo "$again"; }} | {variables} "$SHELL" "$@"; echo JANUS_FOUND:; }}"#),
        // The blank lines end the timer, by a broken pipe, as soon as the answer is in.
        format!(r#"timer() {{ for tick in {ticks}; do sleep 1; echo || exit; done; echo JANUS_FOUND:; }}"#),
        r#"found=$({ login "$@" & timer & } </dev/null 2>/dev/null | LC_ALL=C sed -n -e "/JANUS_FOUND:/{" -e "s/.*JANUS_FOUND://p" -e q -e "}")"#.into(),
        r#"export PATH="${found:+$found:}$PATH:$HOME/.cargo/bin:$HOME/.local/bin""#.into(),
        format!(r#"test -x "$HOME/{PREFERRED_FOLDER}/janus" && PATH=$HOME/{PREFERRED_FOLDER}:$PATH"#),
        steps.into(),
    ];
    format!("exec /bin/sh -c '{}'", script.join("; "))
}
