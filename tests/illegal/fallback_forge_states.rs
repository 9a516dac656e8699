use secondwind::fallback::{Model, Primary, Stage, Untouched};

fn start_afresh() {
    let _ = Primary(()); // error: E0423
    let _ = Untouched(()); // error: E0423
    let _ = Model::after(Stage::Primary); // error: E0624
}

fn main() {}
