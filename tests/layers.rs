//! Imports go one way, as docs/architecture.md says.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

/// Each module may import only those before it.
const ORDER: [&str; 16] = [
    "clock",
    "os",
    "classify",
    "fallback",
    "store",
    "gate",
    "retry",
    "drift",
    "app::text",
    "app::review",
    "app::session",
    "app::job",
    "app::relay",
    "app::disk",
    "app::host",
    "app::command",
];

/// The drivers, which the simulator runs.
const WITHOUT_IO: [&str; 3] = ["app::session", "app::job", "app::relay"];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// Each line of `module` that is no comment and holds `text`, with its file.
fn mentions(module: &str, text: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in files(&root.join(module.replace("::", "/"))) {
        let source = fs::read_to_string(&file).unwrap();
        let code = source
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        found.extend(
            code.filter(|line| line.contains(text))
                .map(|line| format!("{}: {line}", file.display())),
        );
    }
    found
}

#[test]
fn no_module_imports_one_further_out() {
    assert!(
        !mentions("retry", "crate::store").is_empty(),
        "the search finds imports"
    );
    for (rank, module) in ORDER.iter().enumerate() {
        for outer in &ORDER[rank + 1..] {
            assert_eq!(mentions(module, &format!("crate::{outer}")), [""; 0]);
        }
    }
}

#[test]
fn the_drivers_do_no_io_and_name_no_host() {
    for module in WITHOUT_IO {
        for text in [
            "crate::os",
            "std::fs",
            "std::process",
            "std::env",
            "std::net",
            "SystemTime::now",
            "Codex",
            "Claude",
        ] {
            assert_eq!(mentions(module, text), [""; 0]);
        }
    }
}
