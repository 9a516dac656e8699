//! How Anthropic's Messages API spells a streamed [`Reply`].

use secondwind::app::command::drill::provider::{Endpoint, Reply};
use serde_json::{Value, json};

pub(crate) const ENDPOINT: Endpoint = Endpoint {
    path: "/v1/messages",
    output_key: "output_config",
    encode_events,
};

fn encode_events(mut reply: &Reply) -> Vec<Value> {
    let id = |prefix: &str| format!("{prefix}_{:x}", fastrand::u64(..));
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    let mut stop_reason = "end_turn";
    for index in 0.. {
        let (block, delta, rest) = match reply {
            Reply::Say(text, rest) => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": text}),
                rest,
            ),
            Reply::Call(name, arguments, rest) => {
                stop_reason = "tool_use";
                (
                    json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": {}}),
                    json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
                    rest,
                )
            }
            _ => break,
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
        reply = rest;
    }
    match reply {
        Reply::Nothing => events.extend([
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]),
        Reply::Failed(code, message) => {
            events.push(json!({"type": "error", "error": {"type": code, "message": message}}));
        }
        _ => {}
    }
    events
}
