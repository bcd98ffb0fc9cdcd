//! The System V ABI of x86-64.

mod call;
mod callback;
mod va_list;

pub(crate) use call::{ArgumentPlacer, CallWords, Location, PLACEHOLDER_STORAGE};
pub(crate) use callback::{Callback, CallbackWords, THUNK_BYTES, ThunkData, thunk_code};
pub(crate) use va_list::{VaList, variadic};

/// The size of the widest vector that the processor has every integer operation for.
pub(crate) fn vector_bytes() -> usize {
    if is_x86_feature_detected!("avx2") { 32 } else { 16 }
}

/// The processor's vector extensions, by the names that `jdk.incubator.vector` looks for.
pub(crate) fn vector_features() -> impl Iterator<Item = &'static str> {
    let features = [("avx", is_x86_feature_detected!("avx")), ("avx2", is_x86_feature_detected!("avx2"))];
    features.into_iter().filter_map(|(name, present)| present.then_some(name))
}
