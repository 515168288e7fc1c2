//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::feed::{Change, Entry};
use janus_protocol::{Environment, Inquiry, InquiryOption, Need, Outcome};
use serde_json::{Value, json};

use super::{
    Activity, Cli, Setup, Sight, Table, Timing, config_folder, entries, hook_command, lowest_box,
    outcome_in, own_or_usual, read_settings, team_server, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::diff::hunks;
use crate::json::{items, string, text};
use crate::menu::Menu;
use crate::needs::strings;
use crate::record::{Batch, call, read_lines};
use crate::request::{Asked, Subject, Way};
use crate::setback::Setback;
use crate::{Account, Event, Hook, Moment, Needs, Places};

const TURN_ENDINGS: [(&str, Outcome); 4] = [
    (" ● Operation cancelled", Outcome::Interrupted),
    (" ✗ ", Outcome::Error),
    (" ● ", Outcome::Done),
    ("  ❯ ", Outcome::Done),
];

const BUSY_SIGNS: [&str; 3] = ["Working", "Cancelling", "interrupt"];

const TABLE: Table = Table {
    name: "copilot",
    install_command: Some("npm install -g @github/copilot"),
    settings_variables: &[
        "COPILOT_HOME",
        "COPILOT_MODEL",
        "COPILOT_PROVIDER_BASE_URL",
        "COPILOT_OFFLINE",
    ],
    credential_variables: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    folder_variables: &["COPILOT_HOME"],
    markers: &["COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"],
    project_files: "AGENTS.md .github/copilot-instructions.md .github/agents .github/skills",
    records: &[".copilot/session-state"],
    own_files: "/.copilot/* !/.copilot/*.md !/.copilot/agents !/.copilot/hooks !/.copilot/skills",
    interrupt_keys: &["Esc", "Esc"],
    runs_pasted_commands: false,
    recorded_requests: &[Need::Permission, Need::Question],
    ..Table::AGENT
};

pub struct Copilot;

impl Cli for Copilot {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let hook = json!([{"type": "command", "bash": hook_command()}]);
        setup.write(
            "hooks.json",
            &json!({"version": 1, "hooks": {"userPromptSubmitted": hook}}).to_string(),
        )?;
        setup.write(
            "plugin.json",
            &json!({"name": "janus-tab", "hooks": "hooks.json"}).to_string(),
        )?;
        setup.option("--plugin-dir", setup.scratch.to_str());
        let (command, argument) = team_server()?;
        let server =
            json!({"type": "local", "command": command, "args": [argument], "tools": ["*"]});
        setup.option(
            "--additional-mcp-config",
            Some(&json!({"mcpServers": {"janus": server}}).to_string()),
        );
        setup.choose_conversation();
        if setup.resume.is_some() {
            // It would otherwise go back to the folder in which the conversation began.
            setup.command.extend(["-C".into(), setup.folder.display().to_string()]);
        }
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--reasoning-effort", setup.spec.effort.as_deref());
        setup.option("--interactive", setup.spec.prompt.as_deref());
        Ok(())
    }

    fn trusts(&self, folder: &Path, environment: &Environment) -> Option<bool> {
        let state = read_settings(&home(environment)?.join("config.json"));
        strings(&state["trustedFolders"])
            .iter()
            .any(|each| folder.starts_with(each))
            .then_some(true)
    }

    fn needs(&self, places: &Places) -> Needs {
        let (mut needs, folder) = (Needs::default(), home(places.environment).unwrap_or_default());
        needs.link(&folder, ".copilot", "copilot-instructions.md agents hooks instructions skills");
        let copied = "config.json settings.json mcp-config.json permissions-config.json";
        needs.copy(&folder, ".copilot", copied, &|text| places.moved(text));
        let (state, servers) = (
            read_settings(&folder.join("config.json")),
            read_settings(&folder.join("mcp-config.json")),
        );
        needs.name(&servers, None);
        needs.note_literals(&servers);
        needs.literals.extend(
            strings(&state["copilotTokens"])
                .into_iter()
                .map(|token| ("token".into(), token.into())),
        );
        needs.keep("COPILOT_*");
        let stored = state["lastLoggedInUser"].is_object().then_some(Account::Subscription);
        needs.account = Account::in_variables(places.environment, TABLE.credential_variables)
            .or(stored)
            .unwrap_or_default();
        let own = places.environment.text("COPILOT_PROVIDER_BASE_URL");
        needs.providers = own_or_usual(own, &["api.githubcopilot.com", "api.github.com"]);
        needs
    }

    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let path = home(environment)?.join(format!("session-state/{conversation}/events.jsonl"));
        path.exists().then_some(path)
    }

    fn export(&self, record: &Path, _: &str, _: &Environment) -> Result<Vec<Piece>> {
        let own = record.with_file_name("");
        conversation::read_all(own.parent().unwrap_or(&own), [own.clone()])
    }

    fn intake(&self, _: &mut Vec<Piece>, _: &Path, environment: &Environment) -> Option<Intake> {
        Some(Intake::Folder(home(environment)?.join("session-state")))
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let all = entries(&home(environment).unwrap_or_default().join("session-state"));
        conversation::list(all.iter().map(|own| own.join("events.jsonl")), |record| {
            let about = &conversation::first_row(record)?["data"];
            (about["context"]["cwd"].as_str() == folder.to_str())
                .then(|| string(&about["sessionId"]))
        })
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, read_row)
    }

    /// A short turn may be over before its screen shows that it works.
    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        // A sub-agent's prompt names a conversation that is not the tab's.
        if hook.input["agentId"].is_string() {
            return Vec::new();
        }
        let id = hook.input["sessionId"].as_str().filter(|id| crate::is_conversation_id(id));
        id.map(|id| Event::Conversation(Some(id.into())))
            .into_iter()
            .chain([Event::Prompted])
            .collect()
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let rows = texts(moment.screen);
        // The input box shows below a form, too, for an answer of one's own.
        if let Some(form) = form_in(&rows) {
            return Sight::dialog(Need::Question, form);
        }
        let edges = lowest_box(&rows, |row| row.starts_with("╻▄▄") || row.starts_with("╹▀▀"));
        let Some((top, bottom)) = edges else {
            return match menu_in(&rows) {
                Some(menu) => Sight::dialog(need_of(&menu), menu),
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        let lines = (top + 1..bottom).map(|row| moment.screen.row(row).text_without_hints());
        let input: String = lines.map(|line| line.replacen('┃', "", 1)).collect();
        let footer = rows[bottom + 1..].concat();
        let is_busy = BUSY_SIGNS.iter().any(|sign| footer.contains(sign))
            && !footer.contains("Waiting for background");
        let sight = Sight::new(if is_busy { Activity::Working } else { Activity::Idle }, "screen");
        Sight {
            input: Some(input.trim().into()),
            outcome: outcome_in(&rows[..top], &TURN_ENDINGS),
            ..sight
        }
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "COPILOT_HOME", ".copilot")
}

