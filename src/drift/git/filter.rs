//! Selects paths with globs, in the syntax of `.gitignore`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::drift::UsageError;
use crate::os::path_from_git;

/// The paths that a review is narrowed to. The default selects every path.
#[derive(Debug, Clone, Default)]
pub struct PathFilter {
    include: Patterns,
    exclude: Patterns,
}

impl PathFilter {
    /// Selects the paths that match `include`, or all if it is empty, and do not match `exclude`.
    ///
    /// As in `.gitignore`, a pattern with a leading or inner `/` starts at the repository's top,
    /// any other matches at any depth, a directory matches all under it, and `!` negates.
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, UsageError> {
        Ok(Self {
            include: Patterns::parse(include)?,
            exclude: Patterns::parse(exclude)?,
        })
    }

    /// Whether the file at `path` is selected.
    pub(super) fn selects_file(&self, path: &[u8]) -> bool {
        let is_included = self.include.match_path(path, false);
        let has_includes = self.include.rules.iter().any(|rule| !rule.is_negated);
        is_included.unwrap_or(!has_includes) && self.exclude.match_path(path, false) != Some(true)
    }

    /// Whether a file under the directory at `path` could be selected.
    pub(super) fn may_select_under(&self, path: &[u8]) -> bool {
        let directory = [path, b"/"].concat();
        let may_match = |rule: &Rule| {
            let prefix = rule.literal_prefix.as_bytes();
            prefix.starts_with(&directory) || directory.starts_with(prefix)
        };
        let includes = self.include.rules.iter().filter(|rule| !rule.is_negated);
        let mut includes = includes.peekable();
        let mut exceptions = self.exclude.rules.iter().filter(|rule| rule.is_negated);
        (includes.peek().is_none() || includes.any(may_match))
            && (self.exclude.match_path(path, true) != Some(true) || exceptions.any(may_match))
    }
}

#[derive(Debug, Clone, Default)]
struct Patterns {
    globs: GlobSet,
    /// One for each glob, in the same order.
    rules: Vec<Rule>,
}

#[derive(Debug, Clone)]
struct Rule {
    is_negated: bool,
    is_directory_only: bool,
    /// The text that every matching path starts with.
    literal_prefix: String,
}

impl Patterns {
    fn parse(patterns: &[String]) -> Result<Self, UsageError> {
        let mut rules = Vec::new();
        let mut globs = Vec::new();
        for pattern in patterns {
            let negated = pattern.strip_prefix('!');
            let text = negated.unwrap_or(pattern);
            let body = text.trim_end_matches('/');
            let glob = match body.trim_start_matches("./").trim_start_matches('/') {
                "" => return Err(invalid_glob(pattern, "it is empty")),
                "." => "**".to_owned(),
                anchored if body.contains('/') => anchored.to_owned(),
                name => format!("**/{name}"),
            };
            let literal_end = glob.find(['*', '?', '[', '{', '\\']).unwrap_or(glob.len());
            rules.push(Rule {
                is_negated: negated.is_some(),
                is_directory_only: text.ends_with('/') && body != ".",
                literal_prefix: glob[..literal_end].to_owned(),
            });
            globs.push(glob);
        }
        let globs = compile_globs(&globs)?;
        Ok(Self { globs, rules })
    }

    /// Whether the last rule that matches `path` or a directory above it is a positive one.
    fn match_path(&self, path: &[u8], is_directory: bool) -> Option<bool> {
        if self.rules.is_empty() {
            return None;
        }
        // The trailing `/` lets `vendor/**` match the directory `vendor`.
        let with_slash = is_directory.then(|| [path, b"/"].concat());
        let directories = memchr::memchr_iter(b'/', path).map(|end| (&path[..end], true));
        let candidates = directories
            .chain([(path, is_directory)])
            .chain(with_slash.as_deref().map(|path| (path, true)));
        let matches = candidates.flat_map(|(candidate, is_directory)| {
            let indexes = self.globs.matches(path_from_git(candidate)).into_iter();
            indexes.filter(move |index| is_directory || !self.rules[*index].is_directory_only)
        });
        matches.max().map(|index| !self.rules[index].is_negated)
    }
}

/// Compiles globs in which `*` does not match `/`.
pub(super) fn compile_globs(globs: &[impl AsRef<str>]) -> Result<GlobSet, UsageError> {
    let convert = |error: globset::Error| {
        invalid_glob(error.glob().unwrap_or_default(), &error.kind().to_string())
    };
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let mut builder = GlobBuilder::new(glob.as_ref());
        builder.literal_separator(true).backslash_escape(true);
        set.add(builder.build().map_err(convert)?);
    }
    set.build().map_err(convert)
}

fn invalid_glob(glob: &str, reason: &str) -> UsageError {
    UsageError::InvalidGlob {
        glob: glob.to_owned(),
        reason: reason.to_owned(),
    }
}
