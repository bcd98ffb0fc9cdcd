//! AES, and the counter and chaining modes over any block cipher.
//!
//! The methods of a mode take `(this, input, start, length, output, start)`. They work in a buffer, a part at a time,
//! so the input and the output may be one array.

use std::iter::zip;
use std::ops::Range;

use rjvm_runtime::{Handle, KnownField, KnownMethod, Obj, Ref, Thread};

use super::call::{BuiltinCall, Bytes, Call, Ints, Outcome, Stop, VOID, int, items_of};
use crate::machine::Aes;

const AES: &str = "com/sun/crypto/provider/AESCrypt";
const ANY_CIPHER: &str = "com/sun/crypto/provider/SymmetricCipher";
const COUNTER_MODE: &str = "com/sun/crypto/provider/CounterMode";

static ROUND_KEYS: KnownField<Ref> = KnownField::new(AES, "K");
static CIPHER: KnownField<Ref> = KnownField::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static COUNTER: KnownField<Ref> = KnownField::new(COUNTER_MODE, "counter");
static KEY_STREAM: KnownField<Ref> = KnownField::new(COUNTER_MODE, "encryptedCounter");
static KEY_STREAM_USED: KnownField<i32> = KnownField::new(COUNTER_MODE, "used");
static PREVIOUS_BLOCK: KnownField<Ref> = KnownField::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static ENCRYPT_BLOCK: KnownMethod = KnownMethod::new(ANY_CIPHER, "encryptBlock", "([BI[BI)V");
static DECRYPT_BLOCK: KnownMethod = KnownMethod::new(ANY_CIPHER, "decryptBlock", "([BI[BI)V");

const AES_BLOCK: usize = 16;
/// A multiple of every block size.
const PART: usize = 1024;

fn round_keys<const DECRYPT: bool>(cipher: Obj) -> Outcome<Aes<DECRYPT>> {
    // Java keeps the last key of decryption first.
    let (last, keys) = items_of::<Ints>(cipher.get_ref(&ROUND_KEYS))?.as_chunks().0.split_at(DECRYPT.into());
    Ok(Aes::new(keys.iter().chain(last)))
}

/// Transforms `(this, input, start, output, start)`.
pub(super) fn aes_block<const DECRYPT: bool>(call: &mut BuiltinCall) -> Outcome {
    let mut block = [[0; AES_BLOCK]];
    block[0].copy_from_slice(call.run::<Bytes>(1, &(0..AES_BLOCK))?);
    round_keys::<DECRYPT>(call.this())?.apply(&mut block);
    call.run::<Bytes>(3, &(0..AES_BLOCK))?.copy_from_slice(&block[0]);
    VOID
}

/// The cipher inside a mode.
#[allow(clippy::large_enum_variant, reason = "there is one, on the stack")]
enum Cipher<const DECRYPT: bool> {
    Aes(Aes<DECRYPT>),
    /// Another algorithm, which stays in Java, and an array of one block.
    Other {
        cipher: Handle,
        block: Handle,
    },
}

impl<const DECRYPT: bool> Cipher<DECRYPT> {
    fn of_mode(call: &mut BuiltinCall, block_size: usize) -> Outcome<Self> {
        let cipher = call.this().get_ref(&CIPHER).ok_or(Stop::NullArray)?;
        if cipher.class().name() == AES.as_bytes() {
            return round_keys(cipher).map(Cipher::Aes);
        }
        let cipher = cipher.handle();
        Ok(Cipher::Other { cipher, block: call.t.new_array_of(&vec![0_u8; block_size])? })
    }

    /// Transforms each block by itself.
    fn apply(&self, t: &mut Thread, blocks: &mut [u8]) -> Outcome<()> {
        match *self {
            Cipher::Aes(ref aes) => aes.apply(blocks.as_chunks_mut().0),
            Cipher::Other { cipher, block: array } => {
                for block in blocks.chunks_exact_mut(array.get(t).length()) {
                    array.get(t).elements().copy_from(0, block);
                    let method = if DECRYPT { &DECRYPT_BLOCK } else { &ENCRYPT_BLOCK };
                    method.call(t, &[cipher.into(), array.into(), 0.into(), array.into(), 0.into()])?;
                    array.get(t).elements().copy_to(0, block);
                }
            }
        }
        Ok(())
    }
}

/// A `byte[]` of one block in the mode.
fn state<'c>(call: &'c BuiltinCall, field: &KnownField<Ref>) -> Outcome<&'c mut [u8]> {
    items_of::<Bytes>(call.this().get_ref(field))
}

