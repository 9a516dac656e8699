//! `read_change` on a real repository: what counts as text, what is excluded, and the size limit.

use std::assert_matches;

use secondwind::drift::{Change, Error, FileContent, PathFilter, Pin, Request, Span, UsageError};

use crate::fixture::Fixture;

const BYTES_MAX: usize = 1 << 20;
const BINARY: &[u8] = b"\x89PNG\0\0\0\x01\x02\xff";
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";

fn try_read(repo: &Fixture, request: &Request, filter: &PathFilter) -> Result<Change, Error> {
    let repository = repo.open();
    let span = Pin::for_review(&repository, request)?.span(&repository)?;
    repository.read_change(&span, filter, BYTES_MAX)
}

fn read_uncommitted(repo: &Fixture) -> Change {
    try_read(repo, &Request::WorkingTree, &PathFilter::default()).unwrap()
}

fn read_last_commit(repo: &Fixture) -> Change {
    let request = Request::Commit("HEAD".into());
    try_read(repo, &request, &PathFilter::default()).unwrap()
}

/// Reads the uncommitted change, commits it, and reads the commit.
fn read_before_and_after_commit(repo: &Fixture) -> [Change; 2] {
    let uncommitted = read_uncommitted(repo);
    repo.commit();
    [uncommitted, read_last_commit(repo)]
}

#[track_caller]
fn get_content<'a>(change: &'a Change, path: &str) -> &'a FileContent {
    let file = change.files.iter().find(|file| file.path == path);
    &file
        .unwrap_or_else(|| panic!("{path} is not in {change:?}"))
        .content
}

#[track_caller]
fn assert_diff_contains(change: &Change, path: &str, expected: &str) {
    let content = get_content(change, path);
    assert_matches!(content, FileContent::Text(text) if text.contains(expected));
}

pub(crate) fn encode_utf16(text: &str, encode: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let text = format!("\u{feff}{text}");
    text.encode_utf16().flat_map(encode).collect()
}

#[test]
fn the_patch_is_the_one_that_git_prints() {
    let repo = Fixture::new();
    let lines: Vec<_> = (0..60).map(|number| format!(" {number}\n")).collect();
    let old = format!("fn main() {{\n{}}}", lines.concat());
    repo.write("a.txt", &old);
    repo.commit();
    let new = old.replace(" 20\n", "").replace(" 26\n", " x\n y\n");
    repo.write("a.txt", new.replace(" 40\n", " z\n") + "\n");
    let from_git = repo.git("diff");
    let (_, hunks) = from_git.split_once("--- ").unwrap();
    let expected = FileContent::Text(format!("diff --git a/a.txt b/a.txt\n--- {hunks}"));
    assert_eq!(*get_content(&read_uncommitted(&repo), "a.txt"), expected);
}

#[test]
fn neither_the_attributes_of_the_change_nor_settings_hide_text() {
    let repo = Fixture::new();
    repo.git("config core.bigFileThreshold 1");
    repo.git("config diff.custom.binary true");
    repo.write(".git/info/attributes", "*.txt -diff\n");
    let attributes = ["-diff", "binary", "linguist-generated", "diff=custom"];
    let lines = attributes.map(|attribute| format!("{attribute}.txt {attribute}\n"));
    repo.write(".gitattributes", lines.concat());
    for attribute in attributes {
        repo.write(format!("{attribute}.txt"), "a bug\n");
    }
    for change in read_before_and_after_commit(&repo) {
        for attribute in attributes {
            assert_diff_contains(&change, &format!("{attribute}.txt"), "+a bug\n");
        }
    }
}

#[test]
fn only_a_conversion_that_the_base_has_is_applied() {
    let repo = Fixture::new();
    repo.git("config filter.empty.clean true");
    repo.write(".gitattributes", "old.txt working-tree-encoding=UTF-16LE\n");
    repo.write("old.txt", b"a\0\n\0");
    repo.commit();
    repo.write("old.txt", b"b\0\n\0");
    let attributes = ["ident", "filter=empty", "working-tree-encoding=UTF-16LE"];
    let lines = attributes.map(|attribute| format!("{attribute} {attribute}\n"));
    repo.write("dir/.gitattributes", lines.concat());
    for attribute in attributes {
        repo.write(format!("dir/{attribute}"), "$Id: a bug $.\n");
    }
    let change = read_uncommitted(&repo);
    assert_diff_contains(&change, "old.txt", "-a\n+b\n");
    for attribute in attributes {
        assert_diff_contains(&change, &format!("dir/{attribute}"), "+$Id: a bug $.\n");
    }
}

