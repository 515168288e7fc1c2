//! Every command, in the groups and the order of the help.

use super::{Group, Topic};

pub const GROUPS: &[Group] = &[
    Group { title: "A first day", topics: A_FIRST_DAY },
    Group { title: "Watching and talking", topics: WATCHING_AND_TALKING },
    Group { title: "Scripts", topics: SCRIPTS },
    Group { title: "Work, files and ports", topics: WORK_FILES_AND_PORTS },
    Group { title: "Teams and tools", topics: TEAMS_AND_TOOLS },
    Group { title: "Sleeping and stopping", topics: SLEEPING_AND_STOPPING },
    Group { title: "Machines", topics: MACHINES },
    Group { title: "Setting up", topics: SETTING_UP },
];

const A_FIRST_DAY: &[Topic] = &[
    Topic {
        usage: "harness <name> [as <label>] [on <address>] [options] [with <prompt>]",
        summary: "Open an agent CLI",
        details: "\
<name> is claude, codex, opencode, gemini, copilot, pi, qwen, or a program named under harnesses
in config.yaml. Several with commas between them get one task and a workspace each, as <label>-1,
<label>-2 and so on.

  on <address>      Run on [user@]host[:path], in a fresh clone of that machine's repository
  beside <label>    Share that tab's workspace and connection
  -w                Run in a fresh clone on this machine
  --here            Start the clone as this project is now, with its commits and edits
  --resume [<id>]   Go on with a conversation from outside Janus; with no id, list them
  --from <ref>      Start the clone at that ref, fetched first
  --offline         Run in a clone with no network but the model's provider
  --no-isolation    Run in a clone that can reach all that your account can
  --arg <word>      One more argument for the CLI; repeatable
  -y                Allow each permission request, once
  --model <name>    The model
  --effort <level>  The reasoning effort
  --project <dir>   Launch as if from that folder
  -d                Print the label and return, instead of attaching
  with <prompt>     The first prompt: every word that follows. A lone - reads standard input",
    },
    Topic {
        usage: "agent [<label>] [on <address> | beside <label>] [-w] [-d]",
        summary: "Open a shell",
        details: "The options mean what they do for harness.",
    },
    Topic {
        usage: "list [--closed] [--json]",
        summary: "Show every tab, and what it is doing",
        details: "\
A notice is printed once; `notices` shows it again. --closed shows closed tabs, with their
recordings and rescued work.",
    },
    Topic {
        usage: "attach <label> [--view]",
        summary: "Watch and type; Ctrl+] then d leaves",
        details: "--view sends no keys and never resizes the tab. Ctrl+] twice types Ctrl+].",
    },
    Topic {
        usage: "send <label> [--now] <text...>",
        summary: "Submit text when the tab can take it",
        details: "\
Prints delivered or queued: <reason>, or fails as unconfirmed. A lone - reads standard input.
--now does not wait for the end of a turn or command. Nothing is typed into a dialog or a draft.",
    },
    Topic {
        usage: "answer <label> [--request <id>] allow|deny [--reason <text>]|<choice>|--choose <n>,...|--text <text>",
        summary: "Answer the open permission request or question",
        details: "\
<choice> is a choice's number or text, as list shows them; '#2' is the second, whatever the texts.
allow never picks \"always\". --reason tells the agent why not.
A question also takes your own words with --text, and some take several choices with --choose.
With --request, the answer is refused unless that request of list --json is still the open one.",
    },
    Topic {
        usage: "diff <label>... [--stat] [--base <ref>]",
        summary: "Print all that a tab has changed, committed or not",
        details: "\
What it has only merged or rebased onto is left out. --base shows all that it does not share with
that ref, and --stat only counts the lines.",
    },
    Topic {
        usage: "fetch <label> [-m <message>]",
        summary: "Bring a tab's work into the branch janus/<label> of your project",
        details: "\
No working tree is touched. A branch that holds commits of yours is left alone. What is not
committed comes as one more commit, with that message.",
    },
    Topic {
        usage: "close <label>... [--discard]",
        summary: "End a tab and all that it started",
        details: "\
A workspace goes with its last tab. Work that exists only there is rescued first, unless you give
--discard, which asks at a terminal.",
    },
    Topic {
        usage: "[--relaunch] [--no-open] [--port <number>]",
        summary: "Open the dashboard",
        details: "\
--no-open only prints its link, and --port moves it to that port. --relaunch also does what
`janus restore` does.",
    },
];

