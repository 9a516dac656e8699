//! `install`, `uninstall` and `drill`.

use std::fs;
use std::path::Path;

use secondwind::app::command::drill::npm::{CODEX, Package};
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::Owner;
use secondwind::os::run;

use crate::world::{BINARY, QUICK, World, failed_turns_until_done, turn_end, turn_shows};

fn codex_config(world: &World) -> String {
    fs::read_to_string(world.sandbox.codex_home().join("config.toml")).unwrap()
}

fn add_repository_as_marketplace(world: &World) {
    run(world
        .sandbox
        .host()
        .args(["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]))
    .unwrap();
    run(world
        .sandbox
        .host()
        .args(["plugin", "add", "secondwind@secondwind"]))
    .unwrap();
    world.sandbox.trust_hooks().unwrap();
}

#[test]
fn install_is_repeatable_outlives_its_checkout_and_trusts_nothing() {
    let world = World::bare(CODEX, Provider::playing([Reply::capacity()]).unwrap());
    world.sandbox.write_settings(QUICK).unwrap();
    let checkout = world.sandbox.home().join("a user's checkout");
    fs::create_dir(&checkout).unwrap();
    run(world.sandbox.command("cp").arg(BINARY).arg(&checkout)).unwrap();
    let install = || {
        run(world
            .sandbox
            .command(checkout.join("secondwind"))
            .arg("install"))
        .unwrap()
    };
    assert!(install().contains("trust"));
    assert!(!codex_config(&world).contains("trusted_hash"));

    world.sandbox.trust_hooks().unwrap();
    install();
    fs::remove_dir_all(&checkout).unwrap();
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
}

#[test]
fn uninstall_is_repeatable_and_leaves_the_user_s_settings_as_they_were() {
    let world = World::bare(CODEX, Provider::playing([]).unwrap());
    let before = codex_config(&world);
    for command in ["install", "uninstall", "uninstall"] {
        run(world.sandbox.command(BINARY).arg(command)).unwrap();
    }
    assert_eq!(codex_config(&world).trim(), before.trim());
    for gone in [".local/share/secondwind/install", ".local/bin/secondwind"] {
        assert!(
            world.sandbox.home().join(gone).symlink_metadata().is_err(),
            "{gone}"
        );
    }
}

#[test]
fn the_repository_works_as_a_marketplace_once_the_binary_is_on_path() {
    let world = World::bare(
        CODEX,
        Provider::playing([Reply::say("One."), Reply::capacity()]).unwrap(),
    );
    world.sandbox.write_settings(QUICK).unwrap();
    add_repository_as_marketplace(&world);
    let mut session = world.start(Owner::Daemon);
    assert!(turn_shows(&mut session, "secondwind is not on PATH"));

    std::os::unix::fs::symlink(BINARY, world.sandbox.bin().join("secondwind")).unwrap();
    session.prompt("Again.").unwrap();
    assert_eq!(turn_end(&mut session)["status"], "completed");
    assert_eq!(world.requests().len(), 3);
}

#[test]
fn install_takes_over_from_the_repository_marketplace() {
    let world = World::bare(CODEX, Provider::playing([]).unwrap());
    add_repository_as_marketplace(&world);
    world.sandbox.install_plugin(Path::new(BINARY)).unwrap();
    assert!(world.secondwind(&["doctor"]).status.success());
}

#[test]
fn the_drill_fails_on_a_codex_that_cannot_recover() {
    let world = World::bare(Package::codex("0.150.1"), Provider::playing([]).unwrap());
    let output = world.secondwind(&["drill"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did not finish"));
}
