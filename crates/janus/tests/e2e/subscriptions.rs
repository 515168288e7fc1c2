//! Sign-ins have one truth on a machine, whoever renews them.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use janus_testkit::processes::Signal;
use janus_testkit::{Machine, Model, Subscription, World, assert_contains, assert_lacks, until};
use serde_json::{Value, json};

use crate::agents::{for_agents, texts, turn, world_with};

const CLAUDES_FILE: &str = ".claude/.credentials.json";
/// Claude Code renews a token this long before it expires.
const MARGIN_SECONDS: u64 = 300;

/// On the devbox the CLI trusts the project, and has no sign-in yet.
pub fn world_behind_proxy(name: &str) -> (World, Model) {
    let (mut world, model) = (World::remote(), Model::start());
    let proxy = model.proxy(&world.root().join("provider.pem"));
    let machine = &mut world.devbox;
    machine.install_agent(name, &model);
    machine.use_proxy(&proxy);
    machine.write(
        ".janus/trusted",
        json!([name, machine.project.canonicalize().unwrap()]).to_string(),
    );
    (world, model)
}

fn stored(machine: &Machine, path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_str(&machine.read(path)).unwrap_or_default()
}

#[test]
fn five_agents_and_the_users_own_get_through_twenty_renewals() {
    let (world, model) = world_behind_proxy("claude");
    let (devbox, subscription) = (&world.devbox, model.subscription());
    subscription.set_lifetime(MARGIN_SECONDS + 2);
    devbox.write(CLAUDES_FILE, Subscription::expired_for_claude());
    let launches = ["a on devbox", "b on devbox", "c on devbox", "d beside a", "e beside b"];
    let mut labels =
        launches.map(|launch| world.open(&format!("harness claude as {launch}"))).to_vec();

    for round in 1.. {
        let expiry =
            || stored(devbox, CLAUDES_FILE)["claudeAiOauth"]["expiresAt"].as_u64().unwrap();
        until(expiry, |expiry| {
            expiry / 1000 < UNIX_EPOCH.elapsed().unwrap().as_secs() + MARGIN_SECONDS
        });
        let text = format!("round-{round}");
        for label in &labels {
            world.janus(&format!("send {label} say {text}"));
        }
        // The user's own CLI would always be the first to renew, so it takes part in every other round.
        if round % 2 == 0 {
            assert_eq!(devbox.sh(&format!("claude -p 'say {text}' </dev/null")), text);
        }
        for label in &labels {
            until(|| texts(&world, label, "reply"), |replies| replies.last() == Some(&text));
        }
        match round {
            2 => drop((world.janus("sleep c"), world.janus("wake c"))),
            3 => drop(world.janus(&format!("close {}", labels.remove(2)))),
            4 => {
                world.signal(devbox, "host-serve", Signal::KILL);
                for label in &labels {
                    until(
                        || world.tab(label)["notices"].to_string(),
                        |all| all.contains("crashed"),
                    );
                }
            }
            6 => {
                world.lose_hosts(devbox);
                for label in &labels {
                    world.wait_for(label, "offline");
                    world.janus(&format!("wake {label}"));
                }
            }
            _ if round > 6 && subscription.renewals() >= 20 => break,
            _ => {}
        }
    }
    labels.iter().for_each(|label| drop(world.janus(&format!("close {label}"))));
    assert_eq!(subscription.refusals(), 0);
    assert_eq!(
        stored(devbox, CLAUDES_FILE)["claudeAiOauth"]["refreshToken"],
        subscription.refresh_token()
    );
}

