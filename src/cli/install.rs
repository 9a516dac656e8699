//! `install` and `uninstall`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use secondwind::app::command::install::{self, DEFAULT_HOST, HOSTS, Installed};
use secondwind::app::disk::Dirs;
use secondwind::app::host::plugin::Host;

use super::exit::{CliResult, Exit, print};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The program that runs the plugin
    #[arg(long, value_parser = host_parser(), ignore_case = true, default_value = DEFAULT_HOST.profile().name)]
    host: &'static dyn Host,
}

impl Args {
    pub(super) fn install(self) -> CliResult {
        let dirs = Dirs::find()?;
        if install::install(&dirs, self.host)? == Installed::BinaryOnly {
            print(
                "Upgraded the binary, and every session runs it from now on. The plugin's files are not yet\n\
                   upgraded, since that would stop the hooks of a turn that is waiting to retry.\n\
                   Run `secondwind install` again once `secondwind status` shows no wait.",
            )?;
            return Ok(Exit::Done);
        }
        let (name, binary) = (self.host.profile().name, dirs.binary());
        print(format_args!(
            "Installed the {name} plugin, which runs {}",
            binary.display()
        ))?;
        if which::which("secondwind").is_err() {
            let program = Some(install::shortcut(&dirs)).filter(|link| link.exists());
            print(format_args!(
                "To run `secondwind` yourself, add {} to PATH.",
                program.unwrap_or(binary).with_file_name("").display()
            ))?;
        }
        print(self.host.profile().next_step)?;
        print(
            "`secondwind setup --help` shows how to choose patience, a backup model, waiting for usage limits and notifications.",
        )?;
        Ok(Exit::Done)
    }

    pub(super) fn uninstall(self) -> CliResult {
        let users = install::uninstall(&Dirs::find()?, self.host)?;
        print(format_args!(
            "Removed the {} plugin. Your settings and job records are kept.",
            self.host.profile().name
        ))?;
        for home in users {
            print(format_args!(
                "The binary stays, since the plugin in {} runs it.",
                home.display()
            ))?;
        }
        Ok(Exit::Done)
    }
}

fn host_parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(HOSTS.map(|host| host.profile().name)).map(|name| {
        let is_named = |host: &&dyn Host| host.profile().name.eq_ignore_ascii_case(&name);
        HOSTS.into_iter().find(is_named).unwrap_or(DEFAULT_HOST)
    })
}
