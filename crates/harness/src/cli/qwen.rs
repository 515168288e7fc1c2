//! Qwen Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::feed::{Change, Entry};
use janus_protocol::{Environment, Need, Outcome};
use serde_json::{Value, json};

use super::{
    Activity, Cli, CommandList, Setup, Sight, Table, Timing, UnknownCommand, config_folder,
    conversation_in, entries, file_in_any, hook_command, lowest_box, outcome_in, own_or_usual,
    read_settings, team_server, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::diff::hunks;
use crate::json::{items, string, text};
use crate::menu::{Menu, TICK};
use crate::record::{Batch, call, read_lines};
use crate::request::{Asked, Way};
use crate::setback::Setback;
use crate::{Account, Event, Hook, Moment, Needs, Places, Shape, SignIn};

const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const USUAL_DEFAULTS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/system-defaults.json"
} else {
    "/etc/qwen-code/system-defaults.json"
};
const HINT: &str = "Type your message";
const QUEUE_HINT: &str = "Ctrl+Q to queue · ↑";
const TURN_ENDINGS: [(&str, Outcome); 3] = [
    ("  ●\u{fe0e} Request cancelled", Outcome::Interrupted),
    ("  ✕", Outcome::Error),
    ("  > ", Outcome::Done),
];

const TABLE: Table = Table {
    name: "qwen",
    install_command: Some("npm install -g @qwen-code/qwen-code"),
    settings_variables: &["QWEN_HOME", "OPENAI_BASE_URL", "OPENAI_MODEL"],
    credential_variables: &["OPENAI_API_KEY", "DASHSCOPE_API_KEY"],
    folder_variables: &["QWEN_HOME", "QWEN_RUNTIME_DIR"],
    markers: &["QWEN_CODE", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_SESSION_ID"],
    project_files: "QWEN.md .qwenignore .qwen/settings.json .qwen/agents .qwen/commands .qwen/skills",
    records: &[".qwen/projects"],
    own_files: "/.qwen/* !/.qwen/QWEN.md !/.qwen/agents !/.qwen/commands !/.qwen/skills",
    drops_early_keys: true,
    // This is Ctrl+Q. Enter would steer the running turn.
    queue_key: "\x11",
    restores: super::Restored::Prompt,
    runs_pasted_commands: false,
    command_list: CommandList::BelowInput,
    unknown_command: UnknownCommand::Fails,
    aliases: &[("exit", "quit"), ("new", "clear")],
    previous_question_key: Some("Left"),
    answers_confirmation: Some("Submit answers"),
    ..Table::AGENT
};

pub struct Qwen;

impl Cli for Qwen {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--effort", &setup.spec.effort)?;
        pass_hook(setup)?;
        let (command, argument) = team_server()?;
        let servers = json!({"mcpServers": {"janus": {"command": command, "args": [argument], "alwaysLoadTools": true}}});
        setup.option("--mcp-config", Some(&servers.to_string()));
        setup.choose_conversation();
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--prompt-interactive", setup.spec.prompt.as_deref());
        Ok(())
    }

    fn needs(&self, places: &Places) -> Needs {
        let (mut needs, folder) = (Needs::default(), home(places.environment).unwrap_or_default());
        needs.link(&folder, ".qwen", "QWEN.md agents commands skills");
        needs.copy(
            &folder,
            ".qwen",
            ".env settings.json trustedFolders.json output-language.md",
            &|text| places.moved(text),
        );
        needs.instruct(&folder.join("QWEN.md"));
        let settings = read_settings(&folder.join("settings.json"));
        for part in ["hooks", "mcpServers"] {
            needs.name(&settings[part], None);
        }
        needs.note_literals(&settings);
        let models: Vec<_> = settings["modelProviders"]
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(_, list)| items(list))
            .collect();
        needs.variables.extend(models.iter().map(|model| string(&model["envKey"])));
        needs.keep("QWEN_* OPENAI_* DASHSCOPE_API_KEY");
        let stored = folder.join("oauth_creds.json").exists().then_some(Account::Subscription);
        needs.account = Account::in_variables(places.environment, TABLE.credential_variables)
            .or(stored)
            .unwrap_or_default();
        let own = models
            .iter()
            .filter_map(|model| model["baseUrl"].as_str())
            .chain(places.environment.text("OPENAI_BASE_URL"));
        needs.providers =
            own_or_usual(own, &["portal.qwen.ai", "chat.qwen.ai", "dashscope.aliyuncs.com"]);
        needs
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        let file = home(environment).unwrap_or_default().join("oauth_creds.json");
        vec![SignIn {
            expiry: "/expiry_date",
            returned: "access_token refresh_token token_type",
            ..SignIn::new(file, ".qwen/oauth_creds.json", Shape::Whole)
        }]
    }

    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        file_in_any(&home(environment)?.join("projects"), &format!("chats/{conversation}.jsonl"))
    }

    fn intake(
        &self,
        pieces: &mut Vec<Piece>,
        folder: &Path,
        environment: &Environment,
    ) -> Option<Intake> {
        conversation::point_rows_at(pieces, folder);
        records_of(folder, environment).map(Intake::Folder)
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let records = entries(&records_of(folder, environment).unwrap_or_default());
        conversation::list(records, conversation::stem)
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, read_row)
    }

    /// It holds its dialog back while a hook runs, so the answer is given with keys.
    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        let input = &hook.input;
        let (tool, arguments) = (string(&input["tool_name"]), &input["tool_input"]);
        // A request has no id, so it goes by what it is about.
        let key = format!("{tool} {arguments}");
        match input["hook_event_name"].as_str() {
            Some("PermissionRequest") => {
                vec![Event::Asked(Asked::of_tool(key, &tool, arguments, Way::Keys))]
            }
            // This comes once the call has been approved.
            Some("PreToolUse") => vec![Event::Settled(key)],
            Some("MessageDisplay") => vec![Event::Saying(string(&input["displayed_text"]))],
            _ => conversation_in(&hook).into_iter().collect(),
        }
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let (rows, mark) = (texts(moment.screen), moment.screen.title().chars().next());
        let is_input = |&(top, _): &(usize, usize)| rows[top + 1].starts_with(['>', '*', '!']);
        let Some((top, bottom)) = lowest_box(&rows, |row| row.starts_with("───")).filter(is_input)
        else {
            return match menu_in(&rows) {
                Some(menu) => Sight::dialog(need_of(&menu), menu),
                None if mark == Some('◐') => Sight::new(Activity::Working, "title"),
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        let text = rows[top + 1..bottom].concat().replace('\u{200b}', "");
        let text = text.trim_start_matches(['>', '*']).trim();
        let input = Some(if text.starts_with(HINT) { String::new() } else { text.into() });
        let activity =
            if matches!(mark, Some('◐' | '✳')) { Activity::Working } else { Activity::Idle };
        Sight {
            input,
            holds_prompt: rows[..top].iter().rev().take(3).any(|row| row.contains(QUEUE_HINT)),
            outcome: outcome_in(&rows[..top], &TURN_ENDINGS),
            ..Sight::new(activity, "title")
        }
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "QWEN_HOME", ".qwen")
}

