//! The tarballs that `.ci/package` writes, installed offline and outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use secondwind::os::run;

use crate::rig::{Rig, await_success};
use crate::wait::eventually;

/// Installs the tarballs whose names contain `part`, and returns the command that npm has made.
fn npm_install(rig: &Rig, part: &str) -> PathBuf {
    let packages = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("target/packages"));
    let tarballs = packages.unwrap().map(|entry| entry.unwrap().path());
    let mut npm = rig.sandbox.command("npm");
    npm.args(["install", "--global", "--offline", "--no-audit", "--prefix"]);
    npm.arg(rig.sandbox.home());
    run(npm.args(tarballs.filter(|path| path.to_string_lossy().contains(part)))).unwrap();
    rig.sandbox.bin().join("secondwind")
}

#[test]
#[ignore = "needs the tarballs: run .ci/package"]
fn the_packages_pass_the_drill_and_install_a_plugin_that_needs_neither() {
    let rig = Rig::new("base_delay = 0.1\njitter = 0", [Reply::capacity()]);
    let secondwind = npm_install(&rig, ".tgz");
    run(rig.sandbox.command(&secondwind).arg("drill")).unwrap();
    rig.sandbox.install_plugin(&secondwind).unwrap();
    run(rig.sandbox.command(&secondwind).arg("doctor")).unwrap();

    fs::remove_dir_all(rig.sandbox.home().join("lib/node_modules")).unwrap();
    await_success(&mut rig.start(Owner::Daemon));
    if cfg!(target_os = "linux") {
        let binary = rig.installed().join("secondwind");
        let headers = run(rig.sandbox.command("readelf").arg("-l").arg(binary)).unwrap();
        assert!(
            headers.contains("DYN (") && !headers.contains("INTERP"),
            "not a static PIE: {headers}"
        );
    }
}

#[test]
#[ignore = "needs the tarballs: run .ci/package"]
fn signals_and_exit_codes_pass_through_node() {
    let rig = Rig::new("", [Reply::Hang]);
    let mut exec = rig.sandbox.command(npm_install(&rig, ".tgz"));
    let mut job = exec
        .args(["exec", "task"])
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("a request", || rig.provider.requests().pop());
    run(rig.sandbox.command("kill").arg(job.id().to_string())).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(130));
}

#[test]
#[ignore = "needs the tarballs: run .ci/package"]
fn a_missing_binary_is_named() {
    let rig = Rig::new("", []);
    let secondwind = npm_install(&rig, concat!("secondwind-", env!("CARGO_PKG_VERSION")));
    let complaint = run(&mut rig.sandbox.command(secondwind))
        .unwrap_err()
        .to_string();
    assert!(
        complaint.contains("is missing; install it too"),
        "{complaint}"
    );
}
