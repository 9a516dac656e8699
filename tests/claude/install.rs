//! `install`, `uninstall` and `doctor` for this host.

use std::fs;

use secondwind::os::run;
use serde_json::Value;

use crate::world::{BINARY, World};

const MARKETPLACE: &str = ".local/share/secondwind/install/claude";

fn plugins(world: &World) -> String {
    String::from_utf8(world.claude(&["plugin", "list", "--json"]).stdout).unwrap()
}

/// What `doctor` wants fixed.
fn faults(world: &World) -> String {
    let output = world.secondwind(&["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    checks
        .filter(|check| check["fix"].is_string())
        .map(Value::to_string)
        .collect()
}

#[test]
fn claude_code_accepts_the_repository_and_the_installed_plugin() {
    let world = World::new("", []);
    for marketplace in [env!("CARGO_MANIFEST_DIR").into(), world.path(MARKETPLACE)] {
        for path in [marketplace.join("plugins/claude"), marketplace] {
            let output = world.claude(&["plugin", "validate", "--strict", path.to_str().unwrap()]);
            assert!(output.status.success(), "{output:?}");
        }
    }
}

#[test]
fn uninstall_leaves_no_plugin_and_can_be_repeated() {
    let world = World::new("", []);
    assert!(plugins(&world).contains("secondwind@secondwind"));

    for _ in 0..2 {
        world.succeed(&["uninstall", "--host", "claude"]);
        assert!(!plugins(&world).contains("secondwind@secondwind"));
        assert!(
            !fs::read_to_string(world.path(".claude/settings.json"))
                .unwrap()
                .contains("secondwind")
        );
        assert!(!world.path(".local/share/secondwind/install").exists());
    }
}

#[test]
fn doctor_names_each_fault_and_install_mends_it() {
    let world = World::new("", []);
    world.add_codex();
    let mend = || {
        world.succeed(&["install", "--host", "claude"]);
        assert_eq!(faults(&world), "");
    };
    assert_eq!(faults(&world), "");

    world.claude(&["plugin", "disable", "secondwind@secondwind"]);
    assert!(faults(&world).contains("switched off"));
    mend();

    fs::write(
        world
            .path(MARKETPLACE)
            .join("plugins/claude/commands/exec.md"),
        "Older.",
    )
    .unwrap();
    assert!(faults(&world).contains("stale"));
    mend();

    world.configure(|settings| settings["disableAllHooks"] = true.into());
    assert!(faults(&world).contains("disableAllHooks"));
}

#[test]
fn install_takes_over_from_the_repositorys_marketplace() {
    let world = World::new("", []);
    world.add_codex();
    world.succeed(&["uninstall", "--host", "claude"]);
    world.claude(&["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]);
    world.claude(&["plugin", "install", "secondwind@secondwind"]);
    std::os::unix::fs::symlink(BINARY, world.sandbox.bin().join("secondwind")).unwrap();
    assert_eq!(faults(&world), "");

    world.succeed(&["install", "--host", "claude"]);
    assert!(plugins(&world).contains(MARKETPLACE));
    assert_eq!(faults(&world), "");
}

#[test]
fn uninstall_in_one_directory_leaves_the_plugin_working_in_another() {
    let world = World::new("", []);
    let elsewhere = |command| {
        let mut secondwind = world.secondwind(&[command, "--host", "claude"]);
        run(secondwind.env("CLAUDE_CONFIG_DIR", world.path("work"))).unwrap()
    };
    elsewhere("install");
    assert!(elsewhere("uninstall").contains("The binary stays"));
    assert_eq!(faults(&world), "");

    elsewhere("install");
    assert!(
        world
            .succeed(&["uninstall", "--host", "claude"])
            .contains("work")
    );
    assert!(world.path(MARKETPLACE).exists());
    elsewhere("uninstall");
    assert!(!world.path(".local/share/secondwind/install").exists());
}
