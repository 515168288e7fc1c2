//! Reads a conversation out of a request in any dialect, and decides the model's next move.

use serde_json::{Value, json};

/// What the CLIs add to a prompt, or send as if the user had typed it.
const ADDED_TAGS: [&str; 6] = [
    "current_datetime",
    "system_reminder",
    "system-reminder",
    "session_context",
    "environment_context",
    "hook_context",
];
const NOT_TYPED: [&str; 6] = [
    "<command-",
    "<local-command",
    "<turn_aborted",
    "<user_instructions",
    "# AGENTS.md",
    "[Request interrupted",
];
const RESULT_TAIL_CHARS: usize = 100;

#[derive(PartialEq)]
pub enum Move {
    Say(String),
    /// Free-form tools take a string. A list stands for several calls at once.
    Call(String, Value),
    Hold,
    Fail,
    Refuse,
    /// The usage limit is reached for this many seconds.
    Limit(u64),
}

#[derive(Default)]
pub struct Conversation {
    pub prompts: Vec<String>,
    /// Of the tools called since the newest prompt.
    pub results: Vec<String>,
    /// A request for a title or a routing decision.
    pub is_aside: bool,
    wants_json: bool,
    tools: Vec<String>,
    /// Claude Code names this in plan mode.
    plan_file: Option<String>,
}

impl Conversation {
    pub fn read(body: &Value) -> Self {
        let mut conversation = Self::default();
        conversation.collect_tools(&body["tools"]);
        for item in ["messages", "input", "contents"].iter().flat_map(|name| list(&body[name])) {
            conversation.collect_tools(&item["tools"]);
            if item["role"] == "tool" {
                conversation.results.push(text(&item["content"]));
            } else if let Some(output) = item.get("output") {
                conversation.results.push(text(output));
            } else if item["role"] == "user" {
                list(item.get("parts").unwrap_or(&item["content"]))
                    .for_each(|part| conversation.take(part));
            }
        }
        let formats =
            ["/output_config/format", "/text/format", "/generationConfig/responseMimeType"];
        conversation.wants_json = formats
            .iter()
            .filter_map(|at| body.pointer(at))
            .any(|format| format.to_string().contains("json"));
        let whole = body.to_string();
        let mut words = whole.split([' ', '\\', '`']);
        let is_plan = |word: &&str| {
            word.starts_with('/') && word.contains("/.claude/plans/") && word.ends_with(".md")
        };
        conversation.plan_file = words.find(is_plan).map(Into::into);
        // Copilot CLI offers its tools even when it has a long conversation compacted.
        let last = conversation.prompts.last();
        let is_compaction =
            last.is_some_and(|it| it.starts_with("Please create a detailed summary"));
        conversation.is_aside =
            conversation.wants_json || conversation.tools.is_empty() || is_compaction;
        conversation
    }

    fn collect_tools(&mut self, tools: &Value) {
        for tool in list(tools) {
            self.tools.extend(
                tool["name"].as_str().or(tool["function"]["name"].as_str()).map(Into::into),
            );
            ["functionDeclarations", "tools"]
                .iter()
                .for_each(|nested| self.collect_tools(&tool[nested]));
        }
    }

    fn take(&mut self, part: &Value) {
        if part["type"] == "tool_result" {
            return self.results.push(text(&part["content"]));
        } else if let Some(response) = part.get("functionResponse") {
            return self.results.push(response["response"].to_string());
        }
        let mut prompt = text(part);
        for tag in ADDED_TAGS {
            while let Some((before, rest)) = prompt.split_once(&format!("<{tag}>")) {
                prompt = format!(
                    "{before}{}",
                    rest.split_once(&format!("</{tag}>")).map_or("", |(_, after)| after)
                );
            }
        }
        let prompt = prompt.trim();
        if !prompt.is_empty() && !NOT_TYPED.iter().any(|start| prompt.starts_with(start)) {
            self.prompts.push(prompt.into());
            self.results.clear();
        }
    }

    pub fn next_move(&self) -> Move {
        match self.follow_script() {
            // A sub-agent of Gemini CLI can end in no other way.
            Move::Say(text) if self.has("complete_task") => {
                Move::Call("complete_task".into(), json!({"result": {"response": text}}))
            }
            other => other,
        }
    }

