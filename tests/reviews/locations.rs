//! The locations of findings, checked against real files.

use std::fs;
use std::path::Path;

use secondwind::app::disk::count_lines;
use secondwind::app::review::Location;

use crate::formats::assessment;

/// What remains of a finding's location after it is checked against the files under `root`.
fn resolve_location(root: &Path, path: &str, start_line: u32, end_line: u32) -> Option<String> {
    let location = Location {
        path: path.into(),
        start_line,
        end_line,
    };
    let mut assessment = assessment("bug");
    assessment.findings[0].location = Some(location.clone());

    assessment.resolve_locations(|path| count_lines(root, path));

    let finding = assessment.findings.remove(0);
    let expected = finding.location.is_none().then(|| location.to_string());
    assert_eq!(finding.unresolved_location, expected);
    finding.location.as_ref().map(Location::to_string)
}

#[test]
fn only_a_line_that_exists_is_a_location() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("latin1"), b"caf\xe9\r\ntwo\r\nthree").unwrap();
    fs::write(root.path().join("empty"), "").unwrap();
    fs::create_dir(root.path().join("directory")).unwrap();

    for (path, start_line, end_line, expected) in [
        ("latin1", 3, 3, Some("latin1:3")),
        ("latin1", 2, 900, Some("latin1:2-4")),
        ("latin1", 4, 4, None),
        ("empty", 1, 1, Some("empty:1")),
        ("deleted", 1, 1, None),
        ("directory", 1, 1, None),
        (".", 1, 1, None),
    ] {
        let location = resolve_location(root.path(), path, start_line, end_line);
        assert_eq!(location.as_deref(), expected, "{path}:{start_line}");
    }
}

#[cfg(unix)]
#[test]
fn no_file_outside_the_repository_is_read() {
    let parent = tempfile::tempdir().unwrap();
    let [root, outside] = ["repository", "outside"].map(|name| parent.path().join(name));
    fs::create_dir(&root).unwrap();
    fs::write(&outside, "one\ntwo\n").unwrap();
    std::os::unix::fs::symlink(&outside, root.join("file-link")).unwrap();
    std::os::unix::fs::symlink(parent.path(), root.join("directory-link")).unwrap();

    for path in [
        outside.to_str().unwrap(),
        "../outside",
        "directory-link/outside",
        "file-link",
    ] {
        assert_eq!(resolve_location(&root, path, 2, 2), None, "{path}");
    }
    assert_eq!(
        resolve_location(&root, "file-link", 1, 1).unwrap(),
        "file-link:1"
    );
}
