//! The sequences that order memory. An emulator runs them correctly without their fences, so they are read instead.

use std::arch::is_aarch64_feature_detected;

use rjvm_collector::Mutator;

use super::*;

fn by_processor<'t>(with_lse: &'t str, without: &'t str) -> &'t str {
    if is_aarch64_feature_detected!("lse") { with_lse } else { without }
}

#[test]
fn fences() {
    let fences = [Fence::Acquire, Fence::Release, Fence::StoreStore, Fence::Full];
    expect(|masm| fences.into_iter().for_each(|fence| masm.fence(fence)), "dmb ishld; dmb ish; dmb ishst; dmb ish");
}

#[test]
fn each_atomic_operation_is_a_full_fence() {
    expect_sized(
        |masm, width| looping(masm, |masm, failed| masm.compare_exchange(width, B.at(8), A, C, Some(failed))),
        by_processor(
            "add x16, x20, 0x8; mov x17, x1; casal R17, R27, [x16]; cmp R17, R1; mov x1, x17; b.ne 0x0",
            "add x16, x20, 0x8; ldxr R17, [x16]; cmp R17, R1; b.ne 0x18; stlxr w18, R27, [x16]; cbnz w18, 0x4; \
             dmb ish; mov x1, x17; b.ne 0x0",
        ),
    );
    expect_sized(
        |masm, width| masm.fetch_add(width, B.at(0), A),
        by_processor(
            "ldaddal R1, R1, [x20]",
            "ldxr R17, [x20]; add R17, R17, R1; stlxr w18, R17, [x20]; cbnz w18, 0x0; dmb ish; sub R1, R17, R1",
        ),
    );
    expect_sized(
        |masm, width| masm.swap(width, B.at(0), A),
        by_processor(
            "swpal R1, R1, [x20]",
            "ldxr R17, [x20]; stlxr w18, R1, [x20]; cbnz w18, 0x0; dmb ish; mov x1, x17",
        ),
    );
    expect(
        |masm| looping(masm, |masm, was_set| masm.test_and_set(B.at(0), 1, was_set)),
        by_processor(
            "mov w17, 0x2; ldsetal w17, w17, [x20]; tst w17, 0x2; b.ne 0x0",
            "ldxr w17, [x20]; tst w17, 0x2; b.ne 0x0; orr w17, w17, 0x2; stlxr w18, w17, [x20]; cbnz w18, 0x0; dmb ish",
        ),
    );
}

#[test]
fn a_header_is_stored_before_its_object_is_published() {
    let (top, end) = (Mutator::TLAB_TOP_OFFSET, Mutator::TLAB_END_OFFSET);
    expect(
        |masm| looping(masm, |masm, slow| masm.allocate_array(A, (B.into(), 0.into()), 3.into(), C, slow)),
        &format!(
            "ldr x1, [x28, {top}]; add x27, x1, 0x18; ldr x17, [x28, {end}]; cmp x27, x17; b.hi 0x0; \
             str x27, [x28, {top}]; str w20, [x1]; add x16, x27, 0x8, lsl 12; prfum pstl1keep, [x16]; \
             mov w17, 0x3; str w17, [x1, 8]; dmb ishst"
        ),
    );
}

/// Either way, the reference is the very word that was loaded or healed, so loads through it depend on that load.
#[test]
fn the_load_barrier_keeps_the_address_dependency() {
    expect(
        |masm| masm.load_reference(A, B.at(8)),
        &format!(
            "ldr x1, [x20, 8]; ldr x17, [x28, {}]; tst x1, x17; b.ne 0x10; \
             add x15, x20, 0x8; bl 0x0; mov x1, x15; b 0x10; mov w16, 0x0; br x16",
            Mutator::BAD_MASK_OFFSET
        ),
    );
}
