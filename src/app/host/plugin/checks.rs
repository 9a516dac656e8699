//! The lines of `doctor`'s report.

use serde::Serialize;

/// One line of the report.
#[derive(Debug, Serialize)]
pub struct Check {
    /// What was looked at.
    pub name: &'static str,
    /// What was found.
    pub finding: String,
    /// What to do, if anything is wrong.
    pub fix: Option<String>,
}

/// Checks, in the order that their faults are best fixed.
#[derive(Debug, Default, Serialize)]
pub struct Checks(pub Vec<Check>);

impl Checks {
    pub(crate) fn fine(&mut self, name: &'static str, finding: impl Into<String>) {
        self.0.push(Check {
            name,
            finding: finding.into(),
            fix: None,
        });
    }

    pub(crate) fn fault(
        &mut self,
        name: &'static str,
        finding: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.0.push(Check {
            name,
            finding: finding.into(),
            fix: Some(fix.into()),
        });
    }
}
