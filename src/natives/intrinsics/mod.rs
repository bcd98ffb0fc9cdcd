//! Library methods that Rust does faster than their bytecode.
//!
//! Each replaces a method inside the JDK, behind the argument checks of a public one, and gives the same result. It is
//! a builtin, so every tier calls it. The short ones are also leaves, which optimized code calls without a frame.
//! Each is written once, against [`Call`](call::Call).
//! Invariant: between two polls lies a bounded amount of work, and a view of an array never outlives a poll.

mod arrays;
mod base64;
mod big_integer;
mod block_modes;
mod call;
mod checksums;
mod digests;
mod finite_fields;
mod short;
mod stream_cipher;
mod text;

use call::{Bytes, Call, Chars, Ints, Longs, Outcome, Utf16, builtin};
use checksums::{Adler32, Crc32, Crc32C};
use digests::{Md5, Sha1, Sha256, Sha512};
use rjvm_compiler::abi::{LeafEffect, LibraryLeaf};

use crate::builtin::{BuiltinTable, ClassBuiltins, MethodBuiltin};
use crate::builtins;
use crate::lang::system;

/// Like [`builtins!`], for methods of at most six slots that may be run again from the start.
macro_rules! leaves {
    ($($class:literal { $($name:literal $descriptor:literal $effect:ident => $function:expr),* $(,)? })*) => {
        &[$(ClassBuiltins {
            class: $class,
            methods: &[$({
                unsafe extern "C" fn leaf(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
                    // SAFETY: compiled code passes the method's arguments.
                    $function(&mut unsafe { call::LeafCall::new([a, b, c, d, e, f]) }).unwrap_or(LibraryLeaf::DECLINED)
                }
                let leaf = Some(LibraryLeaf { function: leaf, effect: LeafEffect::$effect });
                MethodBuiltin { name: $name, descriptor: $descriptor, function: builtin!($function), leaf }
            }),*],
        }),*]
    };
}

