use secondwind::app::review::{Assessment, Covered};

fn skip_the_parts(assessment: Assessment) -> Covered {
    Covered { assessment, files: Vec::new() } // error: E0451
}

fn main() {}
