//! The compression functions of MD5, SHA-1 and SHA-2.

use rjvm_runtime::{Arguments, JavaResult, KnownField, KnownMethod, Ref, Thread, Value};

use super::call::{BuiltinCall, Bytes, Call, Ints, Longs, Outcome, Stop, VOID, View, int, items_of};

const BASE: &str = "sun/security/provider/DigestBase";
/// Blocks compressed between polls.
const SLICE_BLOCKS: usize = 128;

static BLOCK_SIZE: KnownField<i32> = KnownField::new(BASE, "blockSize");
static COMPRESS: KnownMethod = KnownMethod::new(BASE, "implCompress", "([BI)V");

type Compress = fn(&mut BuiltinCall, usize) -> Outcome<()>;

pub(super) trait Digest {
    const CLASS: &str;

    /// Compresses `count` blocks of the call's `(this, bytes, start)`.
    fn compress(call: &mut BuiltinCall, count: usize) -> Outcome<()>;
}

macro_rules! digests {
    ($($name:ident: $class:literal, $block:literal, $words:ty, $compress:path;)*) => {
        $(pub(super) struct $name;

        impl Digest for $name {
            const CLASS: &str = $class;

            fn compress(call: &mut BuiltinCall, count: usize) -> Outcome<()> {
                static STATE: KnownField<Ref> = KnownField::new($class, "state");
                compress_with::<$words, _, $block>(call, count, &STATE, $compress)
            }
        })*

        const DIGESTS: &[(&str, Compress)] =
            &[$(($name::CLASS, $name::compress)),*];
    };
}

digests! {
    Sha256: "sun/security/provider/SHA2", 64, Ints, sha2::block_api::compress256;
    Sha512: "sun/security/provider/SHA5", 128, Longs, sha2::block_api::compress512;
    Sha1: "sun/security/provider/SHA", 64, Ints, sha1::block_api::compress;
    Md5: "sun/security/provider/MD5", 64, Ints, md5::block_api::compress;
}

fn compress_with<V: View, const WORDS: usize, const BLOCK: usize>(
    call: &mut BuiltinCall,
    count: usize,
    state: &KnownField<Ref>,
    compress: fn(&mut [V::Item; WORDS], &[[u8; BLOCK]]),
) -> Outcome<()> {
    call.each_part(SLICE_BLOCKS * BLOCK, count * BLOCK, |call, part| {
        let state = items_of::<V>(call.this().get_ref(state))?.first_chunk_mut().ok_or(Stop::OutOfBounds)?;
        compress(state, call.run::<Bytes>(1, part)?.as_chunks().0);
        Ok(())
    })
}

pub(super) fn compress_block<D: Digest>(call: &mut BuiltinCall) -> Outcome {
    D::compress(call, 1)?;
    VOID
}

/// `DigestBase.implCompressMultiBlock0(bytes, start, last)`, which returns where the next block starts.
pub(super) fn compress_blocks(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    BuiltinCall { t, args }.finish(|call| {
        let (start, block) = (args.int(2), call.this().get(&BLOCK_SIZE));
        let count = if start <= args.int(3) { (args.int(3) - start) / block + 1 } else { 0 };
        let mut ancestry = call.this().class().ancestry();
        match ancestry.find_map(|class| DIGESTS.iter().find(|(name, _)| name.as_bytes() == class.name())) {
            Some((_, compress)) => compress(call, count as usize)?,
            None => {
                for index in 0..count {
                    COMPRESS
                        .call(call.t, &[args.this().into(), args.handle(1).into(), (start + index * block).into()])?;
                }
            }
        }
        int(start + count * block)
    })
}
