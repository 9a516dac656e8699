use secondwind::retry::Continued;

fn permit() -> Continued {
    Continued { number: 1, was_released: false } // error: E0451
}

fn main() {}
