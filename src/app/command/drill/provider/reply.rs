//! What the provider can answer, and how the Responses API spells it.

use serde_json::{Value, json};

/// One scripted answer.
#[derive(Debug, Clone)]
pub enum Reply {
    /// Completes with no output.
    Nothing,
    /// The assistant writes this, and then the stream ends as the inner reply does.
    Say(String, Box<Reply>),
    /// The assistant calls a tool (`name` or `namespace.name`) with these arguments, and then the stream ends as the inner reply does.
    Call(&'static str, Value, Box<Reply>),
    /// The assistant outputs this item of the Responses API, and then the stream ends as the inner reply does.
    Item(Value, Box<Reply>),
    /// The stream holds this event of the Responses API, and then ends as the inner reply does.
    Event(Value, Box<Reply>),
    /// The stream ends with an error of this code and message.
    Failed(&'static str, String),
    /// The stream breaks off.
    Cut,
    /// The stream stays open and silent, until the client leaves.
    Hang,
    /// Not even a status comes, until the client leaves.
    Silence,
    /// An HTTP error with this status, these extra headers and this body.
    Status(u16, Vec<(&'static str, String)>, Value),
}

impl Reply {
    /// A complete answer.
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into(), Box::new(Self::Nothing))
    }

    /// A complete request to run a shell command.
    pub fn run(command: &str) -> Self {
        Self::run_then(command, Self::Nothing)
    }

    /// A request to run a shell command, in a stream that goes on as `ending`.
    pub fn run_then(command: &str, ending: Self) -> Self {
        Self::Call("exec_command", json!({"cmd": command}), Box::new(ending))
    }

    /// "Selected model is at capacity".
    pub fn capacity() -> Self {
        Self::Failed(
            "server_is_overloaded",
            "The server is overloaded.".to_owned(),
        )
    }

    /// A usage limit that resets at this Unix time, as the backend of a subscription reports it.
    pub fn usage_limit(reset: u64) -> Self {
        let headers = vec![
            ("x-codex-primary-used-percent", "100".to_owned()),
            ("x-codex-primary-window-minutes", "300".to_owned()),
            ("x-codex-primary-reset-at", reset.to_string()),
        ];
        let error = json!({"type": "usage_limit_reached", "resets_at": reset});
        Self::Status(429, headers, json!({"error": error}))
    }

    /// An HTTP error whose body says nothing more.
    pub fn status(status: u16) -> Self {
        Self::Status(
            status,
            Vec::new(),
            json!({"error": {"message": "scripted"}}),
        )
    }

    /// How the stream ends.
    pub(super) fn ending(&self) -> &Self {
        match self {
            Self::Say(_, rest)
            | Self::Call(_, _, rest)
            | Self::Item(_, rest)
            | Self::Event(_, rest) => rest.ending(),
            ending => ending,
        }
    }

    /// The events of the Responses API.
    pub(super) fn events(&self) -> Vec<Value> {
        let id = |prefix: &str| format!("{prefix}_{:x}", fastrand::u64(..));
        let item = |item: Value| json!({"type": "response.output_item.done", "item": item});
        let response = id("resp");
        let mut events = vec![json!({"type": "response.created", "response": {"id": response}})];
        let mut reply = self;
        loop {
            match reply {
                Self::Say(text, rest) => {
                    let content = json!([{"type": "output_text", "text": text}]);
                    events.push(item(json!({"type": "message", "role": "assistant", "id": id("msg"), "content": content})));
                    reply = rest;
                }
                Self::Call(name, arguments, rest) => {
                    let arguments = arguments.to_string();
                    let (namespace, name) = name
                        .split_once('.')
                        .map_or((None, *name), |(namespace, name)| (Some(namespace), name));
                    events.push(item(json!({"type": "function_call", "call_id": id("call"), "namespace": namespace, "name": name, "arguments": arguments})));
                    reply = rest;
                }
                Self::Item(output, rest) => {
                    events.push(item(output.clone()));
                    reply = rest;
                }
                Self::Event(event, rest) => {
                    events.push(event.clone());
                    reply = rest;
                }
                Self::Nothing => {
                    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
                    events.push(json!({"type": "response.completed", "response": {"id": response, "usage": usage}}));
                    return events;
                }
                Self::Failed(code, message) => {
                    let error = json!({"code": code, "message": message});
                    events.push(json!({"type": "response.failed", "response": {"id": response, "error": error}}));
                    return events;
                }
                Self::Cut | Self::Hang | Self::Silence | Self::Status(..) => return events,
            }
        }
    }
}
