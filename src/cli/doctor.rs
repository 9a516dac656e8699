//! `doctor`.

use std::io;

use secondwind::app::command::doctor::Checkup;
use secondwind::app::disk::Dirs;
use secondwind::app::disk::settings::{Origin, Settings, Source};
use secondwind::app::host::plugin::Check;

use super::exit::{CliResult, Exit, print, print_json};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// List every setting, also those that have their default value
    #[arg(long)]
    all: bool,
    /// Print JSON, with every setting
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let report = Checkup::gather(&Dirs::find()?);
        if self.json {
            print_json(&report)?;
        } else {
            report.checks.0.iter().try_for_each(print_check)?;
            self.print_settings(&report.settings)?;
        }
        Ok(if report.ok { Exit::Done } else { Exit::Failed })
    }

    fn print_settings(&self, settings: &[Origin]) -> io::Result<()> {
        let defaults = Settings::from_variables(&|_| None).origins;
        let differs = |origin: &&Origin| {
            let default = defaults.iter().find(|default| default.key == origin.key);
            origin.value != default.map_or("", |default| &default.value)
        };
        print("")?;
        for origin in settings.iter().filter(|origin| self.all || differs(origin)) {
            print_setting(origin)?;
        }
        if !self.all {
            print("Settings that are not listed have their defaults; --all shows them.")?;
        }
        Ok(())
    }
}

fn print_check(Check { name, finding, fix }: &Check) -> io::Result<()> {
    match fix {
        Some(fix) => print(format_args!("FIX  {name:8}  {finding} -> {fix}")),
        None => print(format_args!("ok   {name:8}  {finding}")),
    }
}

fn print_setting(origin: &Origin) -> io::Result<()> {
    let source = match origin.source {
        Source::Default => "default",
        Source::File => "settings file",
        Source::Environment => "environment; a running daemon keeps the one it started with",
    };
    let value = if origin.value.is_empty() {
        "unset"
    } else {
        &origin.value
    };
    print(format_args!("{:24}  {value} ({source})", origin.key))
}
