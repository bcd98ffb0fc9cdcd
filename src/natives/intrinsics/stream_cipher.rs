//! ChaCha20's key stream.

use chacha20::cipher::StreamCipherCore;
use chacha20::cipher::array::Array;
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, KeyIvInit, R20};

use super::call::{Bytes, Call, Ints, Outcome, int};

const BLOCK: usize = 64;
/// Blocks made at once. More would be wasted on short messages.
const BLOCKS: u32 = 8;

const STATE_WORDS: usize = 16;
// Where each part starts among those.
const KEY: usize = 4;
const COUNTER: usize = 12;
const NONCE: usize = 13;

/// Fills the start of a buffer from the cipher's sixteen words, and returns how many bytes it made.
pub(super) fn chacha20_blocks(call: &mut impl Call) -> Outcome {
    let state = &*call.items::<Ints>(0, 0, &(0..STATE_WORDS))?;
    let bytes_from = |word: usize| move |index: usize| state[word + index / 4].to_le_bytes()[index % 4];
    let mut cipher = ChaChaCore::<R20, Ietf>::new(&Array::from_fn(bytes_from(KEY)), &Array::from_fn(bytes_from(NONCE)));
    let counter = state[COUNTER];
    cipher.set_block_pos(counter);
    // Java lets the counter wrap, so stop there and be called again.
    let length = BLOCK * BLOCKS.min((u32::MAX - counter).saturating_add(1)) as usize;
    cipher.write_keystream_blocks(Array::slice_as_chunks_mut(call.items::<Bytes>(1, 0, &(0..length))?).0);
    int(length as i32)
}