const WATCHING_AND_TALKING: &[Topic] = &[
    Topic {
        usage: "term",
        summary: "The console: every tab, in this terminal",
        details: "Ctrl+] then ? shows its keys.",
    },
    Topic {
        usage: "screen <label> [--history]",
        summary: "Print the screen as text",
        details: "--history prints the scrollback first.",
    },
    Topic {
        usage: "harness transcript <label> [--last | --follow] [--json]",
        summary: "Print the conversation",
        details: "\
It works for a closed tab too. --last prints only the reply to the last prompt. --follow goes on
printing until the tab closes; with --json, a line for each new or changed entry.",
    },
    Topic {
        usage: "harness capture <label>",
        summary: "Write the screen to a local file and print its path",
        details: "",
    },
    Topic {
        usage: "search [in <label>] <text...> [--json]",
        summary: "Find text in every transcript, of closed tabs too",
        details: "\
It finds these words in a row, in any letter case. The last may be the beginning of a word.
For a text that begins with the word in, put -- before it.",
    },
    Topic {
        usage: "interrupt <label>",
        summary: "End the running turn",
        details: "Returns once the turn has ended. Queued messages then go on. A shell gets Ctrl-C.",
    },
    Topic {
        usage: "keys <label> <key...>",
        summary: "Press keys at once",
        details: "\
Enter, Esc, Tab, BTab, Space, Backspace, Delete, Insert, Up, Down, Left, Right, Home, End, PageUp,
PageDown, F1 to F12, C-<letter> and M-<key> are names. Any other word is typed.",
    },
    Topic {
        usage: "queue <label> [--json]",
        summary: "Show the messages that wait, and the unconfirmed ones",
        details: "",
    },
    Topic { usage: "queue clear <label>", summary: "Drop a tab's waiting messages", details: "" },
    Topic { usage: "rename <label> <new>", summary: "Give a tab another label", details: "" },
    Topic {
        usage: "notices [<label>] [--json]",
        summary: "Show what tabs have to tell you",
        details: "",
    },
    Topic {
        usage: "dismiss <label> [<notice>]",
        summary: "Put a notice away, or all that a tab has",
        details: "",
    },
    Topic {
        usage: "notifications [--json]",
        summary: "Show suggestions, held messages and what schedules reported",
        details: "",
    },
    Topic {
        usage: "notifications test",
        summary: "Send a test through each channel that calls you",
        details: "Web Push, ntfy and a command are set up in the dashboard's Settings, or under notify in config.yaml.",
    },
    Topic {
        usage: "url [--view] [<label>] | --revoke",
        summary: "Print a dashboard link: full, view only, or for one tab",
        details: "A link that can type is as good as a shell. --revoke ends every link, open pages included.",
    },
];

const SCRIPTS: &[Topic] = &[
    Topic {
        usage: "run <name> [options] [--close] with <prompt>",
        summary: "Launch an agent, wait, and print its final reply",
        details: "\
It takes the options of harness but -d. Exits 1 if the turn failed, and 3 if it needs a person.
--close closes the tab afterwards, unless it needs a person; its work is rescued.",
    },
    Topic {
        usage: "wait <label>... [--any] [--for <state>,...] [--text <text>] [--timeout <seconds>]",
        summary: "Wait for a state or for text, and print the state",
        details: "\
With neither, waits until what was sent has been worked through or the tab waits for a person.
With both, waits until both hold. Exits 124 on a timeout, and 1 if the tab fails or closes.
With neither, it also exits 1 if the last turn failed.
With several labels it waits for all, or with --any for the first, and prints each label too.",
    },
    Topic {
        usage: "events",
        summary: "Print a line of JSON for each change, until interrupted",
        details: "",
    },
    Topic {
        usage: "schedule <name> [in <label>] <when> <text...>",
        summary: "Send text to a tab, or run a janus command, at set times",
        details: "<when> is: at 3:35pm, on aug 12 [at 9:00], every 30s|5m|2h|1d|1w, or every day|monday at 9:00.",
    },
    Topic { usage: "schedule list [--json]", summary: "Show the schedules", details: "" },
    Topic { usage: "schedule cancel <name> [in <label>]", summary: "End a schedule", details: "" },
];

