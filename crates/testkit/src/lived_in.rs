//! A furnished devbox that belongs to an ordinary account, with its project in a folder of its own
//! and an origin behind the same sshd.

use crate::{Account, Machine, Model, Ran, Subscription, World, bare_homes};

const PROJECT: &str = r#"cd; rm -rf .git .gitignore README.md
cat >> dotfiles/gitconfig <<END
[user]
name = Devbox User
email = home@example.com
[core]
sshCommand = ssh -F $HOME/.ssh/config
[includeIf "gitdir:~/src/"]
path = ~/dotfiles/git-work
END
printf '[user]\nemail = work@example.com\n' > dotfiles/git-work
git clone -q "$ORIGIN" src/app; cd src/app
git remote set-url origin "ssh://$ACCOUNT@devbox$ORIGIN"
"#;

const WORK: &str = r#"echo '*.secret filter=scramble' > .gitattributes; echo plain > first.secret
mkdir -p apps/web .claude; touch apps/web/page
git add .; git commit -qm Second; git push -q "$ORIGIN" main; git update-ref refs/remotes/origin/main main
echo above-the-project-42 > ../CLAUDE.md
echo local-instructions-42 > CLAUDE.local.md
echo '{"permissions": {"deny": ["Bash(touch forbidden)"]}}' > .claude/settings.local.json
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
        let _bare = bare_homes();
        let (mut world, model) = (World::remote(), Model::start());
        let account = Account::create("a lived-in home of an ordinary account");
        let name = account
            .as_ref()
            .map_or_else(|| world.laptop.sh("id -un"), |account| account.name.clone());
        world.set_on_devbox("SHELL", "/bin/zsh");
        let (root, client) = (world.root(), world.laptop.read(".ssh/config"));
        let devbox = &mut world.devbox;
        devbox.furnish_home();
        devbox.sh(&format!("cp {}/sshd/open .ssh/CANARY-key", root.display()));
        let key = devbox.home.join(".ssh/CANARY-key");
        devbox.write(
            ".ssh/config",
            client.replace(root.join("sshd/open").to_str().unwrap(), key.to_str().unwrap()),
        );
        let variables = format!("ORIGIN={}/origin.git ACCOUNT={name}\n", root.display());
        devbox.sh(&(variables.clone() + PROJECT));
        devbox.project = devbox.home.join("src/app");
        devbox.furnish_project();
        devbox.sh(&(variables + WORK));

        devbox.install_agent("claude", &model);
        devbox.furnish_claude(&model, &Subscription::expired_for_claude());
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
