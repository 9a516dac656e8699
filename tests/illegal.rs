//! Each program in `tests/illegal` takes a step that a machine forbids, and must not compile.
//!
//! A line that must be rejected ends with `// error: CODE`. Only codes and lines are compared, so
//! the compiler's wording does not matter.
#![cfg(feature = "cli")]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Diagnostic {
    program: String,
    line: u64,
    code: String,
}

#[test]
fn illegal_steps_do_not_compile() {
    let entries = fs::read_dir(Path::new(ROOT).join("tests/illegal")).unwrap();
    let programs: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let expected: BTreeSet<_> = programs
        .iter()
        .flat_map(|path| read_markers(path))
        .collect();

    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--bins", "--keep-going"])
        .args(["--message-format=json", "--target-dir=target"])
        .current_dir(write_package(&programs))
        .output()
        .unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let actual: BTreeSet<_> = stdout.lines().filter_map(parse_error).collect();

    let missing: Vec<_> = expected.difference(&actual).collect();
    let unexpected: Vec<_> = actual.difference(&expected).collect();
    assert!(
        missing.is_empty() && unexpected.is_empty(),
        "missing: {missing:#?}\nunexpected: {unexpected:#?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn get_program_name(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

fn read_markers(path: &Path) -> Vec<Diagnostic> {
    let source = fs::read_to_string(path).unwrap();
    let markers: Vec<_> = (source.lines().zip(1..))
        .filter_map(|(text, line)| {
            Some(Diagnostic {
                program: get_program_name(path).to_owned(),
                line,
                code: text.split_once("// error: ")?.1.to_owned(),
            })
        })
        .collect();
    assert!(!markers.is_empty(), "{} expects no error", path.display());
    markers
}

/// Writes a package with one binary for each of `programs`, and returns its directory.
fn write_package(programs: &[PathBuf]) -> PathBuf {
    let mut manifest: DocumentMut = "[package]\nname = 'illegal'\nedition = '2024'\n[workspace]"
        .parse()
        .unwrap();
    manifest["dependencies"]["secondwind"]["path"] = value(ROOT);
    let binaries = programs.iter().map(|path| {
        let (name, path) = (get_program_name(path), path.to_str().unwrap());
        Table::from_iter([("name", name), ("path", path)])
    });
    manifest["bin"] = binaries.collect::<ArrayOfTables>().into();

    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("illegal");
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest.to_string()).unwrap();
    let lockfile = Path::new(ROOT).join("Cargo.lock");
    fs::copy(lockfile, directory.join("Cargo.lock")).unwrap();
    directory
}

/// The error in one line of cargo's JSON output, if it reports one.
fn parse_error(line: &str) -> Option<Diagnostic> {
    let report: Value = serde_json::from_str(line).unwrap();
    let message = Some(&report["message"]).filter(|message| message["level"] == "error")?;
    let mut spans = message["spans"].as_array()?.iter();
    Some(Diagnostic {
        program: report["target"]["name"].as_str()?.to_owned(),
        line: spans.find(|span| span["is_primary"] == true)?["line_start"].as_u64()?,
        code: message["code"]["code"].as_str().unwrap_or_default().into(),
    })
}
