//! Where fields go.
//!
//! A class's instance fields follow its superclass's, so padding by inheritance works. Static fields follow the
//! instance fields of `java.lang.Class` in the mirror, references first.

use std::cmp::Reverse;
use std::ops::Range;

use rjvm_classfile::BasicType;
use rjvm_collector::Strength;

use crate::objects::HEADER_SIZE;
use crate::{Class, Field};

/// Kept clear on each side of `@Contended` fields: two cache lines, since processors fetch them in pairs.
const CONTENDED_PADDING: u32 = 128;

/// What the collector needs to know of a class's instances and of its mirror.
#[derive(Default)]
pub struct Layout {
    /// The offsets of an instance's strong references.
    pub references: Box<[u32]>,
    /// Set in subclasses of `Reference`, whose referent is not among `references`.
    pub strength: Option<Strength>,
    /// Set in `java.lang.Class`, whose instances differ in size.
    pub is_mirror: bool,
    /// Where a subclass's fields may start.
    end: u32,
    pub static_references: Range<u32>,
    /// Zero if there are no static fields.
    pub statics_end: u32,
}

/// How `@Contended` applies to a class.
#[derive(Default)]
pub struct Contention {
    pub whole_class: bool,
    /// The indices of the fields in each group.
    pub groups: Vec<Vec<usize>>,
}

impl Layout {
    /// Gives each of `fields` its offset. `mirror_size` is `None` until `java.lang.Class` is defined.
    pub fn new(
        boot_name: Option<&[u8]>,
        parent: Option<&Class>,
        fields: &mut [Field],
        contention: &Contention,
        mirror_size: Option<usize>,
    ) -> Layout {
        let inherited = parent.map(Class::layout);
        let padding = if contention.whole_class { CONTENDED_PADDING } else { 0 };
        let start = inherited.map_or(HEADER_SIZE as u32, |layout| layout.end) + padding;
        let is_plain = |at: &usize| !fields[*at].is_static() && !contention.groups.iter().any(|it| it.contains(at));
        let mut end = place((0..fields.len()).filter(is_plain).collect(), fields, start);
        for group in &contention.groups {
            end = place(group.clone(), fields, end + CONTENDED_PADDING);
        }
        end += if contention.groups.is_empty() { padding } else { CONTENDED_PADDING };

        let is_referent = |field: &Field| boot_name == Some(b"java/lang/ref/Reference") && field.name() == b"referent";
        let references = fields.iter().filter(|field| field.kind == BasicType::Reference && !is_referent(field));
        let own = references.clone().filter(|field| !field.is_static()).map(|field| field.offset);
        let all = inherited.into_iter().flat_map(|layout| &layout.references).copied().chain(own).collect();
        let static_count = references.filter(|field| field.is_static()).count() as u32;

        let is_mirror = boot_name == Some(b"java/lang/Class");
        let statics: Vec<_> = (0..fields.len()).filter(|&at| fields[at].is_static()).collect();
        let (mut static_references, mut statics_end) = (0..0, 0);
        if !statics.is_empty() {
            let base = if is_mirror { Some(end.next_multiple_of(8)) } else { mirror_size.map(|size| size as u32) };
            let base = base.expect("the supertypes of java.lang.Class have no static fields");
            static_references = base..base + 8 * static_count;
            statics_end = place(statics, fields, base).next_multiple_of(8);
        }
        let strength = boot_name.and_then(strength_of).or(inherited.and_then(|layout| layout.strength));
        Layout { references: all, strength, is_mirror, end, static_references, statics_end }
    }

    pub fn instance_size(&self) -> u32 {
        self.end.next_multiple_of(8)
    }
}

fn strength_of(name: &[u8]) -> Option<Strength> {
    match name.strip_prefix(b"java/lang/ref/")? {
        b"SoftReference" => Some(Strength::Soft),
        b"WeakReference" => Some(Strength::Weak),
        b"FinalReference" => Some(Strength::Final),
        b"PhantomReference" => Some(Strength::Phantom),
        _ => None,
    }
}

/// Places the chosen fields from `end` on, widest first but for narrow ones that fill the gap, and returns the new end.
fn place(mut chosen: Vec<usize>, fields: &mut [Field], mut end: u32) -> u32 {
    let size = |field: &Field| field.kind.size() as u32;
    chosen.sort_by_key(|&at| (Reverse(size(&fields[at])), fields[at].kind != BasicType::Reference));
    let mut fillers = Vec::new();
    let mut filled = end;
    while !filled.is_multiple_of(8)
        && let Some(fit) = chosen.iter().position(|&at| filled.is_multiple_of(size(&fields[at])))
    {
        filled += size(&fields[chosen[fit]]);
        fillers.push(chosen.remove(fit));
    }
    for at in fillers.into_iter().chain(chosen) {
        fields[at].offset = end.next_multiple_of(size(&fields[at]));
        end = fields[at].offset + size(&fields[at]);
    }
    end
}

#[cfg(test)]
mod tests {
    use rjvm_classfile::{AccessFlags, VmAnnotations};

    use super::*;

    fn fields(descriptors: &'static str, flags: AccessFlags) -> Vec<Field> {
        let field = |descriptor: &'static [u8]| {
            let (kind, annotations) = (BasicType::of(descriptor), VmAnnotations::empty());
            Field { name: b"", descriptor, class: 0, offset: 0, index: 0, flags, annotations, kind }
        };
        descriptors.split(' ').map(str::as_bytes).map(field).collect()
    }

    fn offsets(fields: &[Field]) -> Vec<usize> {
        fields.iter().map(Field::offset).collect()
    }

    #[test]
    fn narrow_fields_fill_the_gap_after_a_superclass() {
        let mut fields = fields("J B I S B", AccessFlags::empty());
        assert_eq!(place((0..5).collect(), &mut fields, 9), 25);
        assert_eq!(offsets(&fields), [16, 9, 12, 10, 24]);
    }

    #[test]
    fn static_references_are_one_run_after_the_mirror() {
        let mut fields = fields("J [I Z LA;", AccessFlags::STATIC);
        let layout = Layout::new(None, None, &mut fields, &Contention::default(), Some(160));
        assert_eq!(offsets(&fields), [176, 160, 184, 168]);
        assert_eq!((layout.static_references, layout.statics_end), (160..176, 192));
        assert!(layout.references.is_empty());
    }

    #[test]
    fn a_contended_group_is_padded_on_both_sides() {
        let mut fields = fields("I J I", AccessFlags::empty());
        let contention = Contention { whole_class: false, groups: vec![vec![1, 2]] };
        let layout = Layout::new(None, None, &mut fields, &contention, None);
        assert_eq!((offsets(&fields), layout.instance_size()), (vec![8, 144, 140], 280));
    }
}
