//! `janus mcp`: a tab's team, messages and tools, for its agent, over the Model Context Protocol.

use std::sync::Mutex;

use anyhow::{Result, bail};
use janus_protocol::client::Reply;
use janus_protocol::team::TeamRequest;
use janus_sys::locked;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::hub;

const INSTRUCTIONS: &str = "You run in Janus, beside other agents. Their messages reach you as \
    prompts that begin with [Message from <label>].";

struct Server {
    /// The hub gives these only to a tab's ACP agent.
    has_tools: bool,
    /// Only an agent that Janus did not open joins under a name.
    joined_as: Mutex<Option<String>>,
}

pub async fn serve(has_tools: bool) -> Result<()> {
    Server { has_tools, joined_as: Mutex::default() }
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

/// Each parameter is text. The first `required` of them must be given.
fn tool(
    name: &'static str,
    description: &'static str,
    parameters: &[(&str, &str)],
    required: usize,
) -> Tool {
    let properties: JsonObject = parameters
        .iter()
        .map(|(name, about)| (name.to_string(), json!({"type": "string", "description": about})))
        .collect();
    let required: Vec<_> = parameters[..required].iter().map(|(name, _)| name).collect();
    let schema = JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
        ("required".into(), json!(required)),
    ]);
    Tool::new(name, description, schema)
        .annotate(ToolAnnotations::new().read_only(parameters.is_empty()))
}

impl Server {
    fn tools(&self) -> Vec<Tool> {
        let mut tools = vec![
            tool(
                "list_team",
                "Lists the agents in your team, with their labels and states.",
                &[],
                0,
            ),
            tool(
                "send_message",
                "Sends a message to another agent in your team.",
                &[("to", "A label, or all"), ("text", "The message")],
                2,
            ),
            tool(
                "read_messages",
                "Returns the messages to you that you have not read with this tool.",
                &[],
                0,
            ),
        ];
        if hub::own_tab().is_none() {
            tools.push(tool(
                "join",
                "Takes a seat in this project's team. Call it before the other tools.",
                &[("label", "Your name in the team")],
                1,
            ));
        }
        if self.has_tools {
            let parameters = [
                ("action", "create, delete, list or query"),
                ("name", "The database"),
                ("sql", "For query"),
            ];
            tools.push(tool(
                "db",
                "SQLite databases by name, kept on the user's own machine.",
                &parameters,
                1,
            ));
            let parameters = [
                ("action", "goto, content, eval, shot or close"),
                ("url", "For goto"),
                ("script", "JavaScript, for eval"),
            ];
            tools.push(tool(
                "browser",
                "A headless Chromium on the user's own machine. content gives the page's text.",
                &parameters,
                1,
            ));
        }
        tools
    }

    async fn call(&self, name: &str, arguments: Value) -> Result<ContentBlock> {
        let text = |key: &str| arguments[key].as_str().unwrap_or_default().to_owned();
        let joined_as = locked(&self.joined_as).clone();
        let request = match name {
            "join" => TeamRequest::Join { label: text("label") },
            _ if joined_as.is_none() && hub::own_tab().is_none() => bail!("Call join first."),
            "list_team" => TeamRequest::Members,
            "send_message" => TeamRequest::Message { to: text("to"), text: text("text") },
            "read_messages" => TeamRequest::Inbox { label: None, is_new_only: true },
            "db" => TeamRequest::Database {
                label: None,
                order: serde_json::from_value(arguments.clone())?,
            },
            "browser" => TeamRequest::Browser {
                label: None,
                order: serde_json::from_value(arguments.clone())?,
            },
            _ => bail!("There is no tool called {name}."),
        };
        let reply = hub::ask_team(request, joined_as).await?;
        if name == "join" {
            *locked(&self.joined_as) = Some(text("label"));
            return Ok(ContentBlock::text(
                "You have a seat. Messages to you wait until you call read_messages.",
            ));
        } else if let Reply::Image { base64, .. } = reply {
            return Ok(ContentBlock::image(base64, "image/png"));
        }
        match janus_command::text::reply(reply, false)? {
            (text, None) => Ok(ContentBlock::text(text)),
            (text, Some(problem)) => bail!("{}", format!("{text}\n{problem}").trim_start()),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("janus", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResponse::Complete(
            match self.call(&request.name, request.arguments.unwrap_or_default().into()).await {
                Ok(content) => CallToolResult::success(vec![content]),
                Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
            },
        ))
    }
}