fn xor(target: &mut [u8], other: &[u8]) {
    zip(target, other).for_each(|(target, other)| *target ^= other);
}

/// Writes a part of the output: the key stream, combined with the input.
fn emit(call: &BuiltinCall, part: &Range<usize>, key_stream: &mut [u8]) -> Outcome<()> {
    xor(key_stream, call.run::<Bytes>(1, part)?);
    call.run::<Bytes>(4, part)?.copy_from_slice(&key_stream[..part.len()]);
    Ok(())
}

/// Fills `blocks` with successive values of a big-endian counter, and advances it.
fn count<const SIZE: usize>(counter: &mut [u8], blocks: &mut [u8]) {
    let mut value = counter.iter().fold(0, |value, &byte| value << 8 | u128::from(byte));
    for block in blocks.as_chunks_mut::<SIZE>().0 {
        block.copy_from_slice(&value.to_be_bytes()[AES_BLOCK - SIZE..]);
        value = value.wrapping_add(1);
    }
    counter.copy_from_slice(&value.to_be_bytes()[AES_BLOCK - SIZE..]);
}

pub(super) fn counter_mode(call: &mut BuiltinCall) -> Outcome {
    let (length, size) = (call.count(3), state(call, &COUNTER)?.len());
    let mut buffer = [0; PART];

    // What the last call left of its block comes first.
    let mut used = (call.this().get(&KEY_STREAM_USED) as usize).min(size);
    let left = length.min(size - used);
    buffer[..left].copy_from_slice(&state(call, &KEY_STREAM)?[used..used + left]);
    emit(call, &(0..left), &mut buffer)?;
    used += left;

    let cipher = Cipher::<false>::of_mode(call, size)?;
    call.each_part(PART, length - left, |call, part| {
        let blocks = &mut buffer[..part.len().next_multiple_of(size)];
        let count = if size == AES_BLOCK { count::<AES_BLOCK> } else { count::<8> };
        count(state(call, &COUNTER)?, blocks);
        cipher.apply(call.t, blocks)?;
        let last = blocks.len() - size;
        state(call, &KEY_STREAM)?.copy_from_slice(&blocks[last..]);
        used = part.len() - last;
        emit(call, &(left + part.start..left + part.end), blocks)
    })?;
    call.this().set(&KEY_STREAM_USED, used as i32);
    int(length as i32)
}

/// Calls `transform` on each part, which follows the previous block of ciphertext in its buffer, and gives it the block
/// size. It must leave the output in the part's place, and the part's last block of ciphertext before it.
fn chain<const DECRYPT: bool>(
    call: &mut BuiltinCall,
    transform: impl Fn(&mut Thread, &Cipher<DECRYPT>, &mut [u8], usize) -> Outcome<()>,
) -> Outcome {
    let (length, size) = (call.count(3), state(call, &PREVIOUS_BLOCK)?.len());
    let cipher = Cipher::of_mode(call, size)?;
    let mut buffer = [0; AES_BLOCK + PART];
    buffer[..size].copy_from_slice(state(call, &PREVIOUS_BLOCK)?);
    call.each_part(PART, length, |call, part| {
        let buffer = &mut buffer[..size + part.len()];
        buffer[size..].copy_from_slice(call.run::<Bytes>(1, part)?);
        transform(call.t, &cipher, buffer, size)?;
        call.run::<Bytes>(4, part)?.copy_from_slice(&buffer[size..]);
        Ok(())
    })?;
    state(call, &PREVIOUS_BLOCK)?.copy_from_slice(&buffer[..size]);
    int(length as i32)
}

pub(super) fn encrypt_chained(call: &mut BuiltinCall) -> Outcome {
    chain::<false>(call, |t, cipher, buffer, size| {
        for start in (size..buffer.len()).step_by(size) {
            let (previous, block) = buffer[start - size..start + size].split_at_mut(size);
            xor(block, previous);
            cipher.apply(t, block)?;
        }
        buffer.copy_within(buffer.len() - size.., 0);
        Ok(())
    })
}

pub(super) fn decrypt_chained(call: &mut BuiltinCall) -> Outcome {
    chain::<true>(call, |t, cipher, buffer, size| {
        let mut ciphertext = [0; AES_BLOCK + PART];
        let ciphertext = &mut ciphertext[..buffer.len()];
        ciphertext.copy_from_slice(buffer);
        let (previous, blocks) = buffer.split_at_mut(size);
        cipher.apply(t, blocks)?;
        xor(blocks, ciphertext);
        previous.copy_from_slice(&ciphertext[blocks.len()..]);
        Ok(())
    })
}
