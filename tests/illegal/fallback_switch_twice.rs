use secondwind::fallback::{Choice, Model, Setback};

fn fall_back(model: Model, setback: Setback<'_>, choice: &Choice) {
    let _ = model.next(setback, choice, || None);
    let _ = model.next(setback, choice, || None); // error: E0382
}

fn main() {}
