//! Requests as the programs themselves describe them, since a screen may show only a part.

mod card;
mod matching;

use crate::diff::marked_lines;
use janus_protocol::{Inquiry, InquiryOption};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use card::{card, visible};
pub use matching::{identify, question_in, squeezed};

use crate::json::{items, string};

/// These fields of a tool's input change nothing about what it does.
const INCIDENTAL: &str = "description timeout timeout_ms instruction";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Command(String),
    Edit {
        path: String,
        diff: String,
    },
    Plan(String),
    /// This is any other tool, with its input.
    Tool {
        name: String,
        input: String,
    },
    Questions(Vec<Inquiry>),
}

pub struct Asked {
    pub key: String,
    pub subject: Subject,
    /// These are other things that the answer allows, such as leaving a sandbox.
    pub notes: Vec<String>,
    /// This says what [`Verdict::Always`] would allow, if the program offers that.
    pub always: Option<String>,
    pub way: Way,
}

/// How a request is answered. Only keys can land on another request than the one that was shown.
pub enum Way {
    /// It counts only while the dialog on the screen is seen to be this one.
    Keys,
    /// It counts while any such dialog is open, since the program does not say when it has closed.
    Hook(Replier),
    /// It counts until the program says that it is settled.
    Call { reply: Replier, takes_reason: bool },
}

pub type Replier = Box<dyn FnOnce(Verdict) + Send + Sync>;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Always,
    Deny(Option<String>),
    /// Each question has its chosen labels, or the person's own words.
    Answers(Vec<Vec<String>>),
}

impl Asked {
    pub fn new(key: impl Into<String>, subject: Subject, way: Way) -> Self {
        Self { key: key.into(), subject, notes: Vec::new(), always: None, way }
    }

    /// Reads the call of a tool whose input has the names that most CLIs use. Whatever else the
    /// input holds becomes a note, so that nothing which is approved goes unshown.
    pub fn of_tool(key: impl Into<String>, name: &str, input: &Value, way: Way) -> Self {
        let text = |field: &str| input[field].as_str().map(String::from);
        let edit = |diff| Subject::Edit { path: string(&input["file_path"]), diff };
        let (subject, read) = match name {
            "Bash" | "PowerShell" | "run_shell_command" if input["command"].is_string() => {
                (Subject::Command(string(&input["command"])), "command")
            }
            "Edit" | "edit"
                if let Some((old, new)) = text("old_string").zip(text("new_string")) =>
            {
                (
                    edit(marked_lines('-', &old) + &marked_lines('+', &new)),
                    "file_path old_string new_string",
                )
            }
            "Write" | "write_file" if let Some(content) = text("content") => {
                let heading = "@@ the whole file @@\n".to_owned();
                (edit(heading + &marked_lines('+', &content)), "file_path content")
            }
            "ExitPlanMode" | "exit_plan_mode" => {
                let plan = text("plan").unwrap_or("The plan is in the agent's last reply.".into());
                (Subject::Plan(plan), "plan planFilePath")
            }
            "AskUserQuestion" | "ask_user_question" | "request_user_input"
                if let Some(subject) = Subject::of_questions(&input["questions"]) =>
            {
                (subject, "questions")
            }
            _ => {
                let input = format!("{input:#}");
                return Self::new(key, Subject::Tool { name: name.into(), input }, way);
            }
        };
        Self { notes: notes_on(input, read), ..Self::new(key, subject, way) }
    }
}

/// Returns the fields that are set, bar those in `read`, which has spaces between them.
pub fn notes_on(input: &Value, read: &str) -> Vec<String> {
    let is_known = |name: &str| read.split(' ').chain(INCIDENTAL.split(' ')).any(|own| own == name);
    let fields = input.as_object().into_iter().flatten();
    fields
        .filter(|(name, value)| !is_known(name) && !value.is_null() && **value != false)
        .map(|(name, value)| format!("{name}: {value}"))
        .collect()
}

impl Subject {
    pub fn of_questions(questions: &Value) -> Option<Self> {
        let option = |option: &Value| InquiryOption {
            label: string(&option["label"]),
            description: string(&option["description"]),
        };
        let inquiry = |question: &Value| {
            let plain = ["Yes", "No"].into_iter().filter(|_| question["type"] == "yesno");
            let plain = plain.map(|label| option(&serde_json::json!({"label": label})));
            Some(Inquiry {
                text: question["question"].as_str()?.into(),
                options: items(&question["options"]).map(option).chain(plain).collect(),
                multiple: question["multiSelect"] == true || question["multiple"] == true,
            })
        };
        let all: Vec<_> = items(questions).map(inquiry).collect::<Option<_>>()?;
        (!all.is_empty()).then_some(Self::Questions(all))
    }
}
