//! `export_files`: some of a commit's files, with its links resolved inside it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use secondwind::drift::Repository;

use crate::fixture::Fixture;
use crate::unix::{chmod, link};

/// Exports from HEAD into `../exported`, and returns each file there as `path: content`.
fn export_head(repo: &Fixture, pathspecs: &[&str]) -> String {
    let (repository, directory) = (repo.open(), repo.root.join("../exported"));
    let head = repository.resolve("HEAD").unwrap().unwrap();
    repository
        .export_files(&head, pathspecs, &directory)
        .unwrap();
    let mut files = list_files(&directory, &directory);
    files.sort();
    files.concat()
}

fn list_files(root: &Path, path: &Path) -> Vec<String> {
    assert!(!path.is_symlink(), "{}", path.display());
    if let Ok(entries) = fs::read_dir(path) {
        let paths = entries.map(|entry| entry.unwrap().path());
        return paths.flat_map(|path| list_files(root, &path)).collect();
    }
    let name = path.strip_prefix(root).unwrap().display();
    vec![format!("{name}: {}", fs::read_to_string(path).unwrap())]
}

#[test]
fn matching_files_are_written_as_committed() {
    let repo = Fixture::new();
    repo.write(".gitattributes", "* text eol=crlf\n");
    repo.write("dir/a.txt", "nested\n");
    chmod(&repo, "a.txt", 0o755);
    repo.commit();
    repo.write("a.txt", "uncommitted\n");

    assert_eq!(export_head(&repo, &["a.txt", "missing"]), "a.txt: one\n");
    let exported = repo.root.join("../exported/a.txt");
    assert_ne!(exported.metadata().unwrap().mode() & 0o100, 0);
    let nested = "a.txt: one\ndir/a.txt: nested\n";
    assert_eq!(export_head(&repo, &["**/a.txt"]), nested);
    assert_eq!(
        export_head(&repo, &["dir"]),
        format!("{nested}dir/b.txt: two\n")
    );
}

#[test]
fn links_are_resolved_in_the_commit_or_skipped() {
    let repo = Fixture::new();
    repo.write("../outside", "secret\n");
    link(&repo, "AGENTS.md", "./.codex/b.txt");
    link(&repo, ".codex", "dir/");
    link(&repo, "dir/relative", "../a.txt");
    link(&repo, "dir/outside", "../../outside");
    link(
        &repo,
        "dir/absolute",
        repo.root.join("a.txt").to_str().unwrap(),
    );
    link(&repo, "dir/dangling", "missing");
    link(&repo, "dir/loop", "loop");
    repo.commit();
    repo.write("dir/b.txt", "uncommitted\n");

    assert_eq!(export_head(&repo, &[".codex/b.txt"]), ".codex/b.txt: two\n");
    let expected = ".codex/b.txt: two\n.codex/relative: one\nAGENTS.md: two\n";
    assert_eq!(export_head(&repo, &["AGENTS.md", ".codex"]), expected);
}

#[test]
fn a_link_to_a_directory_above_it_is_followed_once() {
    let repo = Fixture::new();
    link(&repo, "dir/self", ".");
    repo.commit();
    let expected = "dir/b.txt: two\ndir/self/b.txt: two\n";
    assert_eq!(export_head(&repo, &["dir"]), expected);
}
