//! A profile's file: its entries, or every problem with its line and column.

use std::collections::{BTreeMap, BTreeSet};

use janus_command::Command;
use janus_protocol::Address;
use janus_protocol::client::check_label;
use janus_protocol::team::{TeamRequest, When};
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const MAX_ENTRIES: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Type {
    Harness,
    #[default]
    Agent,
    Files,
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "harness" => Ok(Self::Harness),
            "agent" => Ok(Self::Agent),
            "files" => Ok(Self::Files),
            _ => Err(format!("{name:?} is no type. The types are harness, agent and files.")),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub r#type: Type,
    pub name: String,
    pub tool: Option<String>,
    pub remote: Option<Address>,
    /// The role whose workspace it shares.
    pub r#in: Option<String>,
    pub workspace: bool,
    pub offline: bool,
    pub yes: bool,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub run: Vec<String>,
    pub schedule: Vec<String>,
}

/// A schedule's name, time and text.
pub fn read_schedule(line: &str) -> Result<(String, When, String), String> {
    match janus_command::parse(&janus_command::split(&format!("schedule {line}"), &[])?)? {
        Command::Team {
            request: TeamRequest::Schedule { name, label: None, when, text }, ..
        } => Ok((name, when, text)),
        _ => Err("Write it as: <name> <when> <text>.".into()),
    }
}

/// `tools` are the harnesses that can be named.
pub fn read(text: &str, tools: &[String]) -> Result<Vec<Entry>, Vec<String>> {
    let mut reader = Reader { text, problems: Vec::new() };
    let whole: &RawValue =
        serde_json::from_str(text).map_err(|error| vec![syntax_problem(&error)])?;
    let mut entries = Vec::new();
    if let Some(mut fields) = reader.object(whole) {
        let tabs = fields.remove("tabs").and_then(|raw| reader.list(raw)).unwrap_or_default();
        reader.demand(
            (1..=MAX_ENTRIES).contains(&tabs.len()),
            whole,
            format!("\"tabs\" must list 1 to {MAX_ENTRIES} entries."),
        );
        for raw in tabs.into_iter().take(MAX_ENTRIES) {
            let entry = reader.entry(raw, &entries, tools);
            entries.extend(entry);
        }
        reader.refuse_rest(fields, "a profile");
    }
    reader.problems.sort();
    let problems: Vec<_> = reader
        .problems
        .iter()
        .map(|(line, column, problem)| format!("{line}:{column}: {problem}"))
        .collect();
    if problems.is_empty() { Ok(entries) } else { Err(problems) }
}

fn syntax_problem(error: &serde_json::Error) -> String {
    let advice = if error.is_eof() {
        "The file is empty or cut short, or a bracket or quote is not closed."
    } else {
        "A profile is plain JSON: double quotes, no comments, and no comma after the last item."
    };
    format!("{}:{}: {}. {advice}", error.line(), error.column().max(1), cause(error))
}

fn cause(error: &serde_json::Error) -> String {
    error.to_string().rsplit_once(" at line ").map_or(error.to_string(), |(cause, _)| cause.into())
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Reads an object's keys and values as they are written. A map would drop a repeated key.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Prefers the exact name, since the settings may define two that differ only in letter case.
fn find_tool(name: &str, tools: &[String]) -> Result<String, String> {
    let exact = tools.iter().find(|tool| *tool == name);
    let found = exact.or_else(|| tools.iter().find(|tool| tool.eq_ignore_ascii_case(name)));
    found
        .cloned()
        .ok_or_else(|| format!("The tools are {}. {name:?} is none of them.", tools.join(", ")))
}

struct Reader<'a> {
    text: &'a str,
    problems: Vec<(usize, usize, String)>,
}

impl<'a> Reader<'a> {
    fn demand(&mut self, holds: bool, at: &RawValue, problem: impl Into<String>) {
        if !holds && self.problems.len() < MAX_ENTRIES {
            let before = &self.text[..at.get().as_ptr().addr() - self.text.as_ptr().addr()];
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            self.problems.push((before.matches('\n').count() + 1, column, problem.into()));
        }
    }

    fn checked<T>(&mut self, at: &RawValue, result: Result<T, String>) -> Option<T> {
        result.map_err(|problem| self.demand(false, at, problem)).ok()
    }

