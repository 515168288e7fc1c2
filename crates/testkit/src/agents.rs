//! The real agent CLIs that `scripts/test` installed, pointed at the scripted model.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::{Machine, Model, Proxy, Subscription, World};

pub const AGENTS: [&str; 7] = ["claude", "codex", "opencode", "gemini", "copilot", "pi", "qwen"];

impl World {
    /// Sets the CLI up on both machines as for someone who is signed in and trusts the project.
    pub fn use_agent(&mut self, name: &str) -> Model {
        let model = Model::start();
        for machine in [&mut self.laptop, &mut self.devbox] {
            machine.install_agent(name, &model);
            if self.is_furnished && name == "claude" {
                machine.furnish_claude(&model, &Subscription::lasting_for_claude());
            } else {
                machine.sign_in(name, &model);
            }
        }
        self.settings("harnesses:\n  claude: {args: [--permission-mode, manual]}\n");
        model
    }
}

impl Machine {
    /// Both in the environment of commands and in that of a login.
    pub fn export(&mut self, variables: &[(&str, &str)]) {
        for (name, value) in variables {
            self.set(name, value);
            self.append(".bash_profile", &format!("export {name}='{value}'\n"));
        }
    }

    /// The program, and only the settings that keep it on loopback.
    pub fn install_agent(&mut self, name: &str, model: &Model) {
        self.install_agent_at(name, &model.url());
    }

    pub fn install_agent_at(&mut self, name: &str, url: &str) {
        let interfaces = std::fs::read_to_string("/proc/self/net/dev").unwrap();
        let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "agent CLIs run only without a network: use scripts/test\n{interfaces}"
        );
        let tools = PathBuf::from(std::env::var_os("JANUS_TEST_TOOLS").expect("use scripts/test"));
        let program = tools.join("bin").join(name);
        assert!(program.exists(), "{name} is not installed: use scripts/test");
        self.install(name, &program);
        let node = if ["copilot", "pi", "qwen"].contains(&name) { "newer-node" } else { "node" };
        self.install("node", &tools.join("bin").join(node));

        match name {
            "claude" => self.export(&[
                ("ANTHROPIC_BASE_URL", url),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("DISABLE_AUTOUPDATER", "1"),
            ]),
            "codex" => {
                let settings = format!(
                    "openai_base_url = \"{url}/v1\"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
                     features.plugins = false\n"
                );
                self.write(".codex/config.toml", settings);
            }
            "opencode" => {
                let first = json!({"limit": {"context": 100_000, "output": 8000}, "cost": {"input": 100, "output": 500}});
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"first": first, "second": {}},
                    "options": {"baseURL": format!("{url}/v1"), "apiKey": "{env:OPENCODE_API_KEY}"}});
                let settings = json!({"model": "scripted/first", "autoupdate": false, "provider": {"scripted": provider},
                    "permission": {"bash": "ask", "edit": "ask"}});
                self.write(".config/opencode/opencode.json", settings.to_string());
                let switches = [
                    "OPENCODE_DISABLE_MODELS_FETCH",
                    "OPENCODE_DISABLE_LSP_DOWNLOAD",
                    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
                ];
                self.export(&switches.map(|name| (name, "1")));
                self.export(&[("npm_config_offline", "true")]);
            }
            "copilot" => self.export(&[
                ("COPILOT_PROVIDER_BASE_URL", &format!("{url}/v1")),
                ("COPILOT_MODEL", "first"),
                ("COPILOT_OFFLINE", "true"),
                ("COPILOT_AUTO_UPDATE", "false"),
            ]),
            "pi" => {
                let prices = json!({"input": 100, "output": 500, "cacheRead": 0, "cacheWrite": 0});
                let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions",
                    "apiKey": "made-up-key", "models": [{"id": "first", "cost": prices}, {"id": "second", "reasoning": true}]});
                self.write(
                    ".pi/agent/models.json",
                    json!({"providers": {"scripted": provider}}).to_string(),
                );
                let settings = json!({"defaultProvider": "scripted", "defaultModel": "first"});
                self.write(".pi/agent/settings.json", settings.to_string());
                self.export(&[("PI_OFFLINE", "1")]);
            }
            "qwen" => {
                let memory = json!({"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false});
                let settings = json!({"tools": {"approvalMode": "default"}, "memory": memory,
                    "ui": {"enableFollowupSuggestions": false}, "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false}});
                self.write(".qwen/settings.json", settings.to_string());
                self.export(&[
                    ("OPENAI_BASE_URL", &format!("{url}/v1")),
                    ("OPENAI_MODEL", "first"),
                ]);
            }
            _ => {
                self.export(&[("GOOGLE_GEMINI_BASE_URL", url)]);
                self.write(".gemini/settings.json", gemini_settings(json!({})));
            }
        }
    }

    /// Sends the CLIs through the proxy to their providers' own addresses, in place of any set before.
    pub fn use_proxy(&mut self, proxy: &Proxy) {
        let certificate =
            self.write("certificates/company.pem", std::fs::read(&proxy.certificate).unwrap());
        let certificate = certificate.to_str().unwrap();
        let address = format!("http://me:proxy-word@{}", proxy.address);
        self.export(&[("HTTPS_PROXY", &address), ("NO_PROXY", "127.0.0.1,localhost")]);
        self.export(&[("NODE_EXTRA_CA_CERTS", certificate), ("CODEX_CA_CERTIFICATE", certificate)]);
        self.unset(&["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]);
    }

    pub fn unset(&mut self, names: &[&str]) {
        self.environment.retain(|(name, _)| !names.contains(&name.as_str()));
        self.append(".bash_profile", &format!("unset {}\n", names.join(" ")));
    }

    pub fn sign_in(&mut self, name: &str, model: &Model) {
        let project = self.project.canonicalize().unwrap();
        let project = Path::to_str(&project).unwrap();
        match name {
            "claude" => {
                let state = json!({"hasCompletedOnboarding": true, "projects": {project: {"hasTrustDialogAccepted": true}}});
                self.write(".claude.json", state.to_string());
                self.export(&[("ANTHROPIC_AUTH_TOKEN", "made-up-key")]);
            }
            "codex" => {
                let provider = format!(
                    "model_provider = \"scripted\"\n[model_providers.scripted]\nname = \"Scripted\"\nbase_url = \"{}/v1\"\n\
                     env_key = \"SCRIPTED_KEY\"\n[projects.\"{project}\"]\ntrust_level = \"trusted\"\n",
                    model.url()
                );
                self.append(".codex/config.toml", &provider);
                self.export(&[("SCRIPTED_KEY", "made-up-key")]);
            }
            "copilot" => {
                self.write(
                    ".copilot/config.json",
                    json!({"trustedFolders": [project]}).to_string(),
                );
                self.export(&[("COPILOT_PROVIDER_API_KEY", "made-up-key")]);
            }
            "pi" => {}
            "qwen" => self.export(&[("OPENAI_API_KEY", "made-up-key")]),
            "opencode" => self.export(&[("OPENCODE_API_KEY", "made-up-key")]),
            _ => {
                self.write(
                    ".gemini/settings.json",
                    gemini_settings(json!({"auth": {"selectedType": "gemini-api-key"}})),
                );
                self.write(
                    ".gemini/trustedFolders.json",
                    json!({project: "TRUST_FOLDER"}).to_string(),
                );
                self.export(&[("GEMINI_API_KEY", "made-up-key")]);
            }
        }
    }
}

fn gemini_settings(security: serde_json::Value) -> String {
    let general = json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false});
    json!({"security": security, "general": general, "privacy": {"usageStatisticsEnabled": false}})
        .to_string()
}
