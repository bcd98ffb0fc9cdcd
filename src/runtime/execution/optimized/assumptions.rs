//! What optimized code takes for granted without checking.

use crate::{Class, Method, Obj};

/// How many classes are searched for a method that some override.
const MOST_CLASSES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assumption {
    /// Every instance of `receiver` selects `target` for `resolved`.
    UniqueTarget {
        receiver: &'static Class,
        resolved: &'static Method,
        target: &'static Method,
    },
    Childless(&'static Class),
    /// The call site with this identity hash keeps its target.
    CallSite(i32),
}

/// What must change for an assumption to fail.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The subclasses of the class at an address.
    Class(u32),
    CallSite(i32),
}

impl Subject {
    /// `None` if no code has ever depended on the call site.
    pub fn of_call_site(site: Obj<'_>) -> Option<Subject> {
        site.existing_hash().map(Subject::CallSite)
    }
}

impl Assumption {
    pub fn subject(self) -> Subject {
        match self {
            Assumption::UniqueTarget { receiver: class, .. } | Assumption::Childless(class) => {
                Subject::Class(class.address())
            }
            Assumption::CallSite(hash) => Subject::CallSite(hash),
        }
    }

    /// Whether the classes defined so far agree with it. The thread is running.
    pub fn fits_hierarchy(self) -> bool {
        match self {
            Assumption::UniqueTarget { receiver, resolved, target } => {
                unique_target(receiver, resolved) == Some(target)
            }
            Assumption::Childless(class) => class.subtypes().is_empty(),
            Assumption::CallSite(_) => true,
        }
    }

    pub fn is_broken_by(self, class: &Class) -> bool {
        match self {
            Assumption::UniqueTarget { receiver, resolved, target } => {
                class.is_subtype_of(receiver) && !class.is_abstract() && class.try_select(resolved) != Some(target)
            }
            Assumption::Childless(parent) => class.is_subtype_of(parent),
            Assumption::CallSite(_) => false,
        }
    }
}

/// The method that every instance of a class that is no interface selects. The thread is running, and the method's
/// class may be dead.
pub fn unique_target(receiver: &'static Class, resolved: &'static Method) -> Option<&'static Method> {
    // A default method can be displaced without being overridden.
    let inherited =
        receiver.try_select(resolved).filter(|method| !method.is_overridden() && !method.class().is_interface());
    inherited.or_else(|| {
        let (mut classes, mut only, mut position) = (vec![receiver], None, 0);
        while let Some(&class) = classes.get(position).filter(|_| classes.len() <= MOST_CLASSES) {
            let selected = if class.is_abstract() { None } else { Some(class.try_select(resolved)?) };
            if selected.is_some_and(|selected| *only.get_or_insert(selected) != selected) {
                return None;
            }
            classes.extend(class.subtypes());
            position += 1;
        }
        only.filter(|_| position == classes.len() && !receiver.is_array())
    })
}
