//! The unit of a DFA's table. The build script writes cells, and the matcher reads them.
//!
//! A state is a position in the table, and its cell for each column lies that far after it. Most
//! states use few columns, so their rows overlap, and a cell names its column to show whose it is.

/// A column, and then three little-endian bytes of value. No state uses column 0.
pub(crate) type Cell = [u8; 4];

/// The state in which no pattern can match any more.
pub(crate) const DEAD: u32 = 0;

/// The column with the position of the list of patterns that matched before the last byte.
pub(crate) const MATCHED: u8 = 1;
/// The column with the next state at the end of the text.
pub(crate) const END: u8 = 2;

/// The column with the next state after `byte`, if that has no cell. Without either, it is [`DEAD`].
///
/// A state treats most letters and digits alike, and most other bytes.
pub(crate) const fn otherwise(byte: u8) -> u8 {
    if byte.is_ascii_alphanumeric() { 3 } else { 4 }
}
