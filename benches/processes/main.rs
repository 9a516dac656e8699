//! Whole processes beside their floors, in one run. Arguments pick groups by name.

#![allow(missing_docs, clippy::unwrap_used)]

mod codex;
mod commands;
mod race;
#[path = "../support/repository.rs"]
mod repository;
mod review;

fn main() {
    let groups: [(&str, fn()); 9] = [
        ("hook", commands::hook),
        ("explain", commands::explain),
        ("pin", commands::pin),
        ("status", codex::status),
        ("exec", codex::exec),
        ("resume", codex::resume),
        ("review", review::review),
        ("huge-pin", commands::huge_pin),
        ("huge-review", review::huge_review),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    println!("| Work | Median | Floor | Its median | Ratio |\n|---|---|---|---|---|");
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            run();
        }
    }
}
