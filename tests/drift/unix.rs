//! Names, modes, links, special files, permissions and the environment.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, thread};

use secondwind::drift::{Error, Pin, Request};

use crate::fixture::Fixture;
use crate::snapshot::{assert_snapshot_matches, create_commit_snapshot};

pub(crate) fn chmod(repo: &Fixture, path: &str, mode: u32) {
    fs::set_permissions(repo.root.join(path), fs::Permissions::from_mode(mode)).unwrap();
}

pub(crate) fn link(repo: &Fixture, path: &str, text: &str) {
    let path = repo.root.join(path);
    if path.is_symlink() {
        fs::remove_file(&path).unwrap();
    }
    symlink(text, path).unwrap();
}

/// Runs `body` in a second copy of the calling test, with these variables and not as root.
fn run_as_unprivileged_user(variables: &[(&str, &str)], body: impl FnOnce()) {
    const CHILD_VARIABLE: &str = "SECONDWIND_TEST_CHILD";
    const NOBODY: u32 = 65534;
    if env::var_os(CHILD_VARIABLE).is_some() {
        return body();
    }
    // The build directory may be closed to other users. `cp` writes the copy, because a file that
    // this process had open for writing could be inherited by another test's child, and be busy.
    let home = tempfile::tempdir().unwrap();
    let program = home.path().join("tests");
    let mut copy = Command::new("cp");
    copy.arg(env::current_exe().unwrap()).arg(&program);
    assert!(copy.status().unwrap().success());
    for path in [home.path(), &program] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let mut child = Command::new(&program);
    child.args(["--exact", thread::current().name().unwrap()]);
    child.current_dir(&home).env(CHILD_VARIABLE, "1");
    child.envs([("HOME", home.path()), ("TMPDIR", home.path())]);
    if program.metadata().unwrap().uid() == 0 {
        child.uid(NOBODY).gid(NOBODY);
    }
    let output = child.envs(variables.iter().copied()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn unusual_names_are_watched_untracked_and_tracked() {
    let repo = Fixture::new();
    let names = [
        "line\nbreak",
        "--output=x",
        " a  b ",
        "t\tab",
        "q\"\\",
        ":(top)*",
        "é",
    ];
    for name in names {
        repo.write(name, "first");
        repo.assert_drifts(name, || repo.write(name, "other"));
    }
    repo.commit();
    for name in names {
        repo.write(name, "third");
        repo.assert_drifts(name, || repo.write(name, "final"));
    }
    assert_snapshot_matches(&repo);
}

// Other systems' usual file systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_unicode_are_distinguished() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let mut repo = Fixture::new();
    let [first, second] = [b"\xfe", b"\xff"].map(|name| OsStr::from_bytes(name));
    let root = repo.root.with_file_name(first);
    fs::rename(&repo.root, &root).unwrap();
    repo.root = root;

    repo.write(first, "first");
    repo.assert_drifts("\u{fffd}", || repo.write(first, "other"));
    let pin = repo.pin();
    let json = serde_json::to_string(&pin).unwrap();
    assert_eq!(serde_json::from_str::<Pin>(&json).unwrap(), pin);
    fs::rename(repo.root.join(first), repo.root.join(second)).unwrap();
    crate::expect_drift(pin.check(&repo.open()));
}

#[test]
fn a_mode_changes_the_digest() {
    let repo = Fixture::new();
    repo.write("script", "untracked");
    repo.assert_drifts("script", || chmod(&repo, "script", 0o755));
    repo.assert_drifts("a.txt", || chmod(&repo, "a.txt", 0o755));
    assert_snapshot_matches(&repo);
}

#[test]
fn the_text_and_the_destination_of_a_link_both_change_the_digest() {
    let repo = Fixture::new();
    link(&repo, "link", "../outside/file");
    repo.assert_drifts("link", || repo.write("../outside/file", "secret"));
    repo.assert_drifts("link", || repo.write("../outside/file", "SECRET"));
    repo.assert_drifts("link", || link(&repo, "link", "./../outside/file"));
    let text = crate::diff::text(&repo);
    assert!(text.contains("+./../outside/file") && !text.contains("SECRET"));

    link(&repo, "link", "../outside");
    repo.write("../outside/deep/file", "first");
    repo.assert_drifts("link", || repo.write("../outside/deep/file", "other"));
}

#[test]
fn a_linked_directory_is_read_to_a_thousand_entries() {
    let repo = Fixture::new();
    for number in 0..=1000 {
        repo.write(format!("../outside/{number:04}"), "");
    }
    link(&repo, "link", "../outside");
    repo.assert_drifts("link", || repo.write("../outside/0999", "edited"));
    repo.assert_no_drift(|| repo.write("../outside/1000", "edited"));
}

#[test]
fn links_into_or_around_the_repository_do_not_expose_ignored_files() {
    let repo = Fixture::new();
    for (path, text) in [("inner", "dir"), ("outer", ".."), ("loop", "loop")] {
        link(&repo, path, text);
    }
    repo.assert_no_drift(|| repo.write("dir/build.log", "ignored"));
}

#[test]
fn fifos_and_devices_are_not_read() {
    let repo = Fixture::new();
    repo.remove("a.txt");
    let mut fifo = Command::new("mkfifo");
    fifo.current_dir(&repo.root).args(["a.txt", "../fifo"]);
    assert!(fifo.status().unwrap().success());
    link(&repo, "link", "../fifo");
    repo.assert_drifts("link", || link(&repo, "link", "/dev/zero"));
}

#[test]
fn a_snapshot_writes_nothing_through_a_directory_that_became_a_link() {
    let repo = Fixture::new();
    let destination = repo.root.join("moved");
    fs::rename(repo.root.join("dir"), &destination).unwrap();
    link(&repo, "dir", destination.to_str().unwrap());
    let copy = assert_snapshot_matches(&repo);
    assert_eq!(copy.root.metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn a_file_system_monitor_that_misses_an_edit_is_not_trusted() {
    let repo = Fixture::new();
    repo.write(".git/monitor", "#!/bin/sh\nprintf 'token\\0'\n");
    chmod(&repo, ".git/monitor", 0o755);
    repo.git("config core.fsmonitor .git/monitor");
    repo.git("status");
    repo.git("status");
    repo.assert_drifts("a.txt", || repo.write("a.txt", "edited"));
    assert_eq!(repo.git("status --porcelain"), "", "git should be fooled");
}

#[test]
fn the_filters_of_an_untracked_repository_are_not_run() {
    let repo = Fixture::new();
    let (inner, mark) = (repo.create_nested("inner"), repo.root.with_file_name("ran"));
    let filter = format!("touch '{}'; cat", mark.display());
    assert!(
        inner
            .run(&["config", "filter.a=b.clean", &filter])
            .status
            .success()
    );
    inner.git("config filter.a=b.required true");
    inner.write(".gitattributes", "*.txt filter=a=b\n");
    // An edit of the same size makes git compare the content.
    repo.assert_drifts("inner", || inner.write("a.txt", "ONE\n"));
    let directory = repo.root.with_file_name("copy");
    repo.pin().snapshot(&repo.open(), &directory).unwrap();
    assert!(!mark.exists());
    inner.git("status");
    assert!(mark.exists(), "plain git should run the filter");
}

#[test]
fn a_snapshot_has_the_filters_whose_files_are_in_git_or_ignored() {
    for script in [".git/crypt/run", "tools.log/run"] {
        let repo = Fixture::new().create_nested("../it's 100%f odd");
        repo.write(script, "#!/bin/sh\ncat \"$@\" | tr a-zA-Z n-za-mN-ZA-M\n");
        chmod(&repo, script, 0o755);
        for key in [
            "filter.crypt.clean",
            "filter.crypt.smudge",
            "diff.crypt.textconv",
        ] {
            repo.git(&format!("config {key} ./{script}"));
        }
        repo.git("config filter.crypt.required true");
        repo.write(".gitattributes", "*.key filter=crypt diff=crypt\n");
        for text in ["first\n", "later\n"] {
            repo.write("a.key", text);
            repo.commit();
        }
        repo.write("a.key", "dirty\n");
        let (diff, copy) = (repo.git("diff"), repo.at("../snapshots/dirty"));

        repo.pin().snapshot(&repo.open(), &copy.root).unwrap();
        repo.write("a.key", "moved\n");

        assert_eq!(copy.git("diff"), diff);
        assert!(!copy.root.join(script).exists());
        let old = create_commit_snapshot(&repo, "HEAD~");
        assert_eq!(fs::read(old.root.join("a.key")).unwrap(), b"first\n");
    }
}

#[test]
fn a_link_into_the_repository_is_the_same_in_another_checkout() {
    let repo = Fixture::new();
    repo.git("clone . ../other");
    let other = repo.at("../other");
    for checkout in [&repo, &other] {
        link(checkout, "file", "a.txt");
        link(checkout, "top", ".");
    }
    let pin = repo.pin();
    let check = || pin.check_checkout(&other.open().read_as(&pin));
    check().unwrap();
    link(&other, "file", "dir/b.txt");
    assert_eq!(
        crate::expect_drift(check()),
        [crate::create_edit_movement(&["file"])]
    );
}

#[test]
fn the_variables_of_a_git_hook_do_not_redirect_it() {
    let variables = [
        ("GIT_DIR", "elsewhere"),
        ("GIT_WORK_TREE", ".."),
        ("GIT_INDEX_FILE", "no-index"),
        ("GIT_OBJECT_DIRECTORY", "elsewhere"),
        ("GIT_DIFF_OPTS", "-u0"),
        ("GIT_CONFIG_PARAMETERS", "'color.ui=always'"),
    ];
    run_as_unprivileged_user(&variables, || {
        let repo = Fixture::new();
        repo.assert_drifts("a.txt", || repo.write("a.txt", "one\nmore\n"));
        assert!(crate::diff::text(&repo).ends_with("@@\n one\n+more\n"));
        assert_snapshot_matches(&repo);
    });
}

#[test]
fn what_cannot_be_read_fails_both_the_check_and_a_new_pin() {
    run_as_unprivileged_user(&[], || {
        let repo = Fixture::new();
        repo.write("a.txt", "dirty");
        repo.write("new/file", "untracked");
        repo.write("../outside", "linked");
        link(&repo, "link", "../outside");
        for path in ["a.txt", "new/file", "new", "dir", "../outside"] {
            let (pin, port) = (repo.pin(), repo.open());
            let mode = repo.root.join(path).metadata().unwrap().mode();
            chmod(&repo, path, 0);
            let again = Pin::new(&port, &Request::WorkingTree).map(drop);
            for result in [pin.check(&port), again] {
                assert!(matches!(result, Err(Error::Read(_))), "{path}: {result:?}");
            }
            chmod(&repo, path, mode);
        }
        // A commit does not depend on untracked files.
        chmod(&repo, "new", 0);
        create_commit_snapshot(&repo, "HEAD");
        chmod(&repo, "new", 0o755);
        repo.write("closed.log/file", "ignored");
        repo.assert_no_drift(|| chmod(&repo, "closed.log", 0));
        chmod(&repo, "closed.log", 0o755);
    });
}