#[test]
fn a_sign_in_made_inside_lasts() {
    let (world, model) = world_behind_proxy("claude");
    world.devbox.write(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
    world.janus("harness claude as first on devbox");
    world.wait_for("first", "idle,waiting");
    world.open("agent shell beside first");
    world.janus("send shell claude auth login");
    world.wait_text("shell", "Paste code");
    world.janus("keys shell code#state Enter");
    world.wait_text("shell", "Login successful");
    world.janus("close shell");
    world.janus("close first");

    assert_contains(world.devbox.read(CLAUDES_FILE), &model.subscription().refresh_token());
    world.devbox.write(".claude.json", "{}");
    world.open("harness claude as second on devbox");
    assert_eq!(turn(&world, "second", "say hello"), "idle");
    assert_eq!(model.steps()[0].key, "access-2");
}

#[test]
fn a_renewal_that_a_killed_host_missed_is_taken_back() {
    let (world, _model) = world_behind_proxy("claude");
    let signed_in = |token: &str, expiry: u64| {
        json!({"claudeAiOauth": {"accessToken": token, "expiresAt": expiry, "scopes": ["user:inference"]}}).to_string()
    };
    world.devbox.write(CLAUDES_FILE, signed_in("earlier", 8_000_000_000_000));
    world.open("harness claude as a on devbox");
    let copy = world.own_home("a").unwrap().join(CLAUDES_FILE);
    world.signal(&world.devbox, "host-serve", Signal::STOP);
    world.devbox.write(copy, signed_in("renewed", 9_000_000_000_000));
    world.signal(&world.devbox, "host-serve", Signal::KILL);
    until(|| world.devbox.read(CLAUDES_FILE), |own| own.contains("renewed"));
}

/// Writes an expired sign-in, and returns its path.
fn sign_in_with_subscription(machine: &mut Machine, name: &str) -> PathBuf {
    match name {
        "codex" => {
            machine.sh("sed -i /openai_base_url/d ~/.codex/config.toml; echo 'features.apps = false' >> ~/.codex/config.toml");
            machine.append(".codex/config.toml", "features.enable_request_compression = false\n");
            machine.write(".codex/auth.json", Subscription::expired_for_codex())
        }
        "opencode" => {
            machine.unset(&["OPENCODE_DISABLE_DEFAULT_PLUGINS"]);
            machine.write(".config/opencode/opencode.json", r#"{"autoupdate": false}"#);
            let entry = json!({"type": "oauth", "access": "access-1", "refresh": "refresh-1", "expires": 1000});
            machine.write(".local/share/opencode/auth.json", json!({"openai": entry}).to_string())
        }
        _ => {
            machine.sh(r#"sed -i 's/"security":{}/"security":{"auth":{"selectedType":"oauth-personal"}}/' ~/.gemini/settings.json"#);
            let entry = json!({"access_token": "access-1", "refresh_token": "refresh-1", "expiry_date": 1000});
            machine.write(".gemini/oauth_creds.json", entry.to_string())
        }
    }
}

/// The stored token of Janus's must not turn the subscription into billing by use either.
fn a_renewal_inside_reaches_the_user_at_once(name: &str, renewed: &str) {
    let (mut world, model) = world_behind_proxy(name);
    let file = sign_in_with_subscription(&mut world.devbox, name);
    if name != "opencode" {
        world.laptop.write(format!(".janus/{name}-token"), "metered-key");
    }
    world.janus(&format!("harness {name} as a on devbox with say hello"));
    until(|| world.devbox.read(&file), |own| own.contains(renewed));
    assert_eq!(model.subscription().refusals(), 0);
    assert!(model.steps().iter().all(|step| step.key != "metered-key"));
    let notices = world.tab("a")["notices"].to_string();
    assert_eq!(notices.contains("signed in with a subscription"), name != "opencode");
    world.janus("close a");
    assert_contains(world.devbox.read(&file), renewed);
    assert!(!file.is_symlink() && world.devbox.files(".janus/rescue").is_empty());
}

#[test]
fn codex_renews_for_the_user() {
    a_renewal_inside_reaches_the_user_at_once("codex", "refresh-2");
}

#[test]
fn opencode_renews_for_the_user() {
    a_renewal_inside_reaches_the_user_at_once("opencode", "refresh-2");
}

#[test]
fn gemini_renews_for_the_user() {
    a_renewal_inside_reaches_the_user_at_once("gemini", "id_token");
}

for_agents!(a_sign_in_file_is_lent_and_its_renewal_taken_back: pi qwen);

/// The scripted model cannot renew for these CLIs, so the test writes what they would.
fn a_sign_in_file_is_lent_and_its_renewal_taken_back(name: &str) {
    let (world, _model) = world_with(name);
    let file = if name == "pi" { ".pi/agent/auth.json" } else { ".qwen/oauth_creds.json" };
    let signed_in = |token: &str, expiry: u64| match name {
        "pi" => {
            json!({"anthropic": {"type": "oauth", "access": token, "refresh": token, "expires": expiry}})
        }
        _ => json!({"access_token": token, "refresh_token": token, "expiry_date": expiry}),
    };
    world.devbox.write(file, signed_in("earlier", 8_000_000_000_000).to_string());
    world.open(&format!("harness {name} as a on devbox"));
    let copy = world.own_home("a").unwrap().join(file);
    assert_contains(world.devbox.read(&copy), "earlier");
    let renewed = signed_in("renewed", 9_000_000_000_000);
    world.devbox.write(copy, renewed.to_string());
    until(|| stored(&world.devbox, file), |own| *own == renewed);
}

#[test]
fn a_harness_gets_only_its_own_token_and_githubs() {
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    for name in ["github", "codex", "opencode", "gemini"] {
        world.laptop.write(format!(".janus/{name}-token"), format!("CANARY-{name}"));
    }
    world.open("harness claude as a on devbox -y");
    turn(&world, "a", "run env > variables; echo $GH_TOKEN");
    let variables = world.devbox.read(world.path("a", "cwd").join("variables"));
    assert_lacks(variables.replace("GH_TOKEN=CANARY-github", ""), "CANARY");

    // The token has been printed, and so is in the CLI's own record of the conversation.
    world.janus("close a");
    let kept =
        world.devbox.files(".janus/conversations").into_iter().map(|file| world.devbox.read(file));
    let kept: String = kept.collect();
    assert!(
        kept.contains("echo $GH_TOKEN")
            && kept.contains("*************")
            && !kept.contains("CANARY")
    );
}