#[test]
fn the_attributes_of_the_base_exclude() {
    let repo = Fixture::new();
    repo.write(".gitattributes", "a.txt -diff\n*.psd filter=lfs\n");
    repo.write("dir/.gitattributes", "*.txt linguist-generated\n");
    repo.commit();
    repo.remove(".gitattributes");
    for path in ["a.txt", "dir/b.txt", "dir/new.txt", "new.txt"] {
        repo.write(path, "edited\n");
    }
    repo.write("image.psd", LFS_POINTER);
    repo.write("main.py", LFS_POINTER);
    for change in read_before_and_after_commit(&repo) {
        for path in ["a.txt", "dir/b.txt", "dir/new.txt", "image.psd"] {
            assert_eq!(*get_content(&change, path), FileContent::Excluded);
        }
        assert_diff_contains(&change, "new.txt", "+edited\n");
        let pointer = get_content(&change, "main.py");
        assert_matches!(pointer, FileContent::Unavailable(reason) if reason.contains("Git LFS"));
    }
}

#[test]
fn content_decides_what_is_text() {
    let repo = Fixture::new();
    repo.write("was-binary", BINARY);
    repo.write("recoded", b"caf\xe9\n");
    repo.commit();
    let texts = [
        ("le", encode_utf16("é 中\n", u16::to_le_bytes), "+é 中\n"),
        ("be", encode_utf16("é 中\n", u16::to_be_bytes), "+é 中\n"),
        ("latin-1", b"caf\xe9\n".into(), "+café\n"),
        ("nul", b"run(); // \0\n".into(), "+run(); // ␀\n"),
        ("false-bom", b"\xff\xfe\nrun it\n".into(), "+run it\n"),
        ("was-binary", b"text\n".into(), "+text\n"),
        ("recoded", "café\n".into(), "old encoding Latin-1\n"),
    ];
    for (path, bytes, _) in &texts {
        repo.write(path, bytes);
    }
    repo.write("image", BINARY);
    repo.write("a.txt", BINARY);
    repo.write("installer", [b"#!/bin/sh\n".as_slice(), &[0; 99]].concat());
    for change in read_before_and_after_commit(&repo) {
        for (path, _, expected) in &texts {
            assert_diff_contains(&change, path, expected);
        }
        assert_eq!(*get_content(&change, "image"), FileContent::Binary);
        for path in ["a.txt", "installer"] {
            assert_matches!(get_content(&change, path), FileContent::Unavailable(_));
        }
    }
}

#[test]
fn a_replace_ref_does_not_hide_a_commit() {
    let repo = Fixture::new();
    repo.write("a.txt", "a bug\n");
    repo.commit();
    repo.git("replace HEAD:a.txt HEAD~:a.txt");
    repo.git("replace HEAD HEAD~");
    assert_diff_contains(&read_last_commit(&repo), "a.txt", "+a bug\n");
}

#[test]
fn a_submodule_is_expanded_or_unavailable_even_if_gitmodules_ignores_it() {
    let repo = Fixture::new();
    let module = repo.add_submodule("module");
    assert_diff_contains(&read_last_commit(&repo), "module/dir/b.txt", "+two\n");
    repo.git("config --file .gitmodules submodule.module.ignore all");
    repo.commit();
    module.write("a.txt", "a bug\n");
    assert_diff_contains(&read_uncommitted(&repo), "module/a.txt", "+a bug\n");
    module.commit();
    assert_diff_contains(&read_uncommitted(&repo), "module/a.txt", "+a bug\n");
    repo.git("update-index module");
    assert_diff_contains(&read_uncommitted(&repo), "module/a.txt", "+a bug\n");
    repo.commit();
    assert_diff_contains(&read_last_commit(&repo), "module/a.txt", "+a bug\n");

    repo.git("submodule deinit --force module");
    let read_module = |include: &[String], exclude: &[String]| {
        let filter = PathFilter::new(include, exclude).unwrap();
        let change = try_read(&repo, &Request::Commit("HEAD".into()), &filter).unwrap();
        get_content(&change, "module").clone()
    };
    for include in [vec![], vec!["*.txt".into()], vec!["module/dir".into()]] {
        let content = read_module(&include, &[]);
        assert_matches!(content, FileContent::Unavailable(reason) if reason.contains("--init"));
    }
    assert_eq!(read_module(&["dir/*".into()], &[]), FileContent::Excluded);
    for exclude in ["module", "module/", "module/**"] {
        assert_eq!(read_module(&[], &[exclude.into()]), FileContent::Excluded);
    }
}

#[test]
fn globs_select_as_in_gitignore() {
    let repo = Fixture::new();
    for path in ["x.lock", "src/x.lock", "src/y.rs", "lib/src/z.rs"] {
        repo.write(path, "new\n");
    }
    repo.git("mv a.txt lib/moved.txt");
    for (include, exclude, expected) in [
        ("", "*.lock", "lib/moved.txt lib/src/z.rs src/y.rs"),
        ("src", "", "lib/src/z.rs src/x.lock src/y.rs"),
        ("/src/", "*.lock", "src/y.rs"),
        ("./src", "", "src/x.lock src/y.rs"),
        ("*/*.rs x.lock/", "", "src/y.rs"),
        ("*.lock", "* !/x.lock", "x.lock"),
        ("/a.txt", "", "lib/moved.txt"),
        (".", "lib src", "lib/moved.txt x.lock"),
    ] {
        let split = |globs: &str| Vec::from_iter(globs.split_whitespace().map(str::to_owned));
        let filter = PathFilter::new(&split(include), &split(exclude)).unwrap();
        let mut files = try_read(&repo, &Request::Auto, &filter).unwrap().files;
        assert_eq!(files.len(), 5);
        files.retain(|file| file.content != FileContent::Excluded);
        let paths: Vec<_> = files.into_iter().map(|file| file.path).collect();
        assert_eq!(paths.join(" "), expected, "{include:?} without {exclude:?}");
    }
    for glob in ["", "src/[a"] {
        let refused = PathFilter::new(&[], &[glob.into()]);
        assert_matches!(refused, Err(UsageError::InvalidGlob { .. }));
    }
}

