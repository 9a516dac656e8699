use secondwind::fallback::{Primary, Untouched, Work};

fn start_afresh() {
    let _ = Primary::default(); // error: E0599
    let _ = Untouched::default(); // error: E0599
    let _ = Work::default(); // error: E0599
}

fn main() {}
