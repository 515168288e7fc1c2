//! Bedrock, Vertex, gateways and a company's proxy, each behind a stand-in on loopback.

use janus_testkit::{Model, World, assert_contains, assert_lacks, until};
use serde_json::json;

use crate::agents::{for_each_agent, turn, world_with};
use crate::subscriptions::world_behind_proxy;

for_each_agent!(all: an_offline_workspace_reaches_the_gateway_that_the_user_has_set);

/// Returns the credential that reached the model, online and offline. No other must be in reach.
fn key_used(world: &mut World, model: &Model) -> String {
    // Nothing but the stand-ins may be asked for credentials.
    world
        .devbox
        .export(&[("AWS_EC2_METADATA_DISABLED", "true"), ("METADATA_SERVER_DETECTION", "none")]);
    world.devbox.write(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
    world.settings("harnesses:\n  claude: {args: [--permission-mode, manual]}\n");
    let real = world.devbox.home.display();
    let search =
        format!("grep -Rs CANARY ~/.aws ~/.config {real}/.aws {real}/.config {real}/.vault; env\n");
    for (label, option) in [("online", "-w"), ("offline", "--offline")] {
        world.open(&format!("harness claude as {label} on devbox -y {option}"));
        let clone = world.path(label, "cwd");
        world.devbox.write(clone.join("search"), &search);
        assert_eq!(turn(world, label, "run sh search > found"), "idle");
        let found = world.devbox.read(clone.join("found"));
        assert_contains(&found, "HOME=");
        assert_lacks(found, "CANARY");
    }
    model.steps().pop().unwrap().key
}

const OTHER_PROFILE: &str = "[other]\naws_access_key_id = CANARY\naws_secret_access_key = CANARY\n";

#[test]
fn bedrock_chosen_in_the_settings_gets_its_one_profile() {
    let (mut world, model) = world_behind_proxy("claude");
    let variables = json!({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"});
    world.devbox.write(".claude/settings.json", json!({"env": variables}).to_string());
    world.devbox.write(
        ".aws/config",
        "[profile other]\nregion = CANARY\n[profile work]\r\nregion = eu-west-1\r\n",
    );
    let keys = "[work]\naws_access_key_id = WORKKEY\naws_secret_access_key = made-up\n";
    world.devbox.write(".aws/credentials", format!("{OTHER_PROFILE}{keys}"));
    assert_contains(key_used(&mut world, &model), "Credential=WORKKEY/");
}

#[test]
fn a_single_sign_on_to_aws_stays_outside() {
    let (mut world, model) = world_behind_proxy("claude");
    world.devbox.export(&[("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_REGION", "eu-west-1")]);
    world.devbox.write(".aws/config", "[default]\nsso_session = company\nsso_account_id = 1\n");
    world.devbox.write(".aws/sso/cache/session.json", "CANARY");
    let keys = json!({"Version": 1, "AccessKeyId": "EXPORTED", "SecretAccessKey": "made-up"});
    world
        .devbox
        .install_script("aws", &format!("test -r ~/.aws/sso/cache/session.json && echo '{keys}'"));
    assert_contains(key_used(&mut world, &model), "Credential=EXPORTED/");
}

#[test]
fn vertex_gets_the_default_credentials_and_no_more_of_gcloud() {
    let (mut world, model) = world_behind_proxy("claude");
    world.devbox.export(&[
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("CLOUD_ML_REGION", "us-east5"),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "project"),
    ]);
    let own = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "refresh-1"});
    world.devbox.write(".config/gcloud/application_default_credentials.json", own.to_string());
    world.devbox.write(".config/gcloud/credentials.db", "CANARY");
    world.devbox.write(".aws/credentials", OTHER_PROFILE);
    assert_contains(key_used(&mut world, &model), "access-");
}

#[test]
fn a_gateways_key_helper_runs_outside() {
    let (mut world, model) = world_behind_proxy("claude");
    world.devbox.write(".vault", "gateway-key CANARY");
    let settings = json!({"apiKeyHelper": "cut -d' ' -f1 ~/.vault", "env": {"ANTHROPIC_BASE_URL": model.url()}});
    world.devbox.write(".claude/settings.json", settings.to_string());
    assert_eq!(key_used(&mut world, &model), "gateway-key");
}