/// A hook for one launch can only come with the system's defaults, so those are folded into ours.
fn pass_hook(setup: &mut Setup) -> Result<()> {
    let own =
        read_settings(setup.environment.text(DEFAULTS_VARIABLE).unwrap_or(USUAL_DEFAULTS).as_ref());
    let mut defaults = own.as_object().cloned().unwrap_or_default();
    let mut hooks = own["hooks"].as_object().cloned().unwrap_or_default();
    let hook = json!({"hooks": [{"type": "command", "command": hook_command()}]});
    for event in ["SessionStart", "PermissionRequest", "PreToolUse", "MessageDisplay"] {
        let all = items(&own["hooks"][event]).chain([&hook]);
        hooks.insert(event.into(), all.cloned().collect());
    }
    defaults.insert("hooks".into(), hooks.into());
    let file = setup.write("system-defaults.json", &Value::from(defaults).to_string())?;
    setup.environment.set(DEFAULTS_VARIABLE, file);
    Ok(())
}

/// A request has no edge, and starts at the row that names its tool. A scroll bar may end each row.
fn menu_in(rows: &[String]) -> Option<Menu> {
    let plain = |row: &String| {
        let row = row.trim_end_matches('█').trim_end();
        // The box of a choice that can be ticked stands ahead of its number.
        match row.split_once("[✓] ").and_then(|(start, rest)| Some((start, rest.split_once(". ")?)))
        {
            Some((start, (number, text))) => format!("{start}{number}. {TICK}{text}"),
            None if row.trim_start_matches([' ', '❯']).starts_with("[ ] ") => {
                row.replacen("[ ] ", "", 1)
            }
            None => row.into(),
        }
    };
    let rows: Vec<String> = rows.iter().map(plain).collect();
    // Without a numbered mark, `>` is only an earlier prompt.
    let is_numbered =
        |&row: &usize| rows[row].trim_start_matches([' ', '›', '❯']).starts_with("1. ");
    let first_choice = Some(Menu::find(&rows)?.rows.0).filter(is_numbered)?;
    let is_start =
        |row: &String| row.starts_with("  ? ") || row.starts_with("     Approval requested by ");
    let start = rows[..first_choice].iter().rposition(is_start);
    let mut menu = Menu::find(&rows[start.unwrap_or(0)..])?;
    // In a narrow window only the heading has the whole command.
    if let Some(command) = menu.question.strip_prefix("? Shell ") {
        menu.question = format!("$ {command}");
    }
    Some(menu)
}

