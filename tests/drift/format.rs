//! A pin as JSON.

use std::assert_matches;

use secondwind::drift::{Error, MemoryRepository, Pin, Request, UsageError};
use serde_json::{Value, from_value, json, to_value};

use crate::{create_branch_request, create_edit_movement, expect_drift};

fn create_pin_json(request: &Request) -> (MemoryRepository, Value) {
    let repository = MemoryRepository::new();
    repository.commit();
    repository.write("a", "text");
    let pin = Pin::new(&repository, request).unwrap();
    let value = to_value(&pin).unwrap();
    assert_eq!(from_value::<Pin>(value.clone()).unwrap(), pin);
    (repository, value)
}

#[test]
fn the_keys_are_as_documented() {
    let id = "0000000000010000000000000000000000000000";
    let expected = json!({
        "version": 1, "root": "/memory", "snapshot": false,
        "target": {"kind": "branch", "base": "main"},
        "identity": {"head": id, "base": id, "workingTree": null},
        "fork": id,
    });
    assert_eq!(create_pin_json(&create_branch_request("main")).1, expected);
    let commit = create_pin_json(&Request::Commit("HEAD".into())).1;
    assert_eq!(commit["target"], json!({"kind": "commit", "id": id}));
    let tree = create_pin_json(&Request::WorkingTree).1;
    assert_eq!(tree["target"], json!({"kind": "working-tree"}));
    assert_eq!(tree["identity"]["workingTree"]["morePaths"], 0);
}

#[test]
fn another_version_or_a_malformed_id_is_refused() {
    for (pointer, value, told) in [
        ("/version", json!(2), "make a new pin"),
        ("/identity/head", json!("--output=x"), "commit id"),
        ("/root", json!(7), "a path"),
    ] {
        let (_, mut pin) = create_pin_json(&Request::WorkingTree);
        *pin.pointer_mut(pointer).unwrap() = value;
        let error = from_value::<Pin>(pin).unwrap_err().to_string();
        assert!(error.contains(told), "{error}");
    }
}

#[test]
fn a_pin_that_lost_part_of_its_identity_is_invalid() {
    let (repository, mut pin) = create_pin_json(&Request::WorkingTree);
    pin["identity"]["workingTree"].take();
    let pin: Pin = from_value(pin).unwrap();
    assert_eq!(
        expect_drift(pin.check(&repository)),
        [create_edit_movement(&[])]
    );

    let (repository, mut pin) = create_pin_json(&create_branch_request("main"));
    pin["identity"]["base"].take();
    let pin: Pin = from_value(pin).unwrap();
    assert_eq!(expect_drift(pin.check(&repository)).len(), 1);
    let span = pin.span(&repository);
    assert_matches!(span, Err(Error::Usage(UsageError::NoCommits)));
}
