//! Damaged class files cause no panic, and the data flow is right for those that still verify.

use crate::Random;
use crate::builder::sample;
use crate::exercise::exercise;

#[test]
fn mutants_are_refused_or_analyzed() {
    let original = sample().bytes();
    assert!(exercise(&original));
    let mut random = Random(1);
    let survives = |_: &usize| {
        let mut bytes = original.clone();
        for _ in 0..=random.below(3) {
            let position = random.below(bytes.len());
            let nearby = bytes[position].wrapping_add(random.below(5) as u8).wrapping_sub(2);
            bytes[position] = [nearby, random.below(256) as u8][random.below(2)];
        }
        exercise(&bytes)
    };
    let survivors = (0..5000).filter(survives).count();
    assert!((500..4500).contains(&survivors), "{survivors} survivors: one of the outcomes is hardly tested");
}