fn need_of(menu: &Menu) -> Need {
    if menu.question.starts_with("? AskUserQuestion")
        || Some(menu.choices[0].as_str()) == TABLE.answers_confirmation
        || menu.choices.iter().any(|it| it.contains("Type something"))
    {
        Need::Question
    } else if menu.choices[0].starts_with("Yes, allow once") {
        Need::Permission
    } else if menu.choices.iter().any(|choice| choice.starts_with("No, keep planning")) {
        Need::Plan
    } else if menu.choices[0].starts_with("Trust folder") {
        Need::Trust
    } else {
        Need::Dialog
    }
}

/// Reads a row of `projects/<folder>/chats/<id>.jsonl`.
fn read_row(row: &Value, batch: &mut Batch) {
    let (key, parts) = (string(&row["uuid"]), &row["message"]["parts"]);
    let event = &row["systemPayload"]["uiEvent"];
    match row["type"].as_str().unwrap_or_default() {
        "user" if row["provenance"] == "real_user" => {
            batch.put(key, Entry::Prompt { text: text(parts) })
        }
        "assistant" => {
            let spoken: Value =
                items(parts).filter(|part| part["thought"] != true).cloned().collect();
            batch.put(&key, Entry::Reply { text: text(&spoken) });
            for each in items(parts).filter_map(|part| part.get("functionCall")) {
                batch.put(
                    string(&each["id"]),
                    call(&each["name"], "run_shell_command", &each["args"]),
                );
            }
            batch.note_model(&row["model"]);
            batch.count(
                &key,
                &row["usageMetadata"],
                &["/promptTokenCount"],
                &["/candidatesTokenCount"],
            );
            batch.gauges.context_window = row["contextWindowSize"].as_u64();
        }
        "tool_result" => {
            let result = &row["toolCallResult"];
            batch.change(string(&result["callId"]), change(&result["resultDisplay"], &parts[0]));
        }
        "system" if event["subagent_name"].is_string() => batch.aside(row, |row, batch| {
            let (key, event) = (string(&row["uuid"]), &row["systemPayload"]["uiEvent"]);
            batch.count(&key, event, &["/input_token_count"], &["/output_token_count"]);
        }),
        "system" if event["event.name"] == "qwen-code.api_error" => {
            batch.fail(
                key,
                Setback::of_status(string(&event["error_message"]), event["status_code"].as_u64()),
            );
        }
        _ => {}
    }
}

fn change(shown: &Value, part: &Value) -> Change {
    if let Some(diff) = shown["fileDiff"].as_str() {
        return Change::Put(Entry::Edit { path: string(&shown["fileName"]), diff: hunks(diff) });
    }
    let response = &part["functionResponse"]["response"];
    let output = [&shown["output"], &response["output"], &response["error"]]
        .into_iter()
        .find(|it| it.is_string());
    Change::Output(output.map(text).unwrap_or_default())
}

fn records_of(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let name = folder.to_str()?.replace(|each: char| !each.is_ascii_alphanumeric(), "-");
    Some(home(environment)?.join("projects").join(name).join("chats"))
}