const WORK_FILES_AND_PORTS: &[Topic] = &[
    Topic {
        usage: "push <label> [<ref>]",
        summary: "Put your branch into a tab's workspace, as local/<branch>",
        details: "Your origin/* branches go with it. No working tree is touched.",
    },
    Topic {
        usage: "move <label> (on <address> | here) [--now]",
        summary: "Move a tab to another machine, with its conversation and its work",
        details: "\
It waits for the turn's end unless told --now. Tabs that share the workspace move too. Running
commands do not move. If anything fails, the tab stays where it was.",
    },
    Topic {
        usage: "fork <label> [as <new>] [on <address>] [-d] [with <prompt>]",
        summary: "Open a second tab with a copy of the conversation and the work",
        details: "",
    },
    Topic {
        usage: "reopen <closed> [on <address>] [-d]",
        summary: "Bring a closed tab back, with its conversation and its work",
        details: "<closed> is its label, or its id in `list --closed --json`.",
    },
    Topic {
        usage: "rescue list [--json]",
        summary: "Show the work saved from closed workspaces",
        details: "It lists commits, files and workspaces that were kept whole, with their sizes.",
    },
    Topic {
        usage: "rescue fetch <name>",
        summary: "Bring rescued work into a branch, as fetch does",
        details: "Files that git does not hold stay where they were saved, and it says where.",
    },
    Topic {
        usage: "rescue retry <name>",
        summary: "Try again to rescue and delete a workspace that was kept",
        details: "First mend what `close` gave as the reason, such as a full disk.",
    },
    Topic {
        usage: "rescue drop <name>",
        summary: "Delete rescued work",
        details: "Its commits, its files and a kept workspace all go. What you fetched stays.",
    },
    Topic {
        usage: "files in <label>",
        summary: "Open a file navigator in the dashboard",
        details: "It keeps the workspace until it is closed itself.",
    },
    Topic {
        usage: "trash list [--json]",
        summary: "Show what navigators deleted or replaced on this machine",
        details: "Each machine has its own trash. For a remote tab's, run this on that machine.",
    },
    Topic {
        usage: "trash restore <id> [<path>]",
        summary: "Put a deleted file back, or at another path",
        details: "Nothing is overwritten. If the path is a folder, it goes into that folder.",
    },
    Topic {
        usage: "trash drop <id>|--all",
        summary: "Delete from the trash for good, to free space",
        details: "",
    },
    Topic {
        usage: "ports [<label>] [--json]",
        summary: "Show what tabs listen on, with a link to each",
        details: "A link works in a browser on this machine, wherever its tab runs.",
    },
    Topic {
        usage: "forward <label> <port> [<local port>]",
        summary: "Make a port of this machine lead to one of a tab's",
        details: "\
It is plain TCP on loopback, for databases, second ports and sign-in callbacks.
It lasts until the tab closes, or until `connection close port:<port>`.",
    },
    Topic {
        usage: "grant <label> read|write|variable|socket|port|push <what>",
        summary: "Let that tab's project reach more from its isolated workspaces",
        details: "\
It is written to config.yaml on the tab's machine, where a relative path and ~ start at the home.
push takes own, all or none. port takes a port of that machine, or an address and a port.
Those two hold at once, and the others from the next launch or wake.",
    },
];

const TEAMS_AND_TOOLS: &[Topic] = &[
    Topic {
        usage: "msg [--from <seat>] <label>|all <text...>",
        summary: "Send a message, marked with its sender",
        details: "A harness gets it as a prompt, and a shell in its feed. It waits for a tab that sleeps.",
    },
    Topic {
        usage: "inbox [<label>] [--new] [--json] | --release <number> | --drop <number>",
        summary: "Read messages, and release those that are held",
        details: "--new shows each of a tab's messages only once.",
    },
    Topic { usage: "join <label>", summary: "Seat an agent that Janus did not open", details: "" },
    Topic {
        usage: "mcp",
        summary: "Serve the team and its messages to an agent, over MCP",
        details: "Agents that Janus opens get it by themselves.",
    },
    Topic {
        usage: "profile launch <name>",
        summary: "Seat the team in .janus/profiles/<name>.json",
        details: "Roles that have a tab are kept, or woken.",
    },
    Topic {
        usage: "profile save <name> [--force]",
        summary: "Write a profile from the open tabs",
        details: "",
    },
    Topic {
        usage: "profile validate <name>",
        summary: "Show each problem in a profile, with its place",
        details: "",
    },
    Topic { usage: "profile list [--json]", summary: "Show the project's profiles", details: "" },
    Topic {
        usage: "monitor <persona> <label...>",
        summary: "Have an ACP agent watch tabs and make suggestions",
        details: "<persona> is reviewer, security, or the name of a file .janus/personas/<name>.md.",
    },
    Topic { usage: "monitors [--json]", summary: "Show who watches what", details: "" },
    Topic { usage: "unmonitor <persona>", summary: "End a monitor", details: "" },
    Topic {
        usage: "acp [in <label>] <prompt...>|cancel|reset",
        summary: "Ask a shell tab's ACP agent; the reply streams",
        details: "Ctrl-C cancels the turn. reset ends the agent and its conversation.",
    },
    Topic {
        usage: "db [in <label>] sqlite create|delete <name> | list | query <name> <sql...>",
        summary: "Keep SQLite databases on this machine",
        details: "list and query take --json.",
    },
    Topic {
        usage: "browser [in <label>] goto <url> | content | eval <script...> | shot | close",
        summary: "Drive a headless Chromium on this machine",
        details: "Each tab has its own, with a fresh profile.",
    },
];

