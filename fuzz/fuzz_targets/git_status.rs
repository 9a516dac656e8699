//! Git's status and file listing: what parses is reproduced exactly, and what git could print parses.

#![no_main]

use libfuzzer_sys::fuzz_target;
use secondwind::drift::git_status::{Change, Kind, Listed, Status};

const ID: &str = "0123456789abcdef0123456789abcdef01234567";

fuzz_target!(|data: &[u8]| {
    if let Ok(status) = Status::parse(data) {
        nothing_is_lost(data, &status);
    }
    if let Some(listed) = sift(data) {
        assert_eq!(listed.len(), records(data).count());
        for (listed, record) in listed.iter().zip(records(data)) {
            assert!(
                record
                    .strip_suffix(b"/")
                    .unwrap_or(record)
                    .ends_with(&listed.path)
            );
            assert!(stays_inside(&listed.path));
        }
    }
    let paths: Vec<_> = records(data).filter(|path| stays_inside(path)).collect();
    any_name_survives_a_status(&paths);
    any_name_survives_a_listing(&paths);
});

fn sift(mut output: &[u8]) -> Option<Vec<Listed>> {
    Listed::sift(&mut output, &Kind::ALL).unwrap()
}

fn records(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let records = data.split_inclusive(|byte| *byte == 0);
    records.map(|record| record.strip_suffix(b"\0").unwrap_or(record))
}

fn stays_inside(path: &[u8]) -> bool {
    path.split(|byte| *byte == b'/')
        .all(|name| !name.is_empty() && name != b"..")
}

fn print(change: &Change) -> Vec<u8> {
    [change.state, b" ", change.path, b"\0"].concat()
}

fn nothing_is_lost(data: &[u8], status: &Status) {
    let printed: Vec<_> = status.changes.iter().map(print).collect();
    let all = data.split_inclusive(|byte| *byte == 0);
    assert_eq!(
        printed,
        all.filter(|record| !record.starts_with(b"# "))
            .collect::<Vec<_>>()
    );
    assert!(
        status
            .changes
            .iter()
            .all(|change| stays_inside(change.path))
    );
    assert!(Status::parse(&data[..data.len() - 1]).is_err(), "cut short");
}

fn any_name_survives_a_status(paths: &[&[u8]]) {
    let states = [
        format!("1 .M N... 100644 100644 100755 {ID} {ID}"),
        format!("u UU N... 100644 100644 100644 100644 {ID} {ID} {ID}"),
    ];
    let states = states.iter().map(String::as_bytes).cycle();
    let changes: Vec<_> = states
        .zip(paths)
        .map(|(state, path)| Change { state, path })
        .collect();
    let mut output = format!("# branch.oid {ID}\0# branch.head main\0").into_bytes();
    output.extend(changes.iter().flat_map(print));

    let status = Status::parse(&output).unwrap();
    assert_eq!(status.head.unwrap().as_str(), ID);
    assert_eq!(status.changes, changes);
}

fn any_name_survives_a_listing(paths: &[&[u8]]) {
    let kinds = [
        (Kind::Untracked, "? ".to_owned()),
        (Kind::Tracked, format!("H 100644 {ID} 0\t")),
        (Kind::Unwatched, format!("S 100755 {ID} 0\t")),
        (Kind::Submodule, format!("h 160000 {ID} 0\t")),
    ];
    let (mut output, mut expected) = (Vec::new(), Vec::new());
    for ((kind, prefix), path) in kinds.iter().cycle().zip(paths) {
        output.extend([prefix.as_bytes(), path, b"\0"].concat());
        expected.push(Listed {
            kind: *kind,
            path: path.to_vec(),
        });
    }
    assert_eq!(sift(&output).unwrap(), expected);
}