    fn follow_script(&self) -> Move {
        if self.wants_json {
            let decision = json!({"title": "A title", "next_speaker": "user", "reasoning": "", "model_choice": "flash",
                "complexity_reasoning": "", "complexity_score": 1});
            return Move::Say(decision.to_string());
        } else if let Some(batch) =
            self.prompts.last().filter(|prompt| self.is_aside && prompt.contains("COMMAND:"))
        {
            let advice = "The **alarm** went off.\nCOMMAND: send a touch clicked";
            return Move::Say(if batch.contains("alarm-42") { advice } else { "NOTHING" }.into());
        } else if self.is_aside {
            return Move::Say("A title".into());
        }
        let line = self
            .prompts
            .last()
            .and_then(|prompt| prompt.lines().next())
            .unwrap_or_default()
            .trim_start_matches('-');
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        // Claude Code and Qwen Code edit only a file that they have read.
        let reader =
            ["Read", "read_file"].into_iter().find(|name| self.has(name) && !self.has("replace"));
        let planning = self.planning(&rest.replace("\\n", "\n"));
        let must_read = match verb {
            "plan" => planning.len() - 1,
            _ => usize::from(verb == "edit" && reader.is_some()),
        };
        if let Some(result) = self.results[must_read.min(self.results.len())..].last() {
            let words: Vec<char> =
                result.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
            return Move::Say(format!(
                "done: {}",
                String::from_iter(&words[words.len().saturating_sub(RESULT_TAIL_CHARS)..])
            ));
        }
        match verb {
            "say" => Move::Say(rest.replace("\\n", "\n")),
            "recall" => Move::Say(format!("first: {}", self.prompts[0])),
            "hold" => Move::Hold,
            "fail" => Move::Fail,
            "refuse" => Move::Refuse,
            "edit" if self.results.len() < must_read => {
                Move::Call(reader.unwrap().into(), json!({"file_path": rest}))
            }
            "edit" if reader == Some("read_file") => Move::Call(
                "edit".into(),
                json!({"file_path": rest, "old_string": "old", "new_string": "new"}),
            ),
            "edit" if self.has("view") => {
                Move::Call("edit".into(), json!({"path": rest, "old_str": "old", "new_str": "new"}))
            }
            "edit" if self.has("read") && !self.has("glob") => Move::Call(
                "edit".into(),
                json!({"path": rest, "edits": [{"oldText": "old", "newText": "new"}]}),
            ),
            "plan" => planning.into_iter().nth(self.results.len()).unwrap(),
            "script" => self.use_tool("run", &serde_json::from_str::<String>(rest).unwrap()),
            "both" => self.use_for_each("run", rest),
            "delegate" => self.use_for_each(verb, rest),
            "limit" => Move::Limit(rest.parse().unwrap()),
            "run" | "edit" | "ask" => self.use_tool(verb, rest),
            "call" => self.call_janus(rest),
            _ => Move::Say("ok".into()),
        }
    }

    /// Returns the calls that lead to a plan's approval.
    fn planning(&self, plan: &str) -> Vec<Move> {
        let call = |name: &str, input| Move::Call(name.into(), input);
        let write = |name| call(name, json!({"file_path": self.plan_file, "content": plan}));
        if self.has("Bash") {
            vec![call("EnterPlanMode", json!({})), write("Write"), call("ExitPlanMode", json!({}))]
        } else if self.has("replace") {
            vec![
                call("write_file", json!({"file_path": "plan.md", "content": plan})),
                call("exit_plan_mode", json!({"plan_filename": "plan.md"})),
            ]
        } else if self.has("exit_plan_mode") {
            vec![call("exit_plan_mode", json!({"plan": plan}))]
        } else {
            vec![Move::Say(format!("<proposed_plan>\n{plan}\n</proposed_plan>"))]
        }
    }

    fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool == name)
    }

    fn use_tool(&self, verb: &str, argument: &str) -> Move {
        let offered = calls(verb, argument).into_iter().find(|(name, _)| self.has(name));
        let Some((name, input)) = offered else { return Move::Say(format!("no tool to {verb}")) };
        match name {
            // Copilot CLI has tools of these names too, with other inputs.
            "task" if self.has("view") => Move::Call(
                name.into(),
                json!({"name": "helper", "description": "Help", "prompt": argument, "agent_type": "general-purpose", "mode": "sync"}),
            ),
            "ask_user" if self.has("view") => Move::Call(name.into(), form(argument)),
            "spawn_agent" => Move::Call(format!("multi_agent_v1.{name}"), input),
            _ => Move::Call(name.into(), input),
        }
    }

    fn use_for_each(&self, verb: &str, arguments: &str) -> Move {
        let (mut tool, mut inputs) = (String::new(), Vec::new());
        for argument in arguments.split(" | ") {
            let Move::Call(name, input) = self.use_tool(verb, argument) else {
                return Move::Say(format!("no tool to {verb} among {:?}", self.tools));
            };
            tool = name;
            inputs.push(input);
        }
        let scripts: Vec<_> = inputs
            .iter()
            .filter_map(Value::as_str)
            .map(|it| format!("(async () => {it})()"))
            .collect();
        match scripts.is_empty() {
            true if inputs.len() == 1 => Move::Call(tool, inputs.remove(0)),
            true => Move::Call(tool, inputs.into()),
            false => Move::Call(tool, format!("await Promise.all([{}])", scripts.join(",")).into()),
        }
    }

    fn call_janus(&self, order: &str) -> Move {
        let (name, input) = order.split_once(' ').unwrap_or((order, "{}"));
        match self.tools.iter().find(|tool| tool.contains("janus") && tool.ends_with(name)) {
            Some(tool) => Move::Call(tool.clone(), serde_json::from_str(input).unwrap()),
            None if self.tools.iter().any(|tool| tool == "exec") => Move::Call(
                "exec".into(),
                format!("text((await tools.mcp__janus__{name}({input})).content[0].text)").into(),
            ),
            None => Move::Say(format!("no {name} among {:?}", self.tools)),
        }
    }
}

