use secondwind::drift::Reviewed;

fn report(reviewed: Reviewed<String>) -> String {
    reviewed.findings // error: E0616
}

fn main() {}
