//! `logs`.

use secondwind::app::review::disarm;

use super::manage::{NAP, problem, records};
use super::progress::closing_lines;
use super::result;
use crate::cli::exit::{CliResult, Exit, eprint, print_while_read};

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Args {
    /// The job
    id: String,
    /// Keep printing until the job has ended, and exit as it did
    #[arg(short, long)]
    follow: bool,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let records = records()?;
        let id = self.id.parse().map_err(problem)?;
        let mut log = records.log_reader(id);
        let mut last_line = None;
        loop {
            // The record first: once it says that the job has ended, the log is whole.
            let record = records.get(id).map_err(problem)?;
            let mut lines = log.read_new()?;
            last_line = lines.lines().last().map(str::to_owned).or(last_line);
            // A job that was killed could not log its end.
            let closing = closing_lines(&record) + "\n";
            if !record.is_active() && closing.lines().last() != last_line.as_deref() {
                lines += &closing;
            }
            if !print_while_read(&disarm(&lines))? {
                return Ok(Exit::Done);
            }
            if !self.follow {
                if lines.is_empty() {
                    eprint(format_args!("secondwind: {id} has logged nothing"));
                }
                return Ok(Exit::Done);
            }
            if !record.is_active() {
                return Ok(result::exit(&record));
            }
            std::thread::sleep(NAP);
        }
    }
}
