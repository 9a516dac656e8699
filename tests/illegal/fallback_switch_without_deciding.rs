use secondwind::fallback::{Backup, Grounds, Selection};

fn fall_back(selection: Selection) -> Backup {
    let grounds = Grounds::Persistent;
    Backup { selection, grounds } // error: E0451
}

fn main() {}
