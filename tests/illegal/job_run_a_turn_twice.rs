use secondwind::app::job::{Backend, Turn};

fn run(backend: &mut impl Backend, turn: Turn<'_>) {
    backend.exec(turn);
    backend.exec(turn); // error: E0382
}

fn main() {}
