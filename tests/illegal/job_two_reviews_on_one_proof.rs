use secondwind::app::job::{Backend, Subject, Turn};

fn review(backend: &mut impl Backend, turns: [Turn<'_>; 2], subject: Subject<'_>) {
    let [first, second] = turns;
    backend.review(first, subject);
    backend.review(second, subject); // error: E0382
}

fn main() {}
