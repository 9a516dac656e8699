//! Pins that travel: between checkouts, encodings and versions.

use std::fs;

use crate::rig::Rig;

#[test]
fn a_pin_may_be_kept_in_the_tree_that_it_pins() {
    let rig = Rig::dirty();

    rig.shell("secondwind pin > pin.json; secondwind check pin.json --json > check.json")
        .exits(0);

    rig.shell("secondwind check pin.json")
        .exits(75)
        .says("check.json");
}

#[test]
fn a_pin_that_powershell_saved_is_read() {
    let rig = Rig::dirty();
    let pin = format!("\u{feff}{}\r\n", rig.run(&["pin"]).stdout.trim_end());
    let bytes: Vec<_> = pin.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(rig.path("../pin.json"), bytes).unwrap();

    rig.run(&["check", "../pin.json"]).exits(0);
}

#[test]
fn another_checkout_of_the_same_state_passes_until_it_differs() {
    let rig = Rig::on_topic();
    rig.shell(
        "secondwind pin --base main > ../branch.json
        git clone --quiet . ../full
        git clone --quiet --no-local --depth=1 . ../shallow
        for checkout in . ../full ../shallow; do echo edited > $checkout/a.txt; done
        secondwind pin > ../tree.json",
    )
    .exits(0);
    fs::remove_dir_all(rig.path(".git")).unwrap();
    let check = |pin: &str, checkout: &str| rig.run(&["check", pin, "-C", checkout]);

    for checkout in ["../full", "../shallow"] {
        check("../branch.json", checkout).exits(0);
        check("../tree.json", checkout).exits(0);
    }

    rig.git(&[
        "-C",
        "../full",
        "update-ref",
        "refs/remotes/origin/main",
        "HEAD",
    ]);
    check("../branch.json", "../full")
        .exits(75)
        .says("base \"main\" moved");
    rig.write("../shallow/a.txt", "other\n");
    check("../tree.json", "../shallow").exits(75).says("a.txt");
    check("../tree.json", "../missing").exits(2);
}

#[test]
fn the_pins_of_the_first_release_still_check() {
    let rig = Rig::new();
    let script = include_str!("pins-0.1.0/repository.sh");
    rig.shell(&format!("mkdir ../old; cd ../old\n{script}"))
        .exits(0);
    let check = || {
        [
            include_str!("pins-0.1.0/working-tree.json"),
            include_str!("pins-0.1.0/branch.json"),
            include_str!("pins-0.1.0/commit.json"),
        ]
        .map(|pin| {
            rig.write("../pin.json", pin);
            rig.run(&["check", "../pin.json", "-C", "../old"])
        })
    };

    rig.shell("cd ../old; git branch --force main $(git commit-tree -p main -m ahead main^{tree})")
        .exits(0);
    for ran in check() {
        ran.exits(0);
    }
    rig.git(&["-C", "../old", "commit", "--message=moved"]);
    for ran in check() {
        ran.exits(75).says("HEAD moved");
    }
}

#[test]
fn a_staged_pin_reads_the_index_that_git_gives_a_pre_commit_hook() {
    let rig = Rig::on_topic();
    rig.shell(
        r#"mkdir ../hooks
        printf '#!/bin/sh\nsecondwind pin --staged > ../pin.json && secondwind check ../pin.json\n' \
            > ../hooks/pre-commit
        chmod +x ../hooks/pre-commit
        echo first > b.txt; git add b.txt; git commit --quiet --message add
        git config core.hooksPath "$PWD/../hooks"
        git worktree add --quiet ../linked"#,
    )
    .exits(0);

    for checkout in [".", "../linked"] {
        for (command, expected) in [
            ("git add a.txt; git commit", &["a.txt"][..]),
            ("git commit --all", &["a.txt", "b.txt"]),
            ("git add a.txt; git commit b.txt", &["b.txt"]),
        ] {
            let edit = "echo more | tee -a a.txt >> b.txt";
            rig.shell(&format!("cd {checkout}; {edit}; {command} --message edit"))
                .exits(0);
            let pin = fs::read_to_string(rig.path("../pin.json")).unwrap();
            let pin: serde_json::Value = serde_json::from_str(&pin).unwrap();
            let paths = pin["identity"]["workingTree"]["paths"].as_object().unwrap();
            assert_eq!(
                Vec::from_iter(paths.keys()),
                expected,
                "{checkout}: {command}"
            );
        }
    }
}
