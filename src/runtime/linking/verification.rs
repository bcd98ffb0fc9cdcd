use crate::{Class, JavaResult, Thread};
pub fn verify(_t: &mut Thread, _class: &'static Class) -> JavaResult<()> {
    Ok(())
}
