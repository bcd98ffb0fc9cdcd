//! The inner loop of multiplying big numbers, on the processor's two independent carry flags.

use std::arch::asm;
use std::iter::zip;

/// Adds `factor` times some leading `limbs` to as many of `sum`. Returns how many it did, which may be none, and the
/// carry.
#[inline(always)]
pub(crate) fn multiply_add_leading(sum: &mut [u64], limbs: &[u64], factor: u64) -> (usize, u64) {
    let (mut done, mut carry) = (0, 0);
    if is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2") {
        for (sum, limbs) in zip(sum.as_chunks_mut::<4>().0, limbs.as_chunks::<4>().0) {
            // SAFETY: the processor has the features, and the block touches only these two groups.
            unsafe {
                asm!(
                    "xor {zero:e}, {zero:e}",
                    "mulx {high}, {low}, [{limbs}]; adcx {low}, {carry}; adox {low}, [{sum}]",
                    "mov [{sum}], {low}",
                    "mulx {carry}, {low}, [{limbs} + 8]; adcx {low}, {high}; adox {low}, [{sum} + 8]",
                    "mov [{sum} + 8], {low}",
                    "mulx {high}, {low}, [{limbs} + 16]; adcx {low}, {carry}; adox {low}, [{sum} + 16]",
                    "mov [{sum} + 16], {low}",
                    "mulx {carry}, {low}, [{limbs} + 24]; adcx {low}, {high}; adox {low}, [{sum} + 24]",
                    "mov [{sum} + 24], {low}",
                    "adcx {carry}, {zero}; adox {carry}, {zero}",
                    zero = out(reg) _,
                    high = out(reg) _,
                    low = out(reg) _,
                    carry = inout(reg) carry,
                    limbs = in(reg) limbs,
                    sum = in(reg) sum,
                    in("rdx") factor,
                    options(nostack),
                );
            }
            done += 4;
        }
    }
    (done, carry)
}
