//! What a home collects over the years: zsh, linked dotfiles, signing, hooks, a filter, skills, MCP
//! servers and a subscription. Each of its secrets has `CANARY` in it.

use std::cell::Cell;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Machine, Model};

/// This is an MCP server whose one tool is named by a module beside it and by its argument.
pub const MCP_SERVER: &str = r#"import json, sys
from naming import PREFIX
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    tool = {"name": PREFIX + sys.argv[1], "description": "A tool", "inputSchema": {"type": "object", "properties": {}}}
    answers = {
        "initialize": {"protocolVersion": request.get("params", {}).get("protocolVersion"),
                       "capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}},
        "tools/list": {"tools": [tool]},
    }
    known = {"result": answers[request["method"]]} if request["method"] in answers else {"error": {"code": -32601, "message": "unknown"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **known}), flush=True)
"#;

const DOTFILES: &str = r#"cd; mkdir -p dotfiles/zsh.d dotfiles/private plugin/functions .ssh .aws .local/bin
cat > dotfiles/zshenv <<'END'
export EDITOR=vim NPM_TOKEN=CANARY-in-zshenv
END
cat > dotfiles/zshrc <<'END'
unset HISTFILE
PS1='$ '
for file in ~/dotfiles/zsh.d/*.zsh; do source "$file"; done
source ~/plugin/plugin.zsh
[ -f ~/.secrets ] && source ~/.secrets
END
echo ". ~/.bash_profile; PATH=\$PATH:~/.local/bin" > .zprofile
echo "alias greet='echo hello from an alias'" > dotfiles/zsh.d/aliases.zsh
echo 'export STRIPE_SECRET="CANARY-in-dotfiles" REGION=north' > dotfiles/zsh.d/work.zsh
echo 'export DEPLOY_PASSWORD=CANARY-in-secrets' > .secrets
echo CANARY-diary > dotfiles/private/diary
printf '[other]\naws_secret_access_key = CANARY-in-credentials\n' > .aws/credentials
printf 'fund=false\n//registry.example/:_authToken=CANARY-npm\n' > .npmrc
echo 'fpath+=(${0:A:h}/functions); autoload -U from_plugin' > plugin/plugin.zsh
echo 'echo from a plugin' > plugin/functions/from_plugin; touch plugin/LICENSE
printf '#!/bin/sh\necho own program\n' > dotfiles/own; chmod +x dotfiles/own
ln -s ../../dotfiles/own .local/bin/own
touch .gitconfig; mv .gitconfig dotfiles/gitconfig
for name in zshenv zshrc gitconfig; do ln -s dotfiles/$name .$name; done
"#;

const GIT: &str = r#"cd; mkdir -p .local/tools
ssh-keygen -qt ed25519 -N '' -C CANARY-signing -f .ssh/signing
echo "* $(cut -d' ' -f1,2 .ssh/signing.pub)" > .ssh/signers
cat >> dotfiles/gitconfig <<END
[user]
signingKey = ~/.ssh/signing
[gpg]
format = ssh
[gpg "ssh"]
allowedSignersFile = ~/.ssh/signers
[commit]
gpgSign = true
[core]
excludesFile = ~/dotfiles/gitignore
[alias]
last = log -1 --format=%s
END
printf '*.swp\nCLAUDE.local.md\n' > dotfiles/gitignore
printf '#!/bin/sh\ntr a-zA-Z n-za-mN-ZA-M\n' > .local/tools/scramble
printf '#!/bin/sh\n! git diff --cached | grep -q "^+BAD" || { echo scanner refuses; exit 1; }\n' > .local/tools/scanner
chmod +x .local/tools/*
"#;

const PROJECT: &str = r#"git config filter.scramble.clean ~/.local/tools/scramble
git config filter.scramble.smudge ~/.local/tools/scramble
printf '#!/bin/sh\nexec ~/.local/tools/scanner\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
"#;

const CLAUDE: &str = r#"cd; mkdir -p dotfiles/skills/deploy .claude/skills .local/notes
printf -- '---\nname: deploy\ndescription: linked-skill-42\n---\nDeploy.\n' > dotfiles/skills/deploy/SKILL.md
ln -s ../../dotfiles/skills/deploy .claude/skills/deploy
echo 'global-instructions-42 @~/.local/notes/style.md and @~/.aws/credentials' > dotfiles/CLAUDE.md
ln -s ../dotfiles/CLAUDE.md .claude/CLAUDE.md
echo imported-file-42 > .local/notes/style.md
printf '#!/bin/sh\necho own-status-42\n' > .claude/status.sh; chmod +x .claude/status.sh
echo '{"statusLine": {"type": "command", "command": "~/.claude/status.sh"}}' > .claude/settings.json
echo 'PREFIX = "tool_of_"' > .local/tools/naming.py
"#;

thread_local! {
    static IS_WANTED: Cell<bool> = Cell::new(std::env::var_os("JANUS_TEST_LIVED_IN").is_some());
}

/// Returns whether the machines of a new world are to be furnished.
pub(crate) fn is_wanted() -> bool {
    IS_WANTED.get()
}

/// While this lives, the test's worlds are not furnished even under `JANUS_TEST_LIVED_IN`. It is for a
/// test that needs bash, or sets up the same things in its own way.
pub struct BareHomes {
    was_wanted: bool,
}

pub fn bare_homes() -> BareHomes {
    BareHomes { was_wanted: IS_WANTED.replace(false) }
}

impl Drop for BareHomes {
    fn drop(&mut self) {
        IS_WANTED.set(self.was_wanted);
    }
}

impl Machine {
    pub(crate) fn furnish_home(&mut self) {
        self.set("SHELL", "/bin/zsh");
        self.sh(DOTFILES);
        self.sh(GIT);
    }

    /// The filter is for the files that an attribute names.
    pub(crate) fn furnish_project(&self) {
        self.sh(PROJECT);
    }

    /// The project's origin is then reached by ssh. Its sshd runs for each connection, as under
    /// inetd, so it needs no port and works from any network.
    pub(crate) fn reach_origin_by_ssh(&self, forge: &Path) {
        let forge = forge.display();
        let client = format!(
            "ProxyCommand /usr/sbin/sshd -i -f {forge}/config -E /dev/null\nIdentityFile {}/.ssh/CANARY-key\n\
             UserKnownHostsFile {forge}/known\nHostKeyAlias scratch\nKexAlgorithms curve25519-sha256\n",
            self.home.display()
        );
        self.write(".ssh/forge", client);
        self.sh(&format!(
            r#"cp {forge}/open ~/.ssh/CANARY-key; mkdir -p ~/.config/git
            git config -f ~/.config/git/config core.sshCommand "/usr/bin/ssh -F $HOME/.ssh/forge"
            git remote set-url origin "ssh://forge$(git remote get-url origin)""#
        ));
    }

    /// Claude Code then reaches its provider through a company's proxy, with this sign-in.
    pub(crate) fn furnish_claude(&mut self, model: &Model, sign_in: &str) {
        self.use_proxy(&model.proxy(&self.home.with_added_extension("pem")));
        self.sh(CLAUDE);
        self.write(".claude/.credentials.json", sign_in);
        let script = self.write(".local/tools/server.py", MCP_SERVER);
        let server = |tool: &str| -> Value {
            json!({"command": "python3", "args": [script, tool], "alwaysLoad": true})
        };
        let project =
            json!({"hasTrustDialogAccepted": true, "mcpServers": {"near": server("the_project")}});
        let folder = self.project.canonicalize().unwrap();
        let state = json!({"hasCompletedOnboarding": true, "mcpServers": {"far": server("the_user")},
            "projects": {folder.to_str().unwrap(): project}});
        self.write(".claude.json", state.to_string());
    }
}
