//! Packs a DFA into the cells that `src/classify/cell.rs` describes.
//!
//! `regex-automata` can store a DFA too, but in safe code it checks all of one before it reads any,
//! which takes milliseconds.

use std::collections::{HashMap, HashSet};
use std::error::Error;

use regex_automata::Anchored;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;

use crate::cell::{Cell, DEAD, END, MATCHED, otherwise};

type Dfa = DFA<Vec<u32>>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first column of a byte, after those that have a meaning of their own.
const FIRST_BYTE: u8 = otherwise(u8::MAX) + 1;

/// The fields of the matcher, which describes them.
pub(crate) struct Table {
    pub(crate) first: u32,
    pub(crate) starts: Vec<u32>,
    pub(crate) columns: Vec<u8>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) matched: Vec<u8>,
}

/// What one state has to store.
struct Row {
    state: StateID,
    next: Vec<(u8, StateID)>,
    matched: Vec<u8>,
}

impl Table {
    pub(crate) fn of(dfa: &Dfa) -> Result<Self> {
        let start = |before| {
            let config = start::Config::new().anchored(Anchored::Yes);
            dfa.start_state(&config.look_behind(before))
        };
        let first = start(None)?;
        let starts = (0..=u8::MAX).map(|byte| Ok(start(Some(byte))?));
        let starts = starts.collect::<Result<Vec<_>>>()?;

        let (columns, bytes) = columns(dfa)?;
        let rows = reachable_rows(dfa, &bytes, [&[first], &starts[..]].concat())?;
        let positions = place(&rows);
        let position = |state| positions.get(state).copied().unwrap_or(DEAD);
        let last = positions.values().max().copied().unwrap_or(DEAD);
        let (mut cells, mut matched) = (vec![[0; 4]; last as usize + 256], Vec::new());
        for row in &rows {
            let mut set = |column: u8, value: u32| {
                assert!(value < 1 << 24, "the patterns need too large a table");
                let index = position(&row.state) as usize + usize::from(column);
                cells[index] = (value << 8 | u32::from(column)).to_le_bytes();
            };
            for (column, next) in &row.next {
                set(*column, position(next));
            }
            if !row.matched.is_empty() {
                set(MATCHED, matched.len().try_into()?);
                matched.push(row.matched.len().try_into()?);
                matched.extend(&row.matched);
            }
        }
        Ok(Self {
            first: position(&first),
            starts: starts.iter().map(position).collect(),
            columns,
            cells,
            matched,
        })
    }
}

impl Row {
    /// `bytes` has one byte of each column.
    fn of(dfa: &Dfa, state: StateID, bytes: &[u8]) -> Result<Self> {
        let mut next = vec![(END, dfa.next_eoi_state(state))];
        next.retain(|&(_, next)| !dfa.is_dead_state(next));
        // Patterns seldom name these bytes, so each leads where most of its kind do.
        let usual = [b'z', u8::MAX].map(|byte| (otherwise(byte), dfa.next_state(state, byte)));
        next.extend(usual.iter().filter(|&&(_, next)| !dfa.is_dead_state(next)));
        for (&byte, column) in bytes.iter().zip(FIRST_BYTE..) {
            let after = dfa.next_state(state, byte);
            if !usual.contains(&(otherwise(byte), after)) {
                next.push((column, after));
            }
        }
        let mut matched = Vec::new();
        if dfa.is_match_state(state) {
            for index in 0..dfa.match_len(state) {
                matched.push(dfa.match_pattern(state, index).as_u32().try_into()?);
            }
        }
        Ok(Self {
            state,
            next,
            matched,
        })
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        let matched = (!self.matched.is_empty()).then_some(MATCHED);
        let next = self.next.iter().map(|&(column, _)| column);
        next.chain(matched).map(usize::from)
    }
}

/// The column of each byte, and one byte of each column. Bytes that no pattern tells apart share one.
fn columns(dfa: &Dfa) -> Result<(Vec<u8>, Vec<u8>)> {
    let kind = |byte| (dfa.byte_classes().get(byte), otherwise(byte));
    let (mut columns, mut bytes) = (Vec::new(), Vec::new());
    // The patterns are in lower case, so a capital gets its small letter's column.
    for byte in (0..=u8::MAX).map(|byte| byte.to_ascii_lowercase()) {
        let known = bytes.iter().position(|&other| kind(other) == kind(byte));
        columns.push((usize::from(FIRST_BYTE) + known.unwrap_or(bytes.len())).try_into()?);
        bytes.extend(known.is_none().then_some(byte));
    }
    Ok((columns, bytes))
}

/// The live states that `states` lead to, nearest first, so that the busiest lie together.
fn reachable_rows(dfa: &Dfa, bytes: &[u8], mut states: Vec<StateID>) -> Result<Vec<Row>> {
    let (mut rows, mut seen) = (Vec::new(), HashSet::new());
    while !states.is_empty() {
        for state in std::mem::take(&mut states) {
            if !dfa.is_dead_state(state) && seen.insert(state) {
                let row = Row::of(dfa, state, bytes)?;
                states.extend(row.next.iter().map(|&(_, next)| next));
                rows.push(row);
            }
        }
    }
    Ok(rows)
}

/// Gives each row a position of its own, at which the cells that it needs are free.
fn place(rows: &[Row]) -> HashMap<StateID, u32> {
    let (mut positions, mut position) = (HashMap::new(), DEAD);
    let mut is_taken = Vec::new();
    for row in rows {
        let columns: Vec<_> = row.columns().collect();
        loop {
            position += 1;
            is_taken.resize(position as usize + 256, false);
            let cells = &mut is_taken[position as usize..];
            if columns.iter().all(|&column| !cells[column]) {
                for &column in &columns {
                    cells[column] = true;
                }
                break;
            }
        }
        positions.insert(row.state, position);
    }
    positions
}
