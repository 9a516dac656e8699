//! Settings and words that the tests of both hosts use.

pub(crate) const QUICK: &str = "base_delay = 0.1\nbackoff_factor = 1\njitter = 0\n";
/// A wait that no test sits out.
pub(crate) const SLOW: &str = "base_delay = 110\nmax_delay = 110\n";
/// Words of the continuation text.
pub(crate) const CONTINUATION: &str = "cut your work short";
