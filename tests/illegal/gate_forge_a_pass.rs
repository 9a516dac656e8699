use secondwind::gate::{Gate, Pass};
use secondwind::store::MemoryStore;

fn skip_the_queue(gate: Gate<'_, MemoryStore>) -> Pass<'_, MemoryStore> {
    Pass { gate, is_release: true } // error: E0451
}

fn main() {}