pub(crate) const LEAVES: BuiltinTable = leaves! {
    "java/lang/StringLatin1" {
        "equals" "([B[B)Z" ReadsArrays => text::equals,
        "compareTo" "([B[B)I" ReadsArrays => text::compare::<Bytes>,
        "compareToUTF16" "([B[B)I" ReadsArrays => text::compare_mixed,
        "indexOfChar" "([BIII)I" ReadsArrays => text::index_of_byte,
        "indexOf" "([BI[BII)I" ReadsArrays => text::index_of_bytes,
        "inflate" "([BI[CII)V" WritesArrays => text::inflate::<Chars>,
        "inflate" "([BI[BII)V" WritesArrays => text::inflate::<Utf16>,
    }
    "java/lang/StringUTF16" {
        "compareTo" "([B[B)I" ReadsArrays => text::compare::<Utf16>,
        "indexOfChar" "([BIII)I" ReadsArrays => text::index_of_char,
        "indexOfUnsafe" "([BI[BII)I" ReadsArrays => text::index_of::<Utf16, Utf16>,
        "indexOfLatin1Unsafe" "([BI[BII)I" ReadsArrays => text::index_of::<Utf16, Bytes>,
        "compress" "([CI[BII)I" WritesArrays => text::narrow::<Chars, 0xff>,
        "compress" "([BI[BII)I" WritesArrays => text::narrow::<Utf16, 0xff>,
        "getChars" "([BII[CI)V" WritesArrays => text::get_chars,
    }
    "java/lang/StringCoding" {
        "countPositives" "([BII)I" ReadsArrays => text::count_positives,
        "implEncodeISOArray" "([BI[BII)I" WritesArrays => text::narrow::<Utf16, 0xff>,
        "implEncodeAsciiArray" "([CI[BII)I" WritesArrays => text::narrow::<Chars, 0x7f>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" "([CI[BII)I" WritesArrays => text::narrow::<Chars, 0xff>,
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" ReadsArrays => arrays::hash_code,
        "mismatch" "([B[BI)I" ReadsArrays => arrays::mismatch::<Bytes>,
        "mismatch" "([C[CI)I" ReadsArrays => arrays::mismatch::<Chars>,
        "mismatch" "([I[II)I" ReadsArrays => arrays::mismatch::<Ints>,
        "mismatch" "([J[JI)I" ReadsArrays => arrays::mismatch::<Longs>,
        "mismatch" "([BI[BII)I" ReadsArrays => arrays::mismatch_in_ranges::<Bytes>,
        "mismatch" "([CI[CII)I" ReadsArrays => arrays::mismatch_in_ranges::<Chars>,
        "mismatch" "([II[III)I" ReadsArrays => arrays::mismatch_in_ranges::<Ints>,
        "mismatch" "([JI[JII)I" ReadsArrays => arrays::mismatch_in_ranges::<Longs>,
    }
    // A clock counts as a writer, so that no reading is dropped, merged or moved.
    "java/lang/System" {
        "currentTimeMillis" "()J" WritesArrays => clock(system::JVM_CurrentTimeMillis),
        "nanoTime" "()J" WritesArrays => clock(system::JVM_NanoTime),
    }
    // The C library's results are within the one ulp that `Math` allows. Its `log10`, `tanh` and `cbrt` are not.
    "java/lang/Math" {
        "sin" "(D)D" Pure => unary(f64::sin),
        "cos" "(D)D" Pure => unary(f64::cos),
        "tan" "(D)D" Pure => unary(f64::tan),
        "exp" "(D)D" Pure => unary(f64::exp),
        "log" "(D)D" Pure => unary(f64::ln),
        "pow" "(DD)D" Pure => power,
    }
    "sun/security/util/math/intpoly/MontgomeryIntegerPolynomialP256" {
        "mult" "([J[J[J)V" WritesArrays => finite_fields::p256_multiply,
    }
};

pub(crate) const BUILTINS: BuiltinTable = builtins! {
    "java/util/zip/CRC32" {
        "update" "(II)I" => builtin!(checksums::of_byte::<Crc32>),
        "updateBytes0" => builtin!(checksums::of_array::<Crc32>),
        "updateByteBuffer0" => builtin!(checksums::of_memory::<Crc32>),
    }
    "java/util/zip/CRC32C" {
        "updateBytes" => builtin!(checksums::of_array::<Crc32C>),
        "updateDirectByteBuffer" => builtin!(checksums::of_memory::<Crc32C>),
    }
    "java/util/zip/Adler32" {
        "update" "(II)I" => builtin!(checksums::of_byte::<Adler32>),
        "updateBytes" => builtin!(checksums::of_array::<Adler32>),
        "updateByteBuffer" => builtin!(checksums::of_memory::<Adler32>),
    }
    "java/util/Base64$Encoder" { "encodeBlock" => builtin!(base64::encode) }
    "java/util/Base64$Decoder" { "decodeBlock" => builtin!(base64::decode) }
    "java/math/BigInteger" {
        "implMultiplyToLen" => big_integer::multiply,
        "implSquareToLen" => big_integer::square,
        "implMontgomeryMultiply" => big_integer::montgomery_multiply,
        "implMontgomerySquare" => big_integer::montgomery_square,
    }
    "sun/security/provider/DigestBase" { "implCompressMultiBlock0" => digests::compress_blocks }
    "sun/security/provider/MD5" { "implCompress0" => builtin!(digests::compress_block::<Md5>) }
    "sun/security/provider/SHA" { "implCompress0" => builtin!(digests::compress_block::<Sha1>) }
    "sun/security/provider/SHA2" { "implCompress0" => builtin!(digests::compress_block::<Sha256>) }
    "sun/security/provider/SHA5" { "implCompress0" => builtin!(digests::compress_block::<Sha512>) }
    "com/sun/crypto/provider/ChaCha20Cipher" { "implChaCha20Block" => builtin!(stream_cipher::chacha20_blocks) }
    "com/sun/crypto/provider/GHASH" { "processBlocks" => builtin!(finite_fields::ghash) }
    "com/sun/crypto/provider/Poly1305" { "processMultipleBlocks" "([BII[J[J)V" => builtin!(finite_fields::poly1305) }
};

/// Only for a processor that has AES instructions.
pub(crate) const AES_BUILTINS: BuiltinTable = builtins! {
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" => builtin!(block_modes::aes_block::<false>),
        "implDecryptBlock" => builtin!(block_modes::aes_block::<true>),
    }
    "com/sun/crypto/provider/CounterMode" { "implCrypt" => builtin!(block_modes::counter_mode) }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt" => builtin!(block_modes::encrypt_chained),
        "implDecrypt" => builtin!(block_modes::decrypt_chained),
    }
};

fn clock<C: Call>(read: extern "C" fn() -> i64) -> impl Fn(&mut C) -> Outcome {
    move |_| Ok(read() as u64)
}

fn unary<C: Call>(function: impl Fn(f64) -> f64) -> impl Fn(&mut C) -> Outcome {
    move |call| Ok(canonical(function(f64::from_bits(call.raw(0)))))
}

fn power(call: &mut impl Call) -> Outcome {
    let (base, exponent) = (f64::from_bits(call.raw(0)), f64::from_bits(call.raw(2)));
    Ok(canonical(match exponent {
        2.0 => base * base,
        // C makes these 1.
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        _ => base.powf(exponent),
    }))
}

fn canonical(result: f64) -> u64 {
    if result.is_nan() { f64::NAN } else { result }.to_bits()
}
