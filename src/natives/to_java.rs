//! Making the objects that reflection returns. No constructor runs: the VM writes their fields.

use rjvm_runtime::well_known::STRING;
use rjvm_runtime::{Class, Handle, JavaResult, KnownClass, KnownField, KnownMethod, Ref, Thread, Value};

/// Declares a [`KnownClass`] and some of its fields, as a module of statics.
macro_rules! known_class {
    ($module:ident = $class:literal { $($field:ident: $type:ty = $name:literal),* $(,)? }) => {
        mod $module {
            use rjvm_runtime::*;

            pub static CLASS: KnownClass = KnownClass::new($class);
            $(pub static $field: KnownField<$type> = KnownField::new($class, $name);)*
        }
    };
}
pub(crate) use known_class;

/// An instance of `class` with the given reference fields.
pub fn object(t: &mut Thread, class: &KnownClass, fields: &[(&KnownField<Ref>, Option<Handle>)]) -> JavaResult<Handle> {
    let class = class.initialized(t)?;
    let object = t.new_object(class)?;
    for (field, value) in fields {
        object.get(t).set_ref(field, value.map(|value| value.get(t)));
    }
    Ok(object)
}

/// An array of `element`, with one object for each item.
pub fn array<X>(
    t: &mut Thread,
    element: &KnownClass,
    items: &[X],
    mut make: impl FnMut(&mut Thread, &X) -> JavaResult<Handle>,
) -> JavaResult<Handle> {
    let element = element.load(t)?;
    t.new_array_from(element, items, |t, item| make(t, item).map(Some))
}

/// A `String[]` of texts in modified UTF-8.
pub fn strings(t: &mut Thread, texts: &[impl AsRef<[u8]>]) -> JavaResult<Handle> {
    array(t, &STRING, texts, |t, text| t.new_string_modified_utf8(text.as_ref()))
}

/// A string, or null for no text.
pub fn string(t: &mut Thread, text: Option<&[u8]>) -> JavaResult<Option<Handle>> {
    text.map(|text| t.new_string_modified_utf8(text)).transpose()
}

/// A `byte[]`, or null for no bytes.
pub fn bytes(t: &mut Thread, bytes: Option<&[u8]>) -> JavaResult<Option<Handle>> {
    let signed = |bytes: &[u8]| bytes.iter().map(|byte| byte.cast_signed()).collect::<Vec<_>>();
    bytes.map(|bytes| t.new_array_of(&signed(bytes))).transpose()
}

pub fn mirror(t: &Thread, class: &Class) -> Option<Handle> {
    Some(class.mirror(t).handle())
}

/// A name with each `from` replaced, to go between dots and slashes.
pub fn respell(name: &[u8], from: u8, to: u8) -> Vec<u8> {
    name.iter().map(|&byte| if byte == from { to } else { byte }).collect()
}

/// A `ByteBuffer` over memory that outlasts it.
pub fn direct_buffer(t: &mut Thread, address: i64, length: usize) -> JavaResult<Value> {
    static DIRECT_BUFFER: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");
    DIRECT_BUFFER.construct(t, &[address.into(), (length as i64).into()]).map(Into::into)
}
