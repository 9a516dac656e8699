//! The settings file and the environment.

use std::fs;

use serde_json::{Value, json};

use crate::home::{ERROR, Home, stop};

const FILE: &str = ".config/secondwind/config.toml";

/// A setting's value, its source, and whether it has a problem.
fn origin(home: &Home, key: &str) -> Value {
    let report = home.json(&["doctor", "--json"]);
    let origin = report["settings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|origin| origin["key"] == key)
        .unwrap();
    json!([
        origin["value"],
        origin["source"],
        origin["problem"].is_string()
    ])
}

#[test]
fn the_environment_wins_and_bad_values_are_clamped_or_ignored() {
    let home = Home::new()
        .with("MAX_DELAY", " 5 ")
        .with("PATIENCE", "soon")
        .with("BACKOFF_FACTOR", "NaN");
    home.write(FILE, "max_delay = 30\nmax_attempts = 99\nstate_ttl_seconds = -1\nstate_dir = 'here'\nmax_atempts = 1");
    assert_eq!(
        origin(&home, "max_delay"),
        json!(["5", "environment", false])
    );
    assert_eq!(
        origin(&home, "patience"),
        json!(["1800", "environment", true])
    );
    assert_eq!(
        origin(&home, "backoff_factor"),
        json!(["1.8", "environment", true])
    );
    assert_eq!(origin(&home, "max_attempts"), json!(["10", "file", true]));
    assert_eq!(
        origin(&home, "state_ttl_seconds"),
        json!(["300", "file", true])
    );
    assert_eq!(origin(&home, "state_dir"), json!(["", "file", true]));
    assert_eq!(origin(&home, "max_atempts"), json!(["", "file", true]));
    assert_eq!(
        origin(&home, "message_scan_chars"),
        json!(["32768", "default", false])
    );
}

#[test]
fn a_file_as_windows_saves_it_works() {
    let text = "\u{feff}# mine\r\nMAX-ATTEMPTS = \"1\"\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let home = Home::new();
        home.write(FILE, bytes);
        assert_eq!([(); 2].map(|()| home.blocks(&stop(ERROR))), [true, false]);
    }
}

#[test]
fn values_are_read_as_people_write_them() {
    for (key, written, value, has_problem) in [
        ("patience", "'2h'", "7200", false),
        ("patience", "'1H 30min'", "5400", false),
        ("patience", "'1 day'", "86400", false),
        ("patience", "'1 month'", "86400", true),
        ("patience", "'-5m'", "1800", true),
        ("patience", "-5", "0", true),
        ("stall_timeout", "'1.5m'", "90", false),
        ("max_delay", "'500ms'", "0.5", false),
        ("max_delay", "'1h'", "115", true),
        ("max_delay", "[5]", "60", true),
        ("max_attempts", "0.5", "", true),
        ("log", "'On'", "1", false),
        ("notify", "false", "", false),
        ("notify", "'notify-send Codex'", "", true),
    ] {
        let home = Home::new();
        home.write(FILE, format!("{key} = {written}"));
        let expected = json!([value, "file", has_problem]);
        assert_eq!(origin(&home, key), expected, "{key} = {written}");
    }
}

#[test]
fn no_way_of_saying_no_to_a_backup_changes_the_model() {
    for written in [
        "false",
        "'off'",
        "'No'",
        "0",
        "'NONE'",
        "['a', 'b']",
        "'not at all'",
    ] {
        let home = Home::new();
        home.write(FILE, format!("fallback_model = {written}"));
        assert_eq!(
            home.json(&["setup", "--json"])["fallbackModel"],
            "none",
            "{written}"
        );
    }
}

