//! Repositories to measure on.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub(crate) fn git(root: &Path, arguments: &str) -> Vec<u8> {
    let mut git = Command::new("git");
    git.current_dir(root)
        .args([
            "-c",
            "user.name=Bench",
            "-c",
            "user.email=bench@example.com",
        ])
        .args(["-c", "gc.auto=0", "-c", "commit.gpgSign=false"]);
    let output = git.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

/// `tracked` files of about 1 KiB, `changed` of them edited, and as many again untracked.
pub(crate) fn repository(tracked: usize, changed: usize) -> TempDir {
    let temp = TempDir::new().unwrap();
    populate(temp.path(), tracked, changed);
    temp
}

/// The same, in `root`.
pub(crate) fn populate(root: &Path, tracked: usize, changed: usize) {
    let write = |number: usize, extension: &str, line: &str| {
        let directory = root.join(format!("src/module{}", number / 100));
        fs::create_dir_all(&directory).unwrap();
        let text = format!("{line} {}\n", number % 100).repeat(100);
        fs::write(directory.join(format!("{number}.{extension}")), text).unwrap();
    };
    git(root, "init");
    (0..tracked).for_each(|number| write(number, "rs", "committed"));
    // Git compares the content of files that are as new as the index, which would hide our cost.
    std::thread::sleep(std::time::Duration::from_secs(1));
    git(root, "add --all");
    git(root, "commit --allow-empty --quiet --message files");
    for number in (0..changed).map(|index| index * tracked / changed) {
        write(number, "rs", "edited");
        write(number, "new", "untracked");
    }
}
