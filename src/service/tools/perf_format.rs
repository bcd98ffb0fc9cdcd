//! The format of the counters file: a header, and an entry for each counter with its name, kind and value.

const HEADER_SIZE: usize = 32;
const ENTRY_HEADER_SIZE: usize = 20;
/// Readers expect whole pages.
const PAGE_SIZE: usize = 4096;

const SUPPORTED: u8 = 1;
const CONSTANT: u8 = 1;
const VARIABLE: u8 = 3;

mod unit {
    pub const BYTES: u8 = 2;
    pub const TICKS: u8 = 3;
    pub const EVENTS: u8 = 4;
    pub const STRING: u8 = 5;
}

/// A value, with its unit.
pub enum Counter {
    Bytes(usize),
    Nanoseconds(u128),
    Count(u64),
    Text(Vec<u8>),
}

pub fn encode(counters: &[(String, Counter)]) -> Vec<u8> {
    let word = |value: usize| (value as u32).to_le_bytes();
    let mut entries = Vec::new();
    for (name, counter) in counters {
        let long = |value: u64| value.to_le_bytes().to_vec();
        // The type, the flags, the unit and the variability.
        let (data, kind, vector_length) = match counter {
            Counter::Bytes(value) => (long(*value as u64), [b'J', SUPPORTED, unit::BYTES, VARIABLE], 0),
            Counter::Nanoseconds(value) => (long(*value as u64), [b'J', SUPPORTED, unit::TICKS, VARIABLE], 0),
            Counter::Count(value) => (long(*value), [b'J', SUPPORTED, unit::EVENTS, VARIABLE], 0),
            Counter::Text(text) => {
                ([text.as_slice(), &[0]].concat(), [b'B', SUPPORTED, unit::STRING, CONSTANT], text.len() + 1)
            }
        };
        let data_offset = (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(8);
        let length = (data_offset + data.len()).next_multiple_of(8);
        let start = entries.len();
        entries.extend([word(length), word(ENTRY_HEADER_SIZE), word(vector_length), kind, word(data_offset)].concat());
        entries.extend(name.as_bytes());
        entries.resize(start + data_offset, 0);
        entries.extend(data);
        entries.resize(start + length, 0);
    }
    let used = HEADER_SIZE + entries.len();
    // The magic; little-endian, version 2.0, ready; the size; no overflow; no time; the entries' place and number.
    let header = [
        [0xca, 0xfe, 0xc0, 0xc0],
        [1, 2, 0, 1],
        word(used),
        word(0),
        word(0),
        word(0),
        word(HEADER_SIZE),
        word(counters.len()),
    ];
    let mut file = [header.concat(), entries].concat();
    file.resize(used.next_multiple_of(PAGE_SIZE), 0);
    file
}
