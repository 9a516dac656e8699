use secondwind::app::job::Input;
use secondwind::retry::Continued;

fn inputs(permit: Continued) -> [Input<'static>; 2] {
    [Input::Continue(permit), Input::Answer(permit)] // error: E0382
}

fn main() {}
