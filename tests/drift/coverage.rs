//! For generated changes and every target, each changed line is in a part, or its file is named as
//! not reviewed for a valid reason.
//!
//! The oracle is a model of the files. Every line in it is unique, so the changed lines are a set
//! difference, and no diff algorithm is involved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use proptest::prelude::*;
use secondwind::app::review::{Part, split_change};
use secondwind::drift::{Change, Error, FileContent, PathFilter, Pin, Request};

use crate::change::encode_utf16;
use crate::fixture::Fixture;
use crate::unix::chmod;

const PART_BYTES_MAX: usize = 4096;

/// The base marks this path as generated.
const GENERATED_PATH: &str = "generated.txt";

const PATHS: [&str; 10] = [
    "plain.txt",
    "deep/er/file.rs",
    "with space.txt",
    "line\nbreak\t\"quoted\\",
    "--option",
    "ünï 中.txt",
    "[*]",
    "module/inner.txt",
    "module/odd name",
    GENERATED_PATH,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
    Latin1,
    TrailingNul,
    Binary,
}

#[derive(Debug, Clone)]
enum Edit {
    Insert {
        index: usize,
        line_count: usize,
    },
    InsertLongLine,
    RemoveLines {
        index: usize,
        line_count: usize,
    },
    Delete,
    Rename(&'static str),
    ToggleExecutable,
    Encode(Encoding),
    /// Gives this attribute to every path in the working tree.
    SetAttribute(&'static str),
}

type Edits = Vec<(&'static str, Edit)>;

#[derive(Clone)]
struct File {
    lines: Vec<String>,
    encoding: Encoding,
    is_executable: bool,
}

type Version = BTreeMap<&'static str, File>;

fn generate_edits() -> impl Strategy<Value = Edits> {
    use Encoding::{Binary, Latin1, TrailingNul, Utf8, Utf16Be, Utf16Le};
    let generate_path = || prop::sample::select(&PATHS[..]);
    let generate_range = || {
        (
            0..1000_usize,
            prop_oneof![4 => 1..5_usize, 1 => 300..2000_usize],
        )
    };
    let encodings = &[Utf8, Utf16Le, Utf16Be, Latin1, TrailingNul, Binary][..];
    let attributes = &["-diff", "binary", "linguist-generated", "diff=missing"][..];
    let edit = prop_oneof![
        4 => generate_range().prop_map(|(index, line_count)| Edit::Insert { index, line_count }),
        2 => generate_range().prop_map(|(index, line_count)| Edit::RemoveLines { index, line_count }),
        1 => Just(Edit::InsertLongLine),
        1 => Just(Edit::Delete),
        2 => generate_path().prop_map(Edit::Rename),
        1 => Just(Edit::ToggleExecutable),
        3 => prop::sample::select(encodings).prop_map(Edit::Encode),
        1 => prop::sample::select(attributes).prop_map(Edit::SetAttribute),
    ];
    prop::collection::vec((generate_path(), edit), 0..10)
}

impl File {
    fn encode(&self) -> Vec<u8> {
        let text = self
            .lines
            .iter()
            .flat_map(|line| [line, "\n"])
            .collect::<String>();
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => encode_utf16(&text, u16::to_le_bytes),
            Encoding::Utf16Be => encode_utf16(&text, u16::to_be_bytes),
            Encoding::Latin1 => text
                .chars()
                .map(|char| u8::try_from(char).unwrap())
                .collect(),
            Encoding::TrailingNul => format!("{text}// a stray \0\n").into_bytes(),
            Encoding::Binary => text
                .bytes()
                .flat_map(|byte| [0, 1, byte])
                .chain([0])
                .collect(),
        }
    }
}

/// A repository with a submodule, and the model of its files.
struct Model {
    repo: Fixture,
    module: Fixture,
    files: Version,
    line_count: usize,
}

impl Model {
    fn new() -> Self {
        let repo = Fixture::new();
        let mut model = Self {
            module: repo.add_submodule("module"),
            repo,
            files: Version::new(),
            line_count: 0,
        };
        let attributes = format!("{GENERATED_PATH} linguist-generated\n");
        model.repo.write(".gitattributes", attributes);
        let (index, line_count) = (0, 12);
        let edits = PATHS.into_iter().step_by(2).chain(["module/inner.txt"]);
        model.apply_edits(
            edits
                .map(|path| (path, Edit::Insert { index, line_count }))
                .collect(),
        );
        model
    }

    fn apply_edits(&mut self, edits: Edits) -> Version {
        for (path, edit) in edits {
            self.apply_edit(path, &edit);
        }
        for path in PATHS {
            match self.files.get(path) {
                Some(file) => {
                    self.repo.write(path, file.encode());
                    chmod(
                        &self.repo,
                        path,
                        if file.is_executable { 0o755 } else { 0o644 },
                    );
                }
                None => drop(fs::remove_file(self.repo.root.join(path))),
            }
        }
        self.files.clone()
    }

    fn apply_edit(&mut self, path: &'static str, edit: &Edit) {
        let mut create_line = |padding: usize| {
            self.line_count += 1;
            format!("line {} é{}", self.line_count, "x".repeat(padding))
        };
        let file = self.files.entry(path).or_insert_with(|| File {
            lines: vec![create_line(0)],
            encoding: Encoding::Utf8,
            is_executable: false,
        });
        let clamp = |index: usize| index % (file.lines.len() + 1);
        match *edit {
            Edit::Insert { index, line_count } => {
                let index = clamp(index);
                drop(
                    file.lines
                        .splice(index..index, (0..line_count).map(|_| create_line(0))),
                );
            }
            Edit::RemoveLines { index, line_count } => {
                let index = clamp(index);
                drop(
                    file.lines
                        .drain(index..file.lines.len().min(index + line_count)),
                );
            }
            Edit::InsertLongLine => file.lines.push(create_line(3 * PART_BYTES_MAX)),
            Edit::Delete => drop(self.files.remove(path)),
            Edit::Rename(new_path) => {
                let file = self.files.remove(path).unwrap();
                self.files.insert(new_path, file);
            }
            Edit::ToggleExecutable => file.is_executable = !file.is_executable,
            Edit::Encode(encoding) => file.encoding = encoding,
            Edit::SetAttribute(attribute) => {
                for repo in [&self.repo, &self.module] {
                    repo.write(".gitattributes", format!("* {attribute}\n"));
                }
            }
        }
    }

    fn commit(&self) {
        self.module.commit();
        self.repo.commit();
    }
}

/// A changed line: its sign, its number in the version that has it, and its text.
type ChangedLine = (char, usize, String);

/// The `+` and `-` lines of `parts`, with the pieces of long lines joined.
fn parse_changed_lines(parts: &[Part]) -> BTreeSet<ChangedLine> {
    let mut changed: Vec<ChangedLine> = Vec::new();
    for part in parts {
        assert!(part.diff.len() <= PART_BYTES_MAX && part.diff.starts_with("diff --git "));
        let (mut line_numbers, mut is_changed) = (None::<[usize; 2]>, false);
        for line in part.diff.split_terminator('\n') {
            let (sign, text) = (line.chars().next().unwrap(), &line[1..]);
            match (sign, &mut line_numbers) {
                ('d', _) => line_numbers = None,
                ('@', _) => {
                    let words: Vec<_> = line.split([' ', ',']).collect();
                    let parse_start = |word: &str| word[1..].parse::<usize>().unwrap();
                    line_numbers = Some([words[1], words[3]].map(parse_start));
                }
                ('\\', _) if is_changed && text.starts_with(" Piece") => {
                    if !text.starts_with(" Piece 1 ") {
                        let (.., piece) = changed.pop().unwrap();
                        changed.last_mut().unwrap().2.push_str(&piece);
                    }
                }
                (' ' | '-' | '+', Some([old, new])) => {
                    is_changed = sign != ' ';
                    let number = if sign == '-' { *old } else { *new };
                    changed.extend(is_changed.then(|| (sign, number, text.to_owned())));
                    *old += usize::from(sign != '+');
                    *new += usize::from(sign != '-');
                }
                _ => {}
            }
        }
    }
    changed.into_iter().collect()
}

/// The text lines of `version` that `other` has nowhere, each with its path.
fn list_lines_missing_from(
    other: &Version,
    version: &Version,
    sign: char,
) -> Vec<(&'static str, ChangedLine)> {
    let other_lines: BTreeSet<_> = other.values().flat_map(|file| &file.lines).collect();
    let texts = version
        .iter()
        .filter(|(_, file)| file.encoding != Encoding::Binary);
    let lines =
        texts.flat_map(|(path, file)| (file.lines.iter().zip(1..)).map(|line| (*path, line)));
    let missing = lines.filter(|(_, (line, _))| !other_lines.contains(line));
    missing
        .map(|(path, (line, number))| (path, (sign, number, line.clone())))
        .collect()
}

/// Checks the change of `request`, which goes through `versions`.
fn check_coverage(repo: &Fixture, request: &Request, versions: &[Version]) {
    let repository = repo.open().reusing_scans();
    let change = match Pin::for_review(&repository, request) {
        Err(Error::NothingToReview(_)) => Change::default(),
        pin => {
            let span = pin.unwrap().span(&repository).unwrap();
            repository
                .read_change(&span, &PathFilter::default(), 1 << 24)
                .unwrap()
        }
    };
    let parts = split_change(&change, PART_BYTES_MAX);
    let shown = parse_changed_lines(&parts);

    let mut unreviewed = BTreeSet::new();
    for file in &change.files {
        let path = file.path.as_str();
        let mut files = versions.iter().filter_map(|version| version.get(path));
        let is_valid = match &file.content {
            FileContent::Text(_) => {
                assert!(parts.iter().any(|part| part.paths.contains(&file.path)));
                continue;
            }
            FileContent::Excluded => path == GENERATED_PATH,
            _ => files.any(|file| file.encoding == Encoding::Binary),
        };
        assert!(is_valid, "{request:?} left out {file:?}");
        unreviewed.insert(path);
    }
    for [old, new] in versions.array_windows() {
        let added = list_lines_missing_from(old, new, '+');
        for (path, line) in added
            .into_iter()
            .chain(list_lines_missing_from(new, old, '-'))
        {
            // A file that is renamed is named by its new path.
            let is_renamed = |file: &File| {
                file.lines
                    .iter()
                    .any(|line| old.get(path).is_some_and(|old| old.lines.contains(line)))
            };
            let is_named = || {
                unreviewed.contains(path)
                    || new
                        .iter()
                        .any(|(path, file)| unreviewed.contains(path) && is_renamed(file))
            };
            assert!(
                shown.contains(&line) || is_named(),
                "{request:?} hides {line:?} of {path:?}"
            );
        }
    }
    let files = versions.iter().flat_map(Version::values);
    let known: BTreeSet<_> = files.flat_map(|file| &file.lines).collect();
    for (.., text) in shown.iter().filter(|(.., text)| text.starts_with("line ")) {
        assert!(
            known.contains(text),
            "{request:?} shows {text:?}, which is not part of it"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        max_shrink_iters: 40,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_changed_line_is_in_a_part_or_its_file_is_named(
        committed in generate_edits(),
        staged in generate_edits(),
        unstaged in generate_edits(),
    ) {
        let mut model = Model::new();
        model.commit();
        model.repo.git("switch --create topic");
        let mut versions = vec![model.files.clone(), model.apply_edits(committed)];
        model.commit();
        check_coverage(&model.repo, &Request::Branch(None), &versions);
        check_coverage(&model.repo, &Request::Commit("HEAD".into()), &versions);

        // The attributes of this commit would be the base's for the targets that follow.
        model.repo.git("checkout main -- .gitattributes");
        model.module.write(".gitattributes", "");
        model.commit();
        versions.push(model.apply_edits(staged));
        model.module.commit();
        model.repo.git("add --all");
        versions.push(model.apply_edits(unstaged));
        check_coverage(&model.repo, &Request::Staged, &versions[1..3]);
        check_coverage(&model.repo, &Request::WorkingTree, &versions[1..]);
        check_coverage(&model.repo, &Request::BranchAndWorkingTree, &versions);
    }
}