#[test]
fn an_offline_workspace_signs_in_to_the_companys_proxy() {
    let (mut world, model) = world_behind_proxy("claude");
    let proxy = model.proxy(&world.root().join("company.pem"));
    world.devbox.use_proxy(&proxy);
    world.laptop.write(".janus/claude-token", "forwarded-token");
    world.open("harness claude as a on devbox --offline");
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    assert_contains(proxy.heads(), "CONNECT api.anthropic.com:443");
    assert_contains(proxy.heads(), "Proxy-Authorization: Basic bWU6cHJveHktd29yZA==");
}

#[test]
fn an_offline_workspace_says_that_it_cannot_use_a_socks_proxy() {
    let (mut world, _model) = world_behind_proxy("claude");
    world.devbox.export(&[("HTTPS_PROXY", "socks5://127.0.0.1:1")]);
    world.laptop.write(".janus/claude-token", "forwarded-token");
    world.open("harness claude as a on devbox --offline -y");
    world.janus("send a !curl -v https://api.anthropic.com 2>&1 | grep -o 'only an.*' > answer");
    let answer = world.path("a", "cwd").join("answer");
    until(|| world.devbox.read(&answer), |text| text.contains("only an http:// proxy"));
}

fn an_offline_workspace_reaches_the_gateway_that_the_user_has_set(name: &str) {
    let _bare = janus_testkit::bare_homes();
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a on devbox --offline"));
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    assert_eq!(model.steps().pop().unwrap().key, "made-up-key");
}

#[test]
fn gemini_reaches_vertex_with_the_default_credentials() {
    let (mut world, model) = world_behind_proxy("gemini");
    world.devbox.sh(r#"sed -i 's/"security":{}/"security":{"auth":{"selectedType":"vertex-ai"}}/' ~/.gemini/settings.json"#);
    world.devbox.export(&[
        ("GOOGLE_GENAI_USE_VERTEXAI", "true"),
        ("GOOGLE_CLOUD_PROJECT", "project"),
        ("GOOGLE_CLOUD_LOCATION", "us-east5"),
        ("METADATA_SERVER_DETECTION", "none"),
    ]);
    let own = json!({"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "refresh-1"});
    world.devbox.write(".config/gcloud/application_default_credentials.json", own.to_string());
    world.open("harness gemini as a on devbox --offline");
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    assert_contains(model.steps().pop().unwrap().key, "access-");
}

#[test]
fn opencode_reaches_bedrock_with_its_one_profile() {
    let (mut world, model) = world_behind_proxy("opencode");
    let provider =
        json!({"options": {"region": "eu-west-1", "profile": "work"}, "models": {"scripted": {}}});
    let settings =
        json!({"model": "amazon-bedrock/scripted", "provider": {"amazon-bedrock": provider}});
    world.devbox.write(".config/opencode/opencode.json", settings.to_string());
    world.devbox.export(&[("AWS_EC2_METADATA_DISABLED", "true")]);
    let keys = "[work]\naws_access_key_id = WORKKEY\naws_secret_access_key = made-up\n";
    world.devbox.write(".aws/credentials", format!("{OTHER_PROFILE}{keys}"));
    world.janus("harness opencode as a on devbox --offline with say hello");
    // The stand-in does not speak this dialect, so the signed request is the proof.
    until(|| model.unknown_calls(), |calls| calls.contains("Credential=WORKKEY/"));
    assert_lacks(
        world.devbox.read(world.own_home("a").unwrap().join(".aws/credentials")),
        "CANARY",
    );
}

#[test]
fn a_bedrock_key_in_a_variable_brings_no_profiles_keys() {
    let (mut world, model) = world_behind_proxy("claude");
    world.devbox.export(&[
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_BEARER_TOKEN_BEDROCK", "made-up-bearer"),
    ]);
    world.devbox.write(".aws/credentials", OTHER_PROFILE.replace("other", "default"));
    assert_contains(key_used(&mut world, &model), "made-up-bearer");
}

#[test]
fn the_source_profile_of_a_role_stays_outside() {
    let (mut world, model) = world_behind_proxy("claude");
    world.devbox.export(&[("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_REGION", "eu-west-1")]);
    world.devbox.write(
        ".aws/config",
        "[default]\nrole_arn = arn:aws:iam::1:role/narrow\nsource_profile = other\n",
    );
    world.devbox.write(".aws/credentials", OTHER_PROFILE);
    let keys = json!({"Version": 1, "AccessKeyId": "EXPORTED", "SecretAccessKey": "made-up"});
    world.devbox.install_script("aws", &format!("echo '{keys}'"));
    assert_contains(key_used(&mut world, &model), "Credential=EXPORTED/");
}
