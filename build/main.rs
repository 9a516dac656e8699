//! Compiles the classifier's patterns to tables, so that no process has to when it meets an error.

#[path = "../src/classify/cell.rs"]
mod cell;
mod notation;
mod table;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use regex_automata::MatchKind;
use regex_automata::dfa::{StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

use rules::{causes, cues, marks, openings};
use table::Table;

/// Keeps only the patterns of an enum of patterns.
macro_rules! patterns {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $variant:ident = $pattern:literal,)* }) => {
        pub(crate) const PATTERNS: &[&str] = &[$($pattern,)*];
    };
}

/// Keeps only the patterns of the table of rules.
macro_rules! rules {
    ($($name:tt: $class:ident $($condition:ident [$($mark:ident),*])* = $pattern:literal,)*) => {
        pub(crate) const PATTERNS: &[&str] = &[$($pattern,)*];
    };
}

#[path = "../src/classify/rules"]
mod rules {
    pub(crate) mod causes;
    pub(crate) mod cues;
    pub(crate) mod fragments;
    pub(crate) mod marks;
    pub(crate) mod openings;
}

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo runs this script again whenever a file that it includes has changed.
    println!("cargo::rerun-if-changed=build");

    write("causes", &[marks::PATTERNS, causes::PATTERNS].concat(), "")?;
    write("cues", cues::PATTERNS, "")?;
    write("openings", openings::PATTERNS, "<bullet>")
}

/// Writes the table that finds each pattern after `lead`, for `src/classify/matcher.rs` to include.
fn write(name: &str, patterns: &[&str], lead: &str) -> Result<(), Box<dyn Error>> {
    let expand = |pattern| notation::expand(&format!("{lead}(?:\n{pattern}\n)"));
    let regexes: Vec<_> = patterns.iter().map(expand).collect();
    let config = dense::Config::new()
        .match_kind(MatchKind::All)
        .start_kind(StartKind::Anchored)
        .accelerate(false);
    let dfa = dense::Builder::new()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(&regexes)?;
    let directory = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let Table {
        first,
        starts,
        columns,
        cells,
        matched,
    } = Table::of(&dfa)?;
    fs::write(
        directory.join(format!("{name}.cells")),
        cells.as_flattened(),
    )?;
    // A test checks the table against these.
    fs::write(directory.join(format!("{name}.txt")), regexes.join("\n"))?;
    let source = format!(
        r#"Matcher {{
            first: {first},
            starts: &{starts:?},
            columns: &{columns:?},
            cells: include_bytes!("{name}.cells").as_chunks().0,
            matched: &{matched:?},
        }}"#
    );
    Ok(fs::write(directory.join(format!("{name}.rs")), source)?)
}
