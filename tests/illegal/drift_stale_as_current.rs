use secondwind::drift::{Current, Stale};

fn relabel(stale: Stale<String>) -> Current<String> {
    Current { 0: stale.findings } // error: E0451
}

fn main() {}