    fn object(&mut self, raw: &'a RawValue) -> Option<Fields<'a>> {
        let members = serde_json::Deserializer::from_str(raw.get()).deserialize_map(Members);
        let members = self.checked(raw, members.map_err(|_| "This must be an object.".into()))?;
        let mut fields = Fields::new();
        for (key, value) in members {
            let Some(name) = self.value::<String>(key, |_| Ok(())) else { continue };
            let problem = format!("{name:?} is given twice. Keep only one.");
            self.demand(!fields.contains_key(&name), key, problem);
            fields.entry(name).or_insert(value);
        }
        Some(fields)
    }

    fn list(&mut self, raw: &'a RawValue) -> Option<Vec<&'a RawValue>> {
        self.checked(
            raw,
            serde_json::from_str(raw.get()).map_err(|_| "This must be a list.".into()),
        )
    }

    fn value<T: DeserializeOwned>(
        &mut self,
        raw: &RawValue,
        check: impl Fn(&T) -> Result<(), String>,
    ) -> Option<T> {
        let value = serde_json::from_str(raw.get()).map_err(|error| cause(&error));
        self.checked(raw, value.and_then(|value| check(&value).map(|()| value)))
    }

    fn texts(
        &mut self,
        raw: Option<&'a RawValue>,
        check: impl Fn(&String) -> Result<(), String>,
    ) -> Vec<String> {
        let items = raw.and_then(|raw| self.list(raw)).unwrap_or_default();
        items.into_iter().filter_map(|item| self.value(item, &check)).collect()
    }

    fn refuse_rest(&mut self, fields: Fields, what: &str) {
        fields
            .iter()
            .for_each(|(key, raw)| self.demand(false, raw, format!("{what} has no {key:?}.")));
    }

    fn entry(&mut self, raw: &'a RawValue, earlier: &[Entry], tools: &[String]) -> Option<Entry> {
        let mut fields = self.object(raw)?;
        let given: Vec<_> = fields.keys().cloned().collect();
        let has = |key: &str| given.iter().any(|other| other == key);
        macro_rules! take {
            ($key:literal $(, $check:expr)?) => {
                fields.remove($key).and_then(|raw| self.value(raw, |_value| { $($check(_value)?;)? Ok(()) }))
            };
        }
        let is_taken = |name: &str| earlier.iter().any(|entry| entry.name == name);
        self.demand(has("type"), raw, "It needs a \"type\": harness, agent or files.");
        let mut entry = Entry { r#type: take!("type")?, ..Entry::default() };
        entry.r#in = take!("in", |name: &String| is_taken(name)
            .then_some(())
            .ok_or(format!("No earlier entry is called {name:?}.")));
        let name = take!("name", |name: &String| check_label(name));
        if entry.r#type == Type::Harness {
            if let Some(raw) = fields.remove("tool")
                && let Some(tool) = self.value::<String>(raw, |_| Ok(()))
            {
                entry.tool = self.checked(raw, find_tool(&tool, tools));
            }
            (entry.model, entry.effort, entry.yes) =
                (take!("model"), take!("effort"), take!("yes").unwrap_or_default());
            self.demand(has("tool"), raw, "A harness needs a \"tool\".");
        }
        if entry.r#type == Type::Files {
            self.demand(has("in"), raw, "A navigator needs \"in\".");
        } else {
            (entry.remote, entry.workspace, entry.offline) = (
                take!("remote"),
                take!("workspace").unwrap_or_default(),
                take!("offline").unwrap_or_default(),
            );
            entry.run =
                self.texts(fields.remove("run"), |text| janus_harness::check_text(text).map(drop));
            entry.schedule =
                self.texts(fields.remove("schedule"), |line| read_schedule(line).map(drop));
            let names: BTreeSet<_> = entry
                .schedule
                .iter()
                .flat_map(|line| read_schedule(line))
                .map(|(name, ..)| name)
                .collect();
            self.demand(
                names.len() == entry.schedule.len(),
                raw,
                "Two of its schedules have the same name.",
            );
            self.demand(
                !has("in") || !has("remote"),
                raw,
                "With \"in\" it shares that role's machine, so it takes no \"remote\".",
            );
        }
        entry.name = name.or(entry.tool.clone()).unwrap_or_else(|| match &entry.r#in {
            Some(other) if entry.r#type == Type::Files => format!("{other}-files"),
            _ => "agent".into(),
        });
        self.demand(
            !is_taken(&entry.name),
            raw,
            format!("Another entry is called {:?}. Give this one its own \"name\".", entry.name),
        );
        self.refuse_rest(fields, "This type of entry");
        Some(entry)
    }
}

/// Writes a profile, leaving out each value that is the default.
pub fn write(entries: &[Entry]) -> serde_json::Result<String> {
    let mut tabs = serde_json::to_value(entries)?;
    for entry in tabs.as_array_mut().into_iter().flatten().filter_map(|entry| entry.as_object_mut())
    {
        entry.retain(|_, value| {
            !value.is_null() && *value != false && *value != serde_json::json!([])
        });
    }
    Ok(serde_json::to_string_pretty(&serde_json::json!({"tabs": tabs}))? + "\n")
}