/// A choice that is wrapped may start a column early, and goes on right below its number.
fn menu_in(rows: &[String]) -> Option<Menu> {
    let text_of = |row: &String| row.trim_start_matches(['│', ' ', '❯']).to_owned();
    let first =
        rows.iter().rposition(|row| row.starts_with('│') && text_of(row).starts_with("1. "))?;
    let last = rows.iter().rposition(|row| text_of(row).starts_with("↑/↓")).unwrap_or(rows.len());
    let align = |(place, row): (usize, &String)| {
        let text = text_of(row);
        let is_choice =
            text.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
        match (first..last).contains(&place) && !row.contains('❯') {
            true => format!("│   {}{text}", if is_choice { "" } else { "   " }),
            false => row.clone(),
        }
    };
    Menu::find(&rows.iter().enumerate().map(align).collect::<Vec<_>>())
}

/// A form shows one field at a time. With several, a row of their names stands above that field.
fn form_in(rows: &[String]) -> Option<Menu> {
    let hints = rows.iter().rposition(|row| row.starts_with(" ↑/↓ select"))?;
    let top = rows[..hints].iter().rposition(|row| row.starts_with(" Copilot needs information"));
    let mut menu = Menu::find(&rows[top.map_or(0, |row| row + 1)..hints])?;
    let mut lines: Vec<_> = menu.question.lines().collect();
    if rows[hints..].concat().contains("tab") && lines.len() > 2 {
        lines.remove(lines.len() - 2);
    }
    menu.question = lines.join("\n");
    for choice in &mut menu.choices {
        *choice = choice.trim_start_matches("• ").into();
    }
    Some(menu)
}