#[test]
fn too_much_text_is_refused_with_the_largest_files() {
    let repo = Fixture::new();
    repo.write("huge.lock", "line\n".repeat(BYTES_MAX));
    repo.write("large.lock", "line\n".repeat(BYTES_MAX / 100));
    repo.write("video", vec![0; 3 * BYTES_MAX]);
    repo.write("z.txt", "small\n");
    repo.git("add --all");
    let error = try_read(&repo, &Request::Staged, &PathFilter::default()).unwrap_err();
    let Error::Usage(UsageError::DiffTooLarge { largest_files, .. }) = &error else {
        panic!("expected DiffTooLarge, got {error:?}");
    };
    let paths: Vec<_> = largest_files.iter().map(|(path, _)| path).collect();
    assert_eq!(paths, ["huge.lock", "large.lock", "z.txt"]);
    for expected in [
        "\"huge.lock\" (5242880 bytes)",
        "--exclude",
        "--max-diff-size",
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }

    let filter = PathFilter::new(&[], &["*.lock".into()]).unwrap();
    let change = try_read(&repo, &Request::Staged, &filter).unwrap();
    assert_eq!(*get_content(&change, "video"), FileContent::Binary);
    assert_diff_contains(&change, "z.txt", "+small\n");

    repo.commit();
    repo.write("huge.lock", "line\n".repeat(BYTES_MAX) + "last\n");
    assert_diff_contains(&read_uncommitted(&repo), "huge.lock", " line\n+last\n");
}

#[test]
fn a_line_ending_mismatch_is_no_change() {
    let repo = Fixture::new();
    repo.write("crlf.txt", "one\r\n");
    repo.commit();
    // The blob has CRLF although the attribute forbids it, and `a.txt` has CRLF only on disk.
    repo.write(".git/info/attributes", "crlf.txt text\n");
    repo.git("config core.autocrlf true");
    repo.remove("crlf.txt");
    repo.write("crlf.txt", "one\r\n");
    repo.write("a.txt", "one\r\n");
    assert_eq!(
        repo.git("--no-optional-locks status --short"),
        " M a.txt\n M crlf.txt\n"
    );
    let refused = Pin::for_review(&repo.open(), &Request::WorkingTree);
    assert_matches!(refused, Err(Error::NothingToReview(_)));

    repo.write("dir/b.txt", "two\r\nmore\r\n");
    let change = read_uncommitted(&repo);
    assert_eq!(change.files.len(), 1, "{change:?}");
    assert_diff_contains(&change, "dir/b.txt", "@@\n two\n+more\n");

    // Without a conversion, git would commit the CR.
    repo.git("checkout dir/b.txt");
    repo.git("config core.autocrlf false");
    assert_diff_contains(&read_uncommitted(&repo), "a.txt", "-one\n+one\r\n");
}

#[test]
fn the_scan_of_a_pin_is_reused_once() {
    let repo = Fixture::new();
    repo.write("a.txt", "edited\n");
    let repository = repo.open().reusing_scans();
    let pin = Pin::for_review(&repository, &Request::Auto).unwrap();
    repo.write("later.txt", "later\n");
    let count_files = || {
        let change = repository.read_change(&Span::Uncommitted, &PathFilter::default(), BYTES_MAX);
        change.unwrap().files.len()
    };
    assert_eq!([count_files(), count_files()], [1, 2]);
    assert_matches!(pin.check(&repository), Err(Error::Drifted(_)));
}

#[test]
fn the_base_is_the_commit_that_the_change_starts_from() {
    let repo = Fixture::new();
    let resolve_base = |request: Request| {
        let repository = repo.open();
        let span = Pin::new(&repository, &request).unwrap().span(&repository);
        let base = repository.resolve_base(&span.unwrap()).unwrap();
        base.map(|id| format!("{id}\n"))
    };
    assert_eq!(resolve_base(Request::Commit("HEAD".into())), None);
    repo.git("switch --create topic");
    repo.commit();
    repo.commit();
    for (request, expected) in [
        (Request::WorkingTree, "HEAD"),
        (Request::Staged, "HEAD"),
        (Request::Commit("HEAD".into()), "HEAD~"),
        (Request::Branch(None), "main"),
        (Request::BranchAndWorkingTree, "main"),
    ] {
        let expected = repo.git(&format!("rev-parse {expected}"));
        assert_eq!(resolve_base(request), Some(expected));
    }
}