/// The same act as each CLI's tool spells it.
fn calls(verb: &str, argument: &str) -> Vec<(&'static str, Value)> {
    let shell = json!({"command": argument, "description": "A scripted command"});
    let escalated = json!({"cmd": argument, "sandbox_permissions": "require_escalated", "justification": "The script says so"});
    let patch =
        format!("*** Begin Patch\n*** Update File: {argument}\n@@\n-old\n+new\n*** End Patch\n");
    let question = |extra: &str, value: Value| {
        let colours = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
        let mut question =
            json!({"question": "Which colour?", "header": "Colour", "options": colours});
        question[extra] = value;
        if argument == "many" {
            question[if extra == "multiple" { extra } else { "multiSelect" }] = true.into();
        }
        let mut second = question.clone();
        (second["question"], second["header"]) = ("Which shade?".into(), "Shade".into());
        if extra == "id" {
            second[extra] = "shade".into();
        }
        json!({"questions": if argument == "two" { vec![question, second] } else { vec![question] }})
    };
    match verb {
        "run" => vec![
            ("Bash", shell.clone()),
            ("bash", shell.clone()),
            ("run_shell_command", shell),
            ("exec", format!("text((await tools.exec_command({escalated})).output)").into()),
            ("exec_command", escalated),
        ],
        "delegate" => vec![
            ("Agent", json!({"description": "Help", "prompt": argument})),
            (
                "agent",
                json!({"description": argument, "prompt": argument, "run_in_background": false}),
            ),
            (
                "task",
                json!({"description": "Help", "prompt": argument, "subagent_type": "general"}),
            ),
            ("invoke_agent", json!({"agent_name": "generalist", "prompt": argument})),
            ("spawn_agent", json!({"message": argument})),
        ],
        "edit" => vec![
            ("Edit", json!({"file_path": argument, "old_string": "old", "new_string": "new"})),
            (
                "replace",
                json!({"file_path": argument, "old_string": "old", "new_string": "new", "instruction": "Renew"}),
            ),
            ("edit", json!({"filePath": argument, "oldString": "old", "newString": "new"})),
            ("exec", format!("text(await tools.apply_patch({}))", json!(patch)).into()),
            ("apply_patch", patch.clone().into()),
            ("exec_command", json!({"cmd": format!("apply_patch <<'END'\n{patch}END")})),
        ],
        _ => vec![
            ("AskUserQuestion", question("multiSelect", false.into())),
            ("ask_user_question", question("multiSelect", false.into())),
            ("question", question("multiple", false.into())),
            ("ask_user", question("type", "choice".into())),
            ("request_user_input", question("id", "colour".into())),
            (
                "request_user_input_async",
                json!({"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]}),
            ),
        ],
    }
}

/// Copilot CLI asks with a form, which a JSON schema describes.
fn form(kind: &str) -> Value {
    let colours = json!({"type": "string", "title": "Colour", "enum": ["Red", "Blue"]});
    let fields = match kind {
        "many" => {
            json!({"colour": {"type": "array", "title": "Colour", "items": {"type": "string", "enum": ["Red", "Blue"]}}})
        }
        "two" => {
            json!({"colour": colours, "shade": {"type": "string", "title": "Which shade?", "enum": ["Red", "Blue"]}})
        }
        _ => json!({"colour": colours}),
    };
    json!({"message": "Which colour?", "requestedSchema": {"properties": fields}})
}

fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    match value {
        Value::Array(items) => items.iter(),
        Value::Null => [].iter(),
        one => std::slice::from_ref(one).iter(),
    }
}

fn text(value: &Value) -> String {
    list(value)
        .filter_map(|part| part.as_str().or(part["text"].as_str()))
        .collect::<Vec<_>>()
        .join("\n")
}
