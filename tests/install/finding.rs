//! Finding Codex when it is not on `PATH`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Output;
use std::{env, fs};

use crate::rig::{Rig, binary, codex, write};

/// Writes a program that runs Codex, whatever `PATH` it is given.
fn place_codex(path: &Path) {
    let (search, codex) = (env::var("PATH").unwrap(), codex());
    let words = [&*format!("PATH={search}"), codex.to_str().unwrap()].map(str::to_owned);
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
    write(
        path,
        format!("#!/bin/sh\nexec /usr/bin/env {line} \"$@\"\n"),
    );
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn install_without_path(rig: &Rig) -> Output {
    let mut install = rig.command(&["install"]);
    install.env("PATH", rig.sandbox.bin()).output().unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && complaint.contains(words),
        "{output:?}"
    );
}

#[test]
fn the_desktop_app_s_codex_is_found() {
    for bundled in [
        "Applications/ChatGPT.app/Contents/Resources/codex-cli/bin/codex",
        "Applications/Codex.app/Contents/Resources/codex",
        "OpenAI/Codex/bin/3f1c09a2/codex.exe",
    ] {
        let rig = Rig::new("", []);
        place_codex(&rig.sandbox.home().join(bundled));
        let output = install_without_path(&rig);
        assert!(output.status.success(), "{bundled}: {output:?}");
    }
}

#[test]
fn codex_path_names_the_codex_and_must_be_one() {
    let rig = Rig::new("codex_path = '~/tools/mine'", []);
    assert_refused(&install_without_path(&rig), "which is not a program");

    place_codex(&rig.sandbox.home().join("tools/mine"));
    assert!(install_without_path(&rig).status.success());

    let launcher = rig.installed().join("launcher/codex");
    rig.sandbox
        .write_settings(&format!("codex_path = '{}'", launcher.display()))
        .unwrap();
    assert_refused(&install_without_path(&rig), "secondwind itself");
}

#[test]
fn a_launcher_on_path_is_not_taken_for_codex() {
    let rig = Rig::new("", []);
    symlink(binary(), rig.sandbox.bin().join("codex")).unwrap();
    assert_refused(&install_without_path(&rig), "cannot find `codex`");
}
