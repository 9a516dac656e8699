//! The relay's event scanner: it loses no byte, and agrees with a plain reading however the body is cut.

#![no_main]

use libfuzzer_sys::fuzz_target;
use secondwind::app::relay::{Scanner, StreamEventKind};

fuzz_target!(|input: &[u8]| {
    let Some((&size, body)) = input.split_first() else {
        return;
    };
    let kinds = scan(body, usize::from(size) + 1);
    assert_eq!(kinds, scan(body, body.len() + 1));

    let data = data_of_each_event(body);
    assert_eq!(kinds.len(), data.len());
    for (kind, data) in kinds.iter().zip(data) {
        // An idle event can be dropped, so it must be empty or name a type that holds no output.
        let json: serde_json::Value = serde_json::from_slice(&data).unwrap_or_default();
        let name = json["type"].as_str().unwrap_or_default();
        assert!(
            *kind != StreamEventKind::Idle || !(name.contains("output") || name.contains("delta"))
        );
        assert!(*kind == StreamEventKind::Idle || !data.trim_ascii().is_empty());
    }
});

fn scan(body: &[u8], piece_size: usize) -> Vec<StreamEventKind> {
    let (mut scanner, mut kinds, mut bytes) = (Scanner::default(), Vec::new(), Vec::new());
    for piece in body.chunks(piece_size) {
        scanner.push(piece);
        while let Some(event) = scanner.next_event() {
            bytes.extend_from_slice(&event.bytes);
            kinds.push(event.kind);
        }
    }
    bytes.extend_from_slice(&scanner.into_rest());
    assert_eq!(bytes, body);
    kinds
}

/// Server-sent events, read line by line.
fn data_of_each_event(mut body: &[u8]) -> Vec<Vec<u8>> {
    let (mut events, mut data) = (Vec::new(), Vec::new());
    while let Some(end) = body.iter().position(|byte| matches!(byte, b'\r' | b'\n')) {
        let (line, rest) = body.split_at(end);
        body = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if line.is_empty() {
            events.push(std::mem::take(&mut data));
        } else if let Some(value) = text.strip_prefix(b"data:") {
            data.extend([value, b"\n"].concat());
        }
    }
    events
}
