//! The text collected from a real repository.

use secondwind::drift::{Diff, Repository, Span};

use crate::fixture::Fixture;

fn read_uncommitted_diff(repo: &Fixture) -> Diff {
    repo.open().diff(&Span::Uncommitted, 2000).unwrap()
}

#[track_caller]
pub(crate) fn text(repo: &Fixture) -> String {
    match read_uncommitted_diff(repo) {
        Diff::Text(text) => text,
        Diff::TooLarge => panic!("the diff should fit"),
    }
}

#[test]
fn staged_unstaged_and_untracked_changes_all_appear() {
    let repo = Fixture::new();
    repo.write("a.txt", "staged\n");
    repo.git("add a.txt");
    repo.write("a.txt", "one\n");
    repo.write("-new.txt", "first\nsecond");
    repo.write("image.bin", vec![0; 50_000]);
    repo.write("build.log", "ignored\n");
    let text = text(&repo);
    for part in [
        "-one\n+staged\n",
        "-staged\n+one\n",
        "+++ b/-new.txt\n@@ -0,0 +1,2 @@\n+first\n+second\n",
        "Binary file \"image.bin\" changed",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("ignored"));
}

#[test]
fn display_settings_and_diff_programs_do_not_change_it() {
    let repo = Fixture::new();
    repo.write("a.txt", "edited\n");
    let plain = text(&repo);
    repo.write(".git/info/attributes", "*.txt diff=custom\n");
    for setting in [
        "color.ui always",
        "diff.external false",
        "diff.custom.textconv false",
        "diff.custom.command false",
        "diff.noprefix true",
    ] {
        repo.git(&format!("config {setting}"));
    }
    assert_eq!(text(&repo), plain);
}

#[test]
fn a_conflict_shows_both_sides() {
    let repo = Fixture::new();
    repo.create_conflict();
    let text = text(&repo);
    assert!(
        text.contains(" ours\n+=======\n") && text.contains("theirs\n"),
        "{text}"
    );
}

#[test]
fn a_large_file_is_never_truncated() {
    for path in ["a.txt", "untracked.txt"] {
        let repo = Fixture::new();
        repo.write(path, "line\n".repeat(200_000));
        assert_eq!(read_uncommitted_diff(&repo), Diff::TooLarge);
    }
}

#[test]
fn changes_inside_another_repository_appear_with_its_path() {
    let repo = Fixture::new();
    let module = repo.add_submodule("module");
    assert_eq!(text(&repo), "");
    module.write("new.txt", "inside");
    assert!(text(&repo).contains("+++ b/module/new.txt\n@@ -0,0 +1,1 @@\n+inside\n"));
    module.remove("new.txt");
    repo.create_nested("nested");
    assert!(text(&repo).contains("+++ b/nested/dir/b.txt\n@@ -0,0 +1,1 @@\n+two\n"));
}