/// Returns nothing for a form with a field that is not a list of choices.
fn questions(form: &Value) -> Option<Subject> {
    let fields = form["requestedSchema"]["properties"].as_object()?;
    let inquiry = |(name, field): (&String, &Value)| {
        let list = field.get("items").unwrap_or(field);
        let choices =
            ["enumNames", "enum", "oneOf", "anyOf"].iter().find_map(|key| list.get(key))?;
        let option = |choice: &Value| InquiryOption {
            label: string(choice.get("title").unwrap_or(choice)),
            description: string(&choice["description"]),
        };
        let (message, title) = (string(&form["message"]), field["title"].as_str().unwrap_or(name));
        Some(Inquiry {
            text: if fields.len() > 1 { format!("{message}\n{title}") } else { message },
            options: items(choices).map(option).collect(),
            multiple: field["type"] == "array",
        })
    };
    let all: Vec<_> = fields.iter().map(inquiry).collect::<Option<_>>()?;
    (!all.is_empty()).then_some(Subject::Questions(all))
}

fn need_of(menu: &Menu) -> Need {
    if menu.question.starts_with("Confirm folder trust") {
        Need::Trust
    } else if menu.choices[0] == "Yes" && menu.question.contains("Do you want to") {
        Need::Permission
    } else {
        Need::Dialog
    }
}

/// Reads a row of `session-state/<id>/events.jsonl`.
fn read_row(row: &Value, batch: &mut Batch) {
    if row["agentId"].is_string() { batch.aside(row, read_event) } else { read_event(row, batch) }
}

fn read_event(row: &Value, batch: &mut Batch) {
    let (key, data) = (string(&row["id"]), &row["data"]);
    let call_id = string(&data["toolCallId"]);
    match row["type"].as_str().unwrap_or_default() {
        "user.message" => batch.put(key, Entry::Prompt { text: text(&data["content"]) }),
        "assistant.message" => {
            batch.put(key, Entry::Reply { text: text(&data["content"]) });
            batch.note_model(&data["model"]);
        }
        "session.usage_record" => {
            batch.count(&key, &data["usage"], &["/inputTokens"], &["/outputTokens"])
        }
        "tool.execution_start" => {
            batch.put(&call_id, call(&data["toolName"], "bash", &data["arguments"]));
            let form = Some(&data["arguments"]).filter(|_| data["toolName"] == "ask_user");
            batch
                .open
                .extend(form.and_then(questions).map(|all| Asked::new(call_id, all, Way::Keys)));
        }
        "tool.execution_complete" => {
            batch.settle(&data["toolCallId"]);
            batch.change(call_id, result(data));
        }
        "permission.requested" => batch.open.push(asked(data)),
        "permission.completed" => batch.settle(&data["requestId"]),
        "abort" => batch.put(key, Entry::Notice { text: "Interrupted".into() }),
        "session.error" => {
            batch.fail(
                key,
                Setback::of_status(string(&data["message"]), data["statusCode"].as_u64()),
            );
        }
        _ => {}
    }
}

fn result(data: &Value) -> Change {
    let (result, path) = (&data["result"], data["fileEdits"][0]["path"].as_str());
    if let Some((path, diff)) = path.zip(result["detailedContent"].as_str()) {
        return Change::Put(Entry::Edit { path: path.into(), diff: hunks(diff) });
    }
    let output =
        result["content"].as_str().or(data["error"]["message"].as_str()).unwrap_or_default();
    Change::Output(output.rsplit_once("<shellId: ").map_or(output, |(own, _)| own).trim().into())
}

fn asked(data: &Value) -> Asked {
    let request = &data["permissionRequest"];
    let subject = match (request["fullCommandText"].as_str(), request["diff"].as_str()) {
        (Some(command), _) => Subject::Command(command.into()),
        (_, Some(diff)) => Subject::Edit { path: string(&request["fileName"]), diff: hunks(diff) },
        _ => {
            let name = string(request.get("toolName").unwrap_or(&request["kind"]));
            Subject::Tool { name, input: format!("{request:#}") }
        }
    };
    Asked::new(string(&data["requestId"]), subject, Way::Keys)
}
