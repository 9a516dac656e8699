//! `pin` and `check`.

use crate::rig::{Rig, assert_has};

#[test]
fn a_pin_holds_until_the_repository_moves() {
    let rig = Rig::dirty();
    let pin = rig.run(&["pin"]).exits(0).stdout;
    rig.write("../pin.json", &format!("\u{feff}{}\r\n", pin.trim_end()));
    assert_has!(rig.json(&["check", "../pin.json"], 0), "stale": false, "moved": []);

    rig.write("a.txt", "again\n");

    rig.run(&["check", "../pin.json"])
        .exits(75)
        .says("state-drift")
        .says("a.txt");
    assert_has!(rig.json(&["check", "../pin.json"], 75), "stale": true, "failureClass": "state-drift",
        "moved": [{"kind": "working-tree", "paths": ["a.txt"]}]);
}

#[test]
fn a_file_that_is_no_pin_is_a_usage_error() {
    let rig = Rig::new();

    rig.run(&["check", "a.txt"])
        .exits(2)
        .says("is not what `secondwind pin` printed");
    rig.run(&["check", "missing"])
        .exits(2)
        .says("cannot read missing");
}
