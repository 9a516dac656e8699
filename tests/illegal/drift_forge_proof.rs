use secondwind::drift::{Proof, Reviewing};

fn forge(reviewing: &Reviewing) -> Proof<'_> {
    Proof { 0: reviewing } // error: E0451
}

fn main() {}