#[test]
fn a_file_that_does_not_parse_is_reported_by_line_and_left_alone() {
    let home = Home::new();
    let text = "patience = '2h'\nnotify = ['curl', s3cret]\nmax_attempts = 2";
    let path = home.write(FILE, text);
    let output = home.run(&["setup", "--fallback-model", "auto"]);
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(complaint.contains("config.toml is not valid TOML at line 2"));
    assert!(!complaint.contains("s3cret"), "{complaint}");
    assert_eq!(fs::read_to_string(path).unwrap(), text);
    assert_eq!(origin(&home, "patience")[0], "7200");
    assert_eq!(origin(&home, "max_attempts")[0], "2");
}

#[test]
fn doctor_lists_only_what_differs_unless_asked() {
    let home = Home::new();
    home.write(FILE, "patience = '2h'\nmax_delay = '1m'");
    let lists = |arguments, key| String::from_utf8_lossy(&home.run(arguments).stdout).contains(key);
    assert!(lists(&["doctor"], "patience") && !lists(&["doctor"], "max_delay"));
    assert!(lists(&["doctor", "--all"], "max_delay"));
}

#[test]
fn setup_saves_all_of_its_changes_or_none() {
    let home = Home::new();
    let setup = |line: &str| home.run(&line.split(' ').collect::<Vec<_>>()).status.code();
    let saved = || {
        let shown = home.json(&["setup", "--json"]);
        json!([
            shown["patienceSeconds"],
            shown["resumeAfterUsageLimit"],
            shown["notify"]
        ])
    };
    assert_eq!(
        setup("setup --patience 2h --resume-after-usage-limit --notify say -v Ava"),
        Some(0)
    );
    assert_eq!(saved(), json!([7200, true, ["say", "-v", "Ava"]]));
    for patience in ["soon", "3d"] {
        assert_eq!(
            setup(&format!("setup --patience {patience} --notify none")),
            Some(2)
        );
        assert_eq!(saved(), json!([7200, true, ["say", "-v", "Ava"]]));
    }
    assert_eq!(
        setup("setup --resume-after-usage-limit off --notify none"),
        Some(0)
    );
    assert_eq!(saved(), json!([7200, false, []]));
}

#[test]
fn state_dir_outranks_the_host_s_directory() {
    let home = Home::new();
    home.write(FILE, "state_dir = '~/mine'");
    assert!(home.blocks(&stop(ERROR)));
    assert!(home.path("mine/retries.sqlite3").exists() && !home.store().exists());
}

#[test]
fn setup_keeps_comments_tables_and_links() {
    let home = Home::new();
    let real = home.write(
        "dotfiles/config.toml",
        "# mine\nFallback_Model = 'old' # why\n\n[patterns]\nserver = ['hiccup']\n",
    );
    fs::create_dir_all(home.path(".config/secondwind")).unwrap();
    std::os::unix::fs::symlink(&real, home.path(FILE)).unwrap();
    assert_eq!(
        home.json(&["setup", "--json", "--fallback-model", "new"])["fallbackModel"],
        "new"
    );
    assert_eq!(
        fs::read_to_string(real).unwrap(),
        "# mine\nFallback_Model = \"new\" # why\n\n[patterns]\nserver = ['hiccup']\n"
    );
}

#[test]
fn a_user_s_pattern_classifies_what_no_rule_knows() {
    let home = Home::new();
    let class =
        || home.json(&["explain", "--json", "the relay had a HICCUP"])["failureClass"].clone();
    assert_eq!(class(), "unknown");
    home.write(FILE, "[patterns]\nserver = ['had a hiccup']");
    assert_eq!(class(), "server");
}

#[test]
fn cancel_warns_when_a_syntax_error_hides_state_dir() {
    for (invalid_line, is_hidden) in [("patience = 2h", false), ("notify = ['say'", true)] {
        let home = Home::new();
        let state_dir = home.write(FILE, "").with_file_name("state");
        home.write(
            FILE,
            format!("{invalid_line}\nstate_dir = '{}'", state_dir.display()),
        );
        let output = home.run(&["cancel"]);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.contains("is not valid TOML"), "{stderr}");
        assert_eq!(
            stderr.contains("default state directory"),
            is_hidden,
            "{stderr}"
        );
    }
}
