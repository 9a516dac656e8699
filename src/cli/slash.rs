//! `slash`: runs what the user typed after one of Claude Code's slash commands.

use std::{env, io};

use clap::{CommandFactory, Parser};
use secondwind::app::disk::Dirs;
use secondwind::app::host::claude::{SESSION_VARIABLE, SlashArguments};

use super::Cli;
use super::exit::{CliResult, Exit, Problem, eprint};

/// The flags that may also follow free text.
const TRAILING_FLAGS: [&str; 2] = ["--json", "--background"];

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[arg(value_parser = ["review", "exec", "status", "result", "cancel", "setup"])]
    name: String,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let name = self.name.as_str();
        let session = env::var(SESSION_VARIABLE).unwrap_or_default();
        let saved = SlashArguments::of(&Dirs::find()?, &session);
        let text = saved.take(name).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Problem::usage(format_args!(
                "no /secondwind:{name} is waiting to run. The user must type it again; \
                 if they just did, its hook is off (see `secondwind doctor`)"
            )),
            _ => Problem::new(
                Exit::Failed,
                format_args!("cannot take the arguments of /secondwind:{name}: {error}"),
            ),
        })?;
        let exit = Cli::parse_from(command_line(name, &text)?).command.run()?;
        // A review changes nothing, so the agent may repeat one that is worth another try.
        if name == "review" && exit == Exit::TryAgain {
            let _ = saved.save(name, &text);
        }
        Ok(exit)
    }
}

/// Splits options into words, and keeps the prompt or focus after them exactly as it was typed.
fn command_line(name: &str, text: &str) -> CliResult<Vec<String>> {
    let takes_text = matches!(name, "review" | "exec");
    let mut line = vec!["secondwind".to_owned(), name.to_owned()];
    let cli = Cli::command();
    let option = |word: &str| {
        let is_named = |arg: &&clap::Arg| {
            arg.get_long()
                .is_some_and(|long| word == format!("--{long}"))
                || arg
                    .get_short()
                    .is_some_and(|short| word == format!("-{short}"))
        };
        cli.find_subcommand(name)?.get_arguments().find(is_named)
    };

    let mut rest = text.trim();
    let mut wants_value = false;
    while !rest.is_empty() && (!takes_text || wants_value || starts_with_option(rest)) {
        let word;
        (word, rest) = first_word(rest)?;
        if word == "--" && takes_text {
            line.extend([word, rest.to_owned()]);
            return Ok(line);
        }
        wants_value = option(&word).is_some_and(|arg| arg.get_action().takes_values());
        line.push(word);
    }
    while let Some((before, flag)) =
        (rest.rsplit_once(char::is_whitespace)).filter(|(_, last)| TRAILING_FLAGS.contains(last))
    {
        line.push(flag.to_owned());
        rest = before.trim_end();
    }
    let is_long_option =
        |word: &&str| word.starts_with("--") && word.split('=').next().and_then(option).is_some();
    if let Some(word) = rest.split_whitespace().find(is_long_option) {
        eprint(format_args!(
            "secondwind: {word} is read as text; options go before the text"
        ));
    }
    if !rest.is_empty() {
        line.extend(["--".to_owned(), rest.to_owned()]);
    }
    Ok(line)
}

/// A dash on its own starts a list.
fn starts_with_option(text: &str) -> bool {
    text.strip_prefix('-')
        .is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
}

/// The first word, and what follows it. Quotes hold spaces, and nothing else is special.
fn first_word(text: &str) -> CliResult<(String, &str)> {
    let mut word = String::new();
    let mut quote = None;
    for (at, c) in text.char_indices() {
        match quote {
            None if c.is_whitespace() => return Ok((word, text[at..].trim_start())),
            None if matches!(c, '"' | '\'') => quote = Some(c),
            Some(open) if c == open => quote = None,
            _ => word.push(c),
        }
    }
    match quote {
        None => Ok((word, "")),
        Some(open) => Err(Problem::usage(format_args!(
            "an option has a {open} that is never closed; close it"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::command_line;

    #[test]
    fn options_become_words_and_text_stays_as_typed() {
        let cases: [(_, _, &[&str]); 11] = [
            ("review", " ", &[]),
            (
                "review",
                "--base main --json",
                &["--base", "main", "--json"],
            ),
            (
                "review",
                "--snapshot it's  \"odd\"",
                &["--snapshot", "--", "it's  \"odd\""],
            ),
            (
                "exec",
                r"-C 'C:\my repo' --model=x go",
                &["-C", r"C:\my repo", "--model=x", "--", "go"],
            ),
            (
                "exec",
                "fix it --json\n--background",
                &["--background", "--json", "--", "fix it"],
            ),
            (
                "exec",
                "explain --json to me",
                &["--", "explain --json to me"],
            ),
            (
                "exec",
                "--json -- -v or --background",
                &["--json", "--", "-v or --background"],
            ),
            ("exec", "- one\n- two", &["--", "- one\n- two"]),
            ("exec", "resume the work", &["--", "resume the work"]),
            ("status", "abc --wait", &["abc", "--wait"]),
            (
                "setup",
                "--fallback-model\u{a0}\"auto\"\r\n",
                &["--fallback-model", "auto"],
            ),
        ];
        for (name, text, expected) in cases {
            assert_eq!(command_line(name, text).unwrap()[2..], *expected, "{text}");
        }
    }

    #[test]
    fn an_open_quote_in_an_option_is_refused() {
        assert!(command_line("review", "--base 'main look closely").is_err());
    }
}
