//! Installing, upgrading and uninstalling.

use std::path::Path;
use std::{env, fs};

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use secondwind::app::command::install::HOSTS;
use secondwind::app::host::plugin::{Host, PluginFile};
use secondwind::os::run;

use crate::rig::{ROOMY, Rig, await_success, binary, write};
use crate::wait::eventually;

fn await_wait(rig: &Rig) {
    eventually("a wait", || {
        rig.json(&["status"])["retries"].get(0).cloned()
    });
}

#[test]
fn the_drill_passes() {
    let transcript = Rig::new("", []).succeed(&["drill"]);
    for line in [
        "gives up: Selected model is at capacity",
        "sends the same request again",
        "Without secondwind the turn died",
    ] {
        assert!(transcript.contains(line), "{transcript}");
    }
}

#[test]
fn an_upgrade_during_a_wait_does_not_cost_the_turn() {
    let rig = Rig::new(ROOMY, [Reply::capacity()]);
    rig.sandbox.install_plugin(&binary()).unwrap();
    let mut thread = rig.start(Owner::Private);
    await_wait(&rig);
    rig.succeed(&["install"]);
    await_success(&mut thread);
    rig.settle();
    assert_eq!(rig.provider.requests().len(), 2);
}

#[test]
fn uninstalling_during_a_wait_leaves_nothing_installed() {
    let rig = Rig::new(ROOMY, [Reply::capacity()]);
    rig.sandbox.install_plugin(&binary()).unwrap();
    let mut thread = rig.start(Owner::Private);
    await_wait(&rig);
    rig.succeed(&["uninstall"]);
    assert!(!rig.installed().exists());
    thread.turn_end(|_| {}).unwrap();
}

#[test]
fn the_installed_binary_can_upgrade_and_uninstall_itself() {
    let rig = Rig::new("", []);
    rig.succeed(&["install"]);
    let installed = rig.installed().join(binary().file_name().unwrap());
    for command in ["install", "uninstall"] {
        run(rig.sandbox.command(&installed).arg(command)).unwrap();
    }
    assert!(!rig.installed().exists());
}

#[test]
fn uninstall_in_one_home_leaves_the_plugin_working_in_another() {
    let rig = Rig::new("base_delay = 0\njitter = 0", [Reply::capacity()]);
    rig.sandbox.install_plugin(&binary()).unwrap();
    let settings = fs::read(rig.sandbox.codex_home().join("config.toml")).unwrap();
    let in_home = |name: &str, command| {
        let home = rig.sandbox.home().join(name);
        if !home.exists() {
            write(&home.join("config.toml"), &settings);
        }
        run(rig.command(&[command]).env("CODEX_HOME", home)).unwrap()
    };
    for name in ["work", "play", "deleted"] {
        in_home(name, "install");
    }
    fs::remove_dir_all(rig.sandbox.home().join("deleted")).unwrap();

    assert!(in_home("work", "uninstall").contains("The binary stays"));
    await_success(&mut rig.start(Owner::Private));
    assert!(rig.succeed(&["uninstall"]).contains("play"));
    assert!(!in_home("play", "uninstall").contains("The binary stays"));
    assert!(!rig.installed().exists());
}

#[cfg(unix)]
#[test]
fn the_shortcut_never_hides_a_package_that_can_be_updated() {
    let rig = Rig::new("", []);
    let shortcut = rig.sandbox.home().join(".local/bin/secondwind");
    rig.succeed(&["install"]);
    assert!(shortcut.exists());

    std::os::unix::fs::symlink(binary(), rig.sandbox.bin().join("secondwind")).unwrap();
    rig.succeed(&["install"]);
    assert!(!shortcut.exists());
}

#[test]
fn the_binary_carries_every_file_of_each_plugin() {
    fn count_files(path: &Path) -> usize {
        let within =
            |entries: fs::ReadDir| entries.map(|it| count_files(&it.unwrap().path())).sum();
        fs::read_dir(path).map_or(1, within)
    }
    for profile in HOSTS.map(Host::profile) {
        let directory = format!("plugins/{}", profile.name);
        let carried = profile
            .files
            .iter()
            .filter(|(path, _)| path.starts_with(&directory));
        let in_repository = count_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(&directory));
        assert_eq!(carried.count(), in_repository, "{directory}");

        // A host keeps its copy of a plugin until the version changes.
        let is_manifest = |(path, _): &&PluginFile| path.ends_with("plugin.json");
        let (_, manifest) = profile.files.iter().find(is_manifest).unwrap();
        assert!(manifest.contains(env!("CARGO_PKG_VERSION")), "{manifest}");
    }
}

#[test]
fn install_leaves_a_launcher_that_runs_the_real_codex() {
    let rig = Rig::new("", []);
    rig.succeed(&["install"]);
    let launchers = rig.installed().join("launcher");
    let (_, path) = rig.sandbox.env().find(|(name, _)| *name == "PATH").unwrap();
    let path = env::join_paths(
        [launchers.clone()]
            .into_iter()
            .chain(env::split_paths(path)),
    );

    let mut launcher = rig.sandbox.command(launchers.join("codex"));
    let version = run(launcher.arg("--version").env("PATH", path.unwrap())).unwrap();
    assert_eq!(version, run(rig.sandbox.host().arg("--version")).unwrap());
}
