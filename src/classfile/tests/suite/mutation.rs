//! Damaged class files cause no panic, and the data flow is right for those that still verify.

use fastrand::Rng;

use crate::builder::sample;
use crate::exercise::exercise;

#[test]
fn mutants_are_refused_or_analyzed() {
    let original = sample().bytes();
    assert!(exercise(&original));
    let mut random = Rng::with_seed(1);
    let survives = |_: &usize| {
        let mut bytes = original.clone();
        for _ in 0..=random.usize(..3) {
            let position = random.usize(..bytes.len());
            let nearby = bytes[position].wrapping_add(random.u8(..5)).wrapping_sub(2);
            bytes[position] = if random.bool() { nearby } else { random.u8(..) };
        }
        exercise(&bytes)
    };
    let survivors = (0..5000).filter(survives).count();
    assert!((500..4500).contains(&survivors), "{survivors} survivors: one of the outcomes is hardly tested");
}
