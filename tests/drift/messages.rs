//! Flag parsing and user-facing messages.

use secondwind::drift::{
    CommitId, Contents, MemoryRepository, Pin, Request, Scope, Target, UsageError,
};

use crate::{create_branch_request, create_edit_movement, expect_drift};

#[test]
fn flags_make_one_request_or_are_contradictory() {
    let request = |scope: &str, base: Option<&str>, commit: Option<&str>| {
        Request::from_flags(scope.parse()?, base.map(Into::into), commit.map(Into::into))
    };
    let (b, c) = (Some("b"), Some("c"));
    assert_eq!(request("auto", None, None), Ok(Request::Auto));
    assert_eq!(
        request("Working-Tree", None, None),
        Ok(Request::WorkingTree)
    );
    assert_eq!(request("branch", None, None), Ok(Request::Branch(None)));
    assert_eq!(request("branch", b, None), Ok(create_branch_request("b")));
    assert_eq!(request("auto", b, None), Ok(create_branch_request("b")));
    assert_eq!(request("auto", None, c), Ok(Request::Commit("c".into())));
    let clash = |a, b| Err(UsageError::Contradictory(a, b));
    assert_eq!(request("auto", b, c), clash("--base", "--commit"));
    assert_eq!(request("branch", None, c), clash("--scope", "--commit"));
    assert_eq!(
        request("working-tree", b, None),
        clash("--scope working-tree", "--base")
    );
    assert_eq!(
        "x".parse::<Scope>(),
        Err(UsageError::UnknownScope("x".into()))
    );
}

#[test]
fn a_commit_id_is_full_and_hexadecimal() {
    for digits in [40, 64] {
        let id = CommitId::parse(&"A".repeat(digits)).unwrap();
        assert_eq!(id.as_str(), "a".repeat(digits));
        assert_eq!(id.to_string(), id.as_str());
    }
    for text in [
        "a".repeat(39),
        "a".repeat(41),
        "-".repeat(40),
        "é".repeat(20),
    ] {
        assert_eq!(CommitId::parse(&text), None);
    }
}

#[test]
fn targets_describe_themselves() {
    let id = MemoryRepository::new().commit();
    assert_eq!(Target::WorkingTree.to_string(), "the working tree");
    assert_eq!(Target::Commit { id }.to_string(), "commit 000000000001");
    let base = "main".into();
    assert_eq!(
        Target::Branch { base }.to_string(),
        r#"the branch against "main""#
    );
}

#[test]
fn drift_names_head_and_the_base() {
    let repository = MemoryRepository::new();
    let format_message = |pin: &Pin| pin.check(&repository).unwrap_err().to_string();
    let unborn = Pin::new(&repository, &Request::Auto).unwrap();
    repository.commit();
    assert_eq!(
        format_message(&unborn),
        "HEAD moved from no commit to 000000000001"
    );

    repository.switch("topic");
    repository.commit();
    let pin = Pin::new(&repository, &create_branch_request("main")).unwrap();
    repository.set_branch("main", Some(repository.commit()));
    let way = "moved from 000000000002 to 000000000003";
    let base = r#"base "main" moved from 000000000001 to 000000000003"#;
    assert_eq!(format_message(&pin), format!("HEAD {way}; {base}"));
    repository.set_branch("main", None);
    assert_eq!(
        format_message(&pin),
        format!(r#"HEAD {way}; base "main" was deleted"#)
    );
}

#[test]
fn drift_names_a_few_paths_and_prints_no_control_character() {
    let format_message = |paths| create_edit_movement(paths).to_string();
    let changed = "the working tree changed";
    assert_eq!(format_message(&[]), changed);
    assert_eq!(
        format_message(&["a\n\x1b"]),
        format!(r#"{changed}: "a\n\u{{1b}}""#)
    );
    let five = format!(r#"{changed}: "a", "b", "c", "d", "e""#);
    assert_eq!(format_message(&["a", "b", "c", "d", "e"]), five);
    assert_eq!(
        format_message(&["a", "b", "c", "d", "e", "f", "g"]),
        five + " and 2 more"
    );
}

#[test]
fn a_very_dirty_tree_names_only_paths_that_are_known_to_differ() {
    let name = |number: usize| format!("f{number:04}");
    let (last_kept, first_dropped) = (name(Contents::PATHS_MAX - 1), name(Contents::PATHS_MAX));
    let after = |edit: &dyn Fn(&MemoryRepository)| {
        let repository = MemoryRepository::new();
        for number in 0..=Contents::PATHS_MAX {
            repository.write(&name(number), "");
        }
        let pin = Pin::new(&repository, &Request::Auto).unwrap();
        edit(&repository);
        expect_drift(pin.check(&repository))
    };
    assert_eq!(
        after(&|r| r.write(&last_kept, "x")),
        [create_edit_movement(&[&last_kept])]
    );
    assert_eq!(
        after(&|r| r.write(&first_dropped, "x")),
        [create_edit_movement(&[])]
    );
    // Each of these shifts another, unchanged path across the bound.
    assert_eq!(after(&|r| r.write("a", "")), [create_edit_movement(&["a"])]);
    assert_eq!(
        after(&|r| r.remove(&name(0))),
        [create_edit_movement(&[&name(0)])]
    );
}