const SLEEPING_AND_STOPPING: &[Topic] = &[
    Topic {
        usage: "sleep <label>",
        summary: "End the process, and keep the tab, its workspace and its last screen",
        details: "",
    },
    Topic {
        usage: "wake <label> [--anyway]",
        summary: "Open the same conversation again, with the same options",
        details: "--anyway wakes it even if a credential that it was launched with is missing.",
    },
    Topic { usage: "stop-all [on <address>]", summary: "Stop every running agent", details: "" },
    Topic {
        usage: "restore",
        summary: "Wake the stopped tabs, and those lost to a sudden stop",
        details: "`janus --relaunch` does the same.",
    },
    Topic {
        usage: "restart [--upgrade]",
        summary: "Replace the hub, and after an upgrade every host; agents keep running",
        details: "--upgrade moves the tabs of a host that cannot hand over, by way of sleep.",
    },
    Topic {
        usage: "stop [--local]",
        summary: "Stop every agent, then end the hub",
        details: "--local leaves remote agents working.",
    },
];

const MACHINES: &[Topic] = &[
    Topic {
        usage: "install on <address> [--from <file>] [--yes]",
        summary: "Install or upgrade janus on another machine, after asking",
        details: "\
It sends this program if that runs there, and else has that machine's cargo build the source.
--from takes a release archive, or a checkout to build. --yes never runs a step that needs root.",
    },
    Topic {
        usage: "doctor [on <address>]",
        summary: "Check a machine, and say what to do about what is missing",
        details: "It lists what an isolated workspace would leave out. Exits 1 if none could be launched.",
    },
    Topic { usage: "reconnect [<address>]", summary: "Try a dropped link now", details: "" },
    Topic {
        usage: "connection list [in <label>] [--json]",
        summary: "Show ssh sessions, terminals, forwards, ACP agents, databases and browsers",
        details: "",
    },
    Topic {
        usage: "connection close <kind>:<id> [in <label>]",
        summary: "Close a connection; with ssh or a terminal, its tabs too",
        details: "A name that fits several is refused, with the choices.",
    },
    Topic {
        usage: "adopt [on <address>]",
        summary: "Take over the tabs that another machine's hub runs there",
        details: "Run it in your copy of their project. With no address, they are on this machine.",
    },
    Topic {
        usage: "--hub <address> <command>",
        summary: "Use the hub of that machine, over ssh",
        details: "JANUS_HUB does the same. --here, fetch and push use the project on this machine.",
    },
    Topic {
        usage: "hosts list [--json]",
        summary: "On a server: show the sessions that other machines run here",
        details: "",
    },
    Topic {
        usage: "hosts stop <id>|--all",
        summary: "End such a session: stop its agents, and rescue and delete its clone",
        details: "",
    },
];

const SETTING_UP: &[Topic] = &[
    Topic {
        usage: "setup [--driver builtin|tmux|none] [--service] [--<name>-token-file <file>]",
        summary: "Choose the driver, the service and the tokens",
        details: "With no option it asks about each.",
    },
    Topic {
        usage: "token set <name> [--project]",
        summary: "Store a token for workspaces, read from standard input",
        details: "<name> is github, claude, codex, opencode or gemini.",
    },
    Topic {
        usage: "token list [--json]",
        summary: "Show where each token comes from, never its value",
        details: "",
    },
    Topic {
        usage: "service install|uninstall",
        summary: "Install, or uninstall, what starts the hub at login",
        details: "",
    },
    Topic {
        usage: "completions bash|zsh|fish",
        summary: "Print the script by which bash, zsh or fish completes janus commands",
        details: "For bash, put this in ~/.bashrc: eval \"$(janus completions bash)\"",
    },
    Topic {
        usage: "help [<command>|--man]",
        summary: "Show a command's options, or print the man page",
        details: "",
    },
];
