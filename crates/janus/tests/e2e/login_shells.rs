//! Finding `janus` as an interactive login would.

use janus_testkit::{World, assert_contains};

/// `janus` is on the PATH only through the interactive part of these start-up files.
fn connects_through(shell: &str, files: &[(&str, &str)]) {
    let mut world = World::remote();
    world.set_on_devbox("SHELL", shell);
    world.devbox.write(".bashrc", "");
    world.devbox.write(".bash_profile", ". ~/.bashrc\n");
    files.iter().for_each(|(path, text)| drop(world.devbox.write(path, text)));
    world.settings("harnesses:\n  probe: {command: [sh, -c, 'echo mark=$MARK.; exec cat']}\n");
    world.open("harness probe on devbox");
    assert_contains(world.janus("screen probe"), "mark=set.");
    world.janus("close probe");
    world.assert_nothing_left();
}

const POSIX: &str = r#"printf '\033[31mwelcome\033[0m\n{"type":"reply"}\nno final newline'
case $- in *i*) printf 'Update? '; read answer; export PATH=$HOME/.tools:$PATH MARK=set;; esac
"#;

#[test]
fn bash() {
    connects_through("/bin/bash", &[(".bashrc", POSIX)]);
}

#[test]
fn zsh() {
    connects_through("/usr/bin/zsh", &[(".zshenv", "printf noise"), (".zshrc", POSIX)]);
}

#[test]
fn dash() {
    connects_through("/bin/dash", &[(".profile", "export ENV=$HOME/.dashrc"), (".dashrc", POSIX)]);
}

const FISH: (&str, &str) = (
    ".config/fish/config.fish",
    "printf noise\nif status is-interactive\n read answer\n set -x PATH $HOME/.tools $PATH\n set -x MARK set\nend\n",
);

#[test]
fn fish() {
    connects_through("/usr/bin/fish", &[FISH]);
}

#[test]
fn tcsh() {
    let file = "printf noise\nif ($?prompt) then\n set answer = $<\n setenv PATH ${HOME}/.tools:${PATH}\n setenv MARK set\nendif\n";
    connects_through("/usr/bin/tcsh", &[(".tcshrc", file)]);
}

#[test]
fn a_start_up_file_that_switches_shell() {
    connects_through(
        "/bin/bash",
        &[(".bashrc", "case $- in *i*) exec zsh;; esac"), (".zshrc", POSIX)],
    );
    connects_through("/bin/bash", &[(".bashrc", "case $- in *i*) exec fish;; esac"), FISH]);
}

#[test]
fn a_start_up_file_that_starts_tmux() {
    let file = format!("case $- in *i*) [ -n \"$TMUX\" ] || exec tmux;; esac\n{POSIX}");
    connects_through("/bin/bash", &[(".bashrc", &file)]);
}

#[test]
fn a_start_up_file_that_never_ends_falls_back_and_says_so() {
    let world = World::remote();
    world.devbox.write(".bash_profile", "sleep 999\n");
    world.devbox.sh("mkdir -p .local/bin; cp -P .tools/janus .local/bin");
    world.open("agent a on devbox");
    assert_contains(world.tab("a")["notices"].to_string(), "your shell did not finish starting");
}
#[test]
fn a_background_job_that_keeps_printing_does_not_break_the_link() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    world.devbox.append(
        ".bashrc",
        "case $- in *i*) ;; *) (while printf 'chatter\\0\\n'; do sleep 0.002; done) & ;; esac\n",
    );
    world.open("agent a on devbox");
    assert!(
        world
            .processes(&world.devbox, "bash -c")
            .iter()
            .any(|process| process.command.contains("remote-serve"))
    );
    let pid = world.pid("a");
    world.janus("send a seq 300000; echo end $((6*7))");
    world.wait_text("a", "end 42");
    assert_eq!((world.pid("a"), world.sign_ins()), (pid, 1));
}
