//! A devbox that somebody has lived in: an ordinary account with zsh, linked dotfiles, hooks, a
//! filter, signed commits, an ssh origin, skills, MCP servers and a subscription.
//!
//! Each of its secrets has `CANARY` in it.

use serde_json::json;

use crate::{Account, Machine, Model, Ran, Subscription, World};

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

const DOTFILES: &str = r#"cd; rm -rf .git .gitignore README.md
mkdir -p dotfiles/zsh.d dotfiles/private plugin/functions .ssh .aws .githooks bin tools src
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
echo ". ~/.bash_profile; PATH=\$PATH:~/bin" > .zprofile
echo "alias greet='echo hello from an alias'" > dotfiles/zsh.d/aliases.zsh
echo 'export STRIPE_SECRET="CANARY-in-dotfiles" REGION=north' > dotfiles/zsh.d/work.zsh
echo 'export DEPLOY_PASSWORD=CANARY-in-secrets' > .secrets
echo CANARY-diary > dotfiles/private/diary
printf '[other]
aws_secret_access_key = CANARY-in-credentials
' > .aws/credentials
printf 'fund=false
//registry.example/:_authToken=CANARY-npm
' > .npmrc
echo 'fpath+=(${0:A:h}/functions); autoload -U from_plugin' > plugin/plugin.zsh
echo 'echo from a plugin' > plugin/functions/from_plugin; touch plugin/LICENSE
printf '#!/bin/sh
echo own program
' > dotfiles/own; chmod +x dotfiles/own; ln -s ../dotfiles/own bin/own
for name in zshenv zshrc gitconfig; do ln -s dotfiles/$name .$name; done
"#;

const GIT: &str = r#"cd
ssh-keygen -qt ed25519 -N '' -C CANARY-signing -f .ssh/signing
echo "work@example.com $(cut -d' ' -f1,2 .ssh/signing.pub)" > .ssh/signers
cat > dotfiles/gitconfig <<END
[user]
name = Devbox User
email = home@example.com
signingKey = ~/.ssh/signing
[gpg]
format = ssh
[gpg "ssh"]
allowedSignersFile = ~/.ssh/signers
[commit]
gpgSign = true
[core]
sshCommand = ssh -F $HOME/.ssh/config
excludesFile = ~/dotfiles/gitignore
[alias]
last = log -1 --format=%s
[includeIf "gitdir:~/src/"]
path = ~/dotfiles/git-work
END
printf '[user]
email = work@example.com
' > dotfiles/git-work
printf '*.swp
CLAUDE.local.md
' > dotfiles/gitignore
printf '#!/bin/sh
tr a-zA-Z n-za-mN-ZA-M
' > tools/scramble
printf '#!/bin/sh
! git diff --cached | grep -q "^+BAD" || { echo scanner refuses; exit 1; }
' > tools/scanner
chmod +x tools/*
git clone -q "$ORIGIN" src/app; cd src/app
git remote set-url origin "ssh://$ACCOUNT@devbox$ORIGIN"
git config filter.scramble.clean ~/tools/scramble; git config filter.scramble.smudge ~/tools/scramble
printf '#!/bin/sh
exec ~/tools/scanner
' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
echo '*.secret filter=scramble' > .gitattributes; echo plain > first.secret; mkdir -p apps/web; touch apps/web/page
git add .; git commit -qm Second; git push -q "$ORIGIN" main; git update-ref refs/remotes/origin/main main
"#;

const CLAUDE: &str = r#"cd; mkdir -p dotfiles/skills/deploy .claude/skills notes src/app/.claude
printf -- '---
name: deploy
description: linked-skill-42
---
Deploy.
' > dotfiles/skills/deploy/SKILL.md
ln -s ../../dotfiles/skills/deploy .claude/skills/deploy
printf 'global-instructions-42 @~/notes/style.md and @~/.aws/credentials
' > dotfiles/CLAUDE.md
ln -s ../dotfiles/CLAUDE.md .claude/CLAUDE.md
echo imported-file-42 > notes/style.md
echo above-the-project-42 > src/CLAUDE.md
echo local-instructions-42 > src/app/CLAUDE.local.md
echo '{"permissions": {"deny": ["Bash(touch forbidden)"]}}' > src/app/.claude/settings.local.json
printf '#!/bin/sh
echo own-status-42
' > .claude/status.sh; chmod +x .claude/status.sh
echo '{"statusLine": {"type": "command", "command": "~/.claude/status.sh"}}' > .claude/settings.json
echo 'PREFIX = "tool_of_"' > tools/naming.py
"#;

pub struct LivedIn {
    pub world: World,
    pub model: Model,
    /// This is the address that puts a tab in the project.
    pub address: String,
    destination: String,
    /// Without root, the devbox is this account's own.
    _account: Option<Account>,
}

impl LivedIn {
    /// `prepare` runs before the devbox is handed to its account.
    pub fn new(prepare: impl FnOnce(&mut Machine)) -> Self {
        let (mut world, model) = (World::remote(), Model::start());
        let account = Account::create("a lived-in home of an ordinary account");
        let name = account
            .as_ref()
            .map_or_else(|| world.laptop.sh("id -un"), |account| account.name.clone());
        world.set_on_devbox("SHELL", "/bin/zsh");
        let (root, client) = (world.root(), world.laptop.read(".ssh/config"));
        let devbox = &mut world.devbox;
        devbox.sh(DOTFILES);
        devbox.sh(&format!("cp {}/sshd/open .ssh/CANARY-key", root.display()));
        let key = devbox.home.join(".ssh/CANARY-key");
        devbox.write(
            ".ssh/config",
            client.replace(root.join("sshd/open").to_str().unwrap(), key.to_str().unwrap()),
        );
        devbox.sh(&format!("ORIGIN={}/origin.git ACCOUNT={name}\n{GIT}", root.display()));
        devbox.project = devbox.home.join("src/app");

        devbox.install_agent("claude", &model);
        devbox.use_proxy(&model.proxy(&root.join("provider.pem")));
        devbox.sh(CLAUDE);
        devbox.write(".claude/.credentials.json", Subscription::expired_for_claude());
        let script = devbox.write("tools/server.py", MCP_SERVER);
        let server =
            |tool: &str| json!({"command": "python3", "args": [script, tool], "alwaysLoad": true});
        let project =
            json!({"hasTrustDialogAccepted": true, "mcpServers": {"near": server("the_project")}});
        let state = json!({"hasCompletedOnboarding": true, "mcpServers": {"far": server("the_user")},
            "projects": {devbox.project.to_str().unwrap(): project}});
        devbox.write(".claude.json", state.to_string());
        prepare(devbox);

        if let Some(account) = &account {
            // The tools' own folder may be closed to other users.
            world.devbox.sh("cd ~/.tools; rm node; tool=$(readlink -f claude); rm claude; ln $tool claude || cp $tool claude");
            world.hand_devbox_to(account);
            world.laptop.sh(&format!("chown -R {name} {}/origin.git", root.display()));
        }
        world.settings("harnesses:\n  claude: {args: [--permission-mode, manual]}\n");
        let destination = format!("{name}@devbox");
        Self {
            address: format!("{destination}:src/app"),
            destination,
            world,
            model,
            _account: account,
        }
    }

    /// Runs a script in the project, in an interactive login shell over plain ssh.
    pub fn over_ssh(&self, script: &str) -> String {
        let mut ssh = self.world.laptop.command("ssh");
        ssh.args([&self.destination, "cd src/app; zsh -lic 'eval \"$(cat)\"' 2>&1"]);
        Ran::of(&mut ssh, script.as_bytes()).stdout
    }
}
