//! A real repository in a temporary directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::rc::Rc;

use secondwind::drift::{GitRepository, Pin, Request};
use tempfile::TempDir;

pub(crate) struct Fixture {
    pub(crate) root: PathBuf,
    temp: Rc<TempDir>,
}

impl Fixture {
    /// On `main`, before the first commit.
    pub(crate) fn unborn() -> Self {
        let temp = Rc::new(TempDir::new().expect("a temporary directory"));
        let root = temp.path().join("repository");
        Self { root, temp }.init()
    }

    /// With `a.txt`, `dir/b.txt` and a rule that ignores `*.log`, all committed.
    pub(crate) fn new() -> Self {
        Self::unborn().seed()
    }

    /// The directory at `path`, which need not exist yet. `../name` is outside the repository.
    pub(crate) fn at(&self, path: &str) -> Self {
        let (root, temp) = (self.root.join(path), Rc::clone(&self.temp));
        Self { root, temp }
    }

    /// A new repository like [`Fixture::new`], at `path`.
    pub(crate) fn create_nested(&self, path: &str) -> Self {
        self.at(path).init().seed()
    }

    /// A committed submodule at `path`.
    pub(crate) fn add_submodule(&self, path: &str) -> Self {
        let inner = self.create_nested(path);
        self.git(&format!("submodule add ./{path} {path}"));
        self.git("submodule absorbgitdirs");
        self.commit();
        inner
    }

    /// Leaves a merge stopped at a conflict in `a.txt`.
    pub(crate) fn create_conflict(&self) {
        self.git("switch -c theirs");
        self.write("a.txt", "theirs\n");
        self.commit();
        self.git("checkout -");
        self.write("a.txt", "ours\n");
        self.commit();
        assert_eq!(self.run(&["merge", "theirs"]).status.code(), Some(1));
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a directory");
        fs::write(path, bytes).expect("a file");
    }

    pub(crate) fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).expect("a file to remove");
    }

    pub(crate) fn commit(&self) {
        self.git("add --all");
        self.git("commit --allow-empty --message change");
    }

    /// Runs git with arguments that are split at spaces.
    #[track_caller]
    pub(crate) fn git(&self, arguments: &str) -> String {
        let output = self.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(output.status.success(), "git {arguments}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        let mut git = Command::new("git");
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                git.env_remove(name);
            }
        }
        git.current_dir(&self.root)
            .env("GIT_CONFIG_GLOBAL", self.temp.path().join("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(["-c", "protocol.file.allow=always"])
            .args(arguments);
        git.output().expect("git on PATH")
    }

    pub(crate) fn open(&self) -> GitRepository {
        GitRepository::open(&self.root).expect("a repository")
    }

    #[track_caller]
    pub(crate) fn pin(&self) -> Pin {
        Pin::new(&self.open(), &Request::WorkingTree).expect("a pin")
    }

    /// Asserts that the pin is valid until `change`, which then causes drift at `path` only.
    #[track_caller]
    pub(crate) fn assert_drifts(&self, path: &str, change: impl FnOnce()) {
        let pin = self.pin();
        pin.check(&self.open()).expect("no drift yet");
        change();
        let movements = crate::expect_drift(pin.check(&self.open()));
        assert_eq!(movements, [crate::create_edit_movement(&[path])]);
    }

    #[track_caller]
    pub(crate) fn assert_no_drift(&self, change: impl FnOnce()) {
        let pin = self.pin();
        change();
        pin.check(&self.open()).expect("no drift");
    }

    fn init(self) -> Self {
        fs::create_dir_all(&self.root).expect("a directory");
        self.git("init --initial-branch main");
        self
    }

    fn seed(self) -> Self {
        self.write("a.txt", "one\n");
        self.write("dir/b.txt", "two\n");
        self.write(".gitignore", "*.log\n");
        self.commit();
        self
    }
}
