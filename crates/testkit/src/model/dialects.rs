//! A move in the words of each provider's API. Every reply reports 100 tokens in and 20 out.

use std::sync::atomic::{AtomicU64, Ordering};

use base64::prelude::*;
use serde_json::{Value, json};

use super::script::Move;

pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

/// A stream in two parts, so that it can pause between them, and the same reply unstreamed.
pub struct Reply {
    pub opening: String,
    pub closing: String,
    pub whole: Value,
}

impl Dialect {
    pub fn at(path: &str) -> Option<Self> {
        match path.rsplit(['/', ':']).next()? {
            "messages"
            | "invoke"
            | "invoke-with-response-stream"
            | "rawPredict"
            | "streamRawPredict" => Some(Self::Anthropic),
            "responses" => Some(Self::Responses),
            "completions" => Some(Self::Chat),
            "generateContent" | "streamGenerateContent" => Some(Self::Gemini),
            _ => None,
        }
    }

    pub fn reply(&self, next: &Move, request: &Value) -> Reply {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let id = format!("{:020}", SERIAL.fetch_add(1, Ordering::Relaxed));
        let content = match next {
            Move::Call(name, input) => Err((name.as_str(), input)),
            Move::Say(text) => Ok(text.as_str()),
            _ => Ok("thinking\n\n"),
        };
        match self {
            Self::Anthropic => anthropic(content, &id, &request["model"]),
            Self::Responses => responses(content, &id),
            Self::Chat => chat(content, &id, &request["model"]),
            Self::Gemini => gemini(content),
        }
    }
}

/// Text, or a tool's name and input.
type Content<'a> = Result<&'a str, (&'a str, &'a Value)>;

fn events<const N: usize>(events: [Value; N]) -> String {
    let encode = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.map(encode).concat()
}

/// Bedrock carries each of Anthropic's events in a binary frame with two checksums.
pub fn bedrock_frames(events: &str) -> Vec<u8> {
    const HEADERS: &[u8] = b"\x0b:event-type\x07\0\x05chunk\x0d:message-type\x07\0\x05event";
    let with_checksum =
        |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let frame = |event: &str| {
        let payload = json!({"bytes": BASE64_STANDARD.encode(event)}).to_string();
        let lengths = [16 + HEADERS.len() + payload.len(), HEADERS.len()];
        let start = with_checksum(lengths.map(|length| (length as u32).to_be_bytes()).concat());
        with_checksum([&start, HEADERS, payload.as_bytes()].concat())
    };
    events.lines().filter_map(|line| line.strip_prefix("data: ")).flat_map(frame).collect()
}

/// A list stands for several calls of one tool.
fn each_input(input: &Value) -> impl Iterator<Item = (usize, &Value)> {
    input.as_array().map_or(std::slice::from_ref(input), Vec::as_slice).iter().enumerate()
}

fn anthropic(content: Content, id: &str, model: &Value) -> Reply {
    let usage = json!({"input_tokens": 100, "output_tokens": 20});
    // Each block is there as it starts, as it grows and as it ends.
    let (blocks, stop) = match content {
        Ok(text) => {
            let block = |text| json!({"type": "text", "text": text});
            (
                vec![[block(""), json!({"type": "text_delta", "text": text}), block(text)]],
                "end_turn",
            )
        }
        Err((name, inputs)) => {
            let calls = each_input(inputs).map(|(index, input)| {
                let call = |input| json!({"type": "tool_use", "id": format!("toolu_{id}{index}"), "name": name, "input": input});
                let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
                [call(json!({})), delta, call(input.clone())]
            });
            (calls.collect(), "tool_use")
        }
    };
    let message = |content, stop| {
        json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "model": model,
            "content": content, "stop_reason": stop, "usage": usage})
    };
    let end_of = |index| events([json!({"type": "content_block_stop", "index": index})]);
    let mut opening =
        events([json!({"type": "message_start", "message": message(json!([]), None)})]);
    for (index, [empty, delta, _]) in blocks.iter().enumerate() {
        opening.extend(index.checked_sub(1).map(end_of));
        opening += &events([
            json!({"type": "content_block_start", "index": index, "content_block": empty}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
        ]);
    }
    Reply {
        opening,
        closing: end_of(blocks.len() - 1)
            + &events([
                json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
                json!({"type": "message_stop"}),
            ]),
        whole: message(blocks.into_iter().map(|[.., whole]| whole).collect(), Some(stop)),
    }
}

fn responses(content: Content, id: &str) -> Reply {
    let message = |content| json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": content});
    let call_id = format!("call_{id}");
    let item = match content {
        Ok(text) => message(json!([{"type": "output_text", "text": text, "annotations": []}])),
        Err((name, Value::String(input))) => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": name, "input": input})
        }
        Err((name, input)) => {
            let (namespace, name) =
                name.rsplit_once('.').map_or((None, name), |(group, name)| (Some(group), name));
            json!({"type": "function_call", "call_id": call_id, "namespace": namespace, "name": name, "arguments": input.to_string()})
        }
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 20, "total_tokens": 120});
    let whole = json!({"id": format!("resp_{id}"), "status": "completed", "output": [item], "usage": usage});
    let text = content.map(|text| {
        events([
            json!({"type": "response.output_item.added", "output_index": 0, "item": message(json!([]))}),
            json!({"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "content_index": 0, "delta": text}),
        ])
    });
    Reply {
        opening: events([json!({"type": "response.created", "response": {"id": whole["id"]}})])
            + &text.unwrap_or_default(),
        closing: events([
            json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
            json!({"type": "response.completed", "response": whole}),
        ]),
        whole,
    }
}

fn chat(content: Content, id: &str, model: &Value) -> Reply {
    let (message, finish) = match content {
        Ok(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Err((name, input)) => {
            let calls = each_input(input).map(|(index, input)| {
                let function = json!({"name": name, "arguments": input.to_string()});
                json!({"index": index, "id": format!("call_{id}{index}"), "type": "function", "function": function})
            });
            (json!({"role": "assistant", "tool_calls": Value::from_iter(calls)}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120});
    let reply = |choice, usage| json!({"id": id, "created": 0, "model": model, "choices": [choice], "usage": usage});
    Reply {
        opening: events([reply(json!({"index": 0, "delta": message}), None)]),
        closing: events([reply(
            json!({"index": 0, "delta": {}, "finish_reason": finish}),
            Some(&usage),
        )]) + "data: [DONE]\n\n",
        whole: reply(
            json!({"index": 0, "message": message, "finish_reason": finish}),
            Some(&usage),
        ),
    }
}

fn gemini(content: Content) -> Reply {
    let candidate = |parts, finish: Option<&str>| json!([{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": finish}]);
    let usage =
        json!({"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120});
    let last =
        |parts| json!({"candidates": candidate(parts, Some("STOP")), "usageMetadata": usage});
    match content {
        Ok(text) => Reply {
            opening: events([json!({"candidates": candidate(json!([{"text": text}]), None)})]),
            closing: events([last(json!([{"text": ""}]))]),
            whole: last(json!([{"text": text}])),
        },
        Err((name, input)) => {
            let call = |(_, input)| json!({"functionCall": {"name": name, "args": input}, "thoughtSignature": "c2NyaXB0"});
            let whole = last(each_input(input).map(call).collect());
            Reply { opening: String::new(), closing: events([whole.clone()]), whole }
        }
    }
}
