//! Imposing the loader constraints that a use of a member implies. The errors' wording is HotSpot's.

use rjvm_classfile::{descriptor, mutf8};

use crate::{Class, Field, JavaResult, Method, Thread, throw, vm};

/// Makes the loaders of two classes agree on a descriptor. `explain` words a clash over the type that it is given.
fn impose(
    t: &mut Thread,
    descriptor: &[u8],
    [first, second]: [&Class; 2],
    explain: impl FnOnce(String) -> String,
) -> JavaResult<()> {
    let Err(clash) = vm().constraints.impose(descriptor, first.loader(), second.loader()) else { return Ok(()) };
    let (reason, first, second) =
        (explain(descriptor::external_name(clash)), first.describe_lineage(), second.describe_lineage());
    throw!(t, LinkageError, "loader constraint violation{reason} ({first}; {second})")
}

pub(super) fn constrain_field_use(t: &mut Thread, user: &Class, field: &Field) -> JavaResult<()> {
    let holder = field.class();
    impose(t, field.descriptor(), [user, holder], |clash| {
        format!(
            ": when resolving field \"{}\" of type {clash}, the class loader {} of the current class, {user}, and the \
             class loader {} for the field's defining {}, {holder}, have different Class objects for type {clash}",
            mutf8::to_string(field.name()),
            user.loader(),
            holder.loader(),
            holder.kind_name()
        )
    })
}

pub(super) fn constrain_call(t: &mut Thread, user: &Class, method: &Method) -> JavaResult<()> {
    let holder = method.class();
    impose(t, method.descriptor(), [user, holder], |clash| {
        format!(
            ": when resolving {}method '{method}' the class loader {} of the current class, {user}, and the class \
             loader {} for the method's defining class, {holder}, have different Class objects for the type {clash} \
             used in the signature",
            if holder.is_interface() { "interface " } else { "" },
            user.loader(),
            holder.loader()
        )
    })
}

/// For `class`, in which a call of `declared` selects `selected`.
pub(super) fn constrain_selection(
    t: &mut Thread,
    class: &Class,
    selected: &Method,
    declared: &Method,
) -> JavaResult<()> {
    let (below, above) = (selected.class(), declared.class());
    let (lower, upper) = (below.loader(), above.loader());
    let order = if above.is_interface() { [above, below] } else { [below, above] };
    impose(t, selected.descriptor(), order, |clash| {
        let parties = match above.is_interface() {
            true => format!(
                "in interface itable initialization for class {class}: when selecting method '{declared}' the class \
                 loader {upper} for super interface {above}, and the class loader {lower} of the selected method's {}, \
                 {below}",
                below.kind_name()
            ),
            false => format!(
                "for class {class}: when selecting overriding method '{selected}' the class loader {lower} of the \
                 selected method's type {below}, and the class loader {upper} for its super type {above}"
            ),
        };
        format!(" {parties} have different Class objects for the type {clash} used in the signature")
    })
}
