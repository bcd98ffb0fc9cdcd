//! `StringConcatFactory`: a method in `java.lang` that sizes the result, and then fills it from its end.
//!
//! `StringConcatHelper` does each step. Its running state is one `long`: a length or position, with the coder above it.

use rjvm_classfile::bytecode::InvokeKind::Static;
use rjvm_classfile::writer::{ClassWriter, CodeWriter, MethodHead};
use rjvm_classfile::{BasicType, Opcode, mutf8};

use super::{Site, call_of, entry, printed_as, with_locals};
use crate::invoke::LinkedCall;
use crate::{Hidden, JavaResult, Thread, well_known};

const HELPER: &[u8] = b"java/lang/StringConcatHelper";
const STRING: &[u8] = b"Ljava/lang/String;";
// The marks in a recipe.
pub(super) const ARGUMENT: u8 = 1;
pub(super) const CONSTANT: u8 = 2;
/// A concatenation of more values would swell each method that it was inlined in.
const MOST_INLINED: usize = 15;

/// An argument's type, and its local.
type Argument = (BasicType, usize);

pub(super) fn link(t: &mut Thread, site: &Site) -> JavaResult<Option<LinkedCall>> {
    let (string, types) = (site.signature.result, &site.signature.parameters);
    let Some(texts) = texts(site).filter(|texts| well_known::STRING.is(string) && texts.len() == types.len() + 1)
    else {
        return Ok(None);
    };
    let arguments = Vec::from_iter(with_locals(types, 0).iter().map(|&(class, local)| (class.basic_type(), local)));
    let parameters = Vec::from_iter(arguments.iter().map(|&(of_type, _)| printed_as(of_type))).concat();
    let descriptor = [b"(", &parameters[..], b")", STRING].concat();
    let head = MethodHead { temporaries: 1, force_inline: types.len() <= MOST_INLINED, ..entry(&descriptor, 6) };
    let mut class = ClassWriter::new(b"java/lang/String$$StringConcat", &[]);
    class.method(head, |code| {
        write(code, &texts, &arguments);
        code.plain(Opcode::Areturn);
    });
    let hidden = Hidden { strong: site.caller().is_permanent(), ..Hidden::default() };
    Ok(site.define(t, class, string, hidden)?.map(call_of))
}

/// The text before each argument, and that after the last.
fn texts(site: &Site) -> Option<Vec<Vec<u8>>> {
    let mut strings = site.arguments.iter().map(|&index| site.file.string(index));
    let mut texts = Vec::new();
    for piece in strings.next()??.split(|&byte| byte == ARGUMENT) {
        let mut literals = piece.split(|&byte| byte == CONSTANT);
        let mut text = literals.next()?.to_vec();
        for literal in literals {
            text.extend([strings.next()??, literal].concat());
            u16::try_from(text.len()).ok()?;
        }
        texts.push(text);
    }
    strings.next().is_none().then_some(texts)
}

fn write(code: &mut CodeWriter<'_>, texts: &[Vec<u8>], arguments: &[Argument]) {
    let parts = arguments.len() + texts.iter().filter(|text| !text.is_empty()).count();
    match arguments {
        &[(of_type, _)] if parts == 1 && !of_type.is_reference() => {
            let descriptor = [b"(", printed_as(of_type), b")", STRING].concat();
            code.load(of_type, 0).call(Static, b"java/lang/String", b"valueOf", &descriptor);
        }
        _ if matches!(parts, 1 | 2) && arguments.iter().all(|(of_type, _)| of_type.is_reference()) => {
            for (position, text) in texts.iter().enumerate() {
                if !text.is_empty() {
                    code.string(text);
                }
                arguments.get(position).inspect(|&&(of_type, local)| _ = code.load(of_type, local));
            }
            let name = if parts == 1 { "newStringOf" } else { "simpleConcat" };
            let descriptor = [b"(", &printed_as(BasicType::Reference).repeat(parts)[..], b")", STRING].concat();
            code.call(Static, HELPER, name.as_bytes(), &descriptor);
        }
        _ => write_in_place(code, texts, arguments),
    }
}

fn write_in_place(code: &mut CodeWriter<'_>, texts: &[Vec<u8>], arguments: &[Argument]) {
    let buffer = arguments.last().map_or(0, |&(of_type, local)| local + of_type.slots());
    let values = Vec::from_iter(arguments.iter().map(|&argument| make_printable(code, argument)));
    let (suffix, prefixes) = texts.split_last().expect("a recipe has an end");
    let length: usize = prefixes.iter().map(|text| mutf8::units(text).count()).sum();
    let coder = texts.iter().any(|text| mutf8::to_latin1(text).is_none());
    code.string(suffix).long(i64::from(coder) << 32 | length as i64);
    for &((of_type, local), parameter) in &values {
        code.load(of_type, local).call(Static, HELPER, b"mix", &[b"(J", parameter, b")J"].concat());
    }
    code.plain(Opcode::Dup2X1).call(Static, HELPER, b"newArrayWithSuffix", b"(Ljava/lang/String;J)[B");
    code.store(BasicType::Reference, buffer);
    for (&((of_type, local), parameter), prefix) in values.iter().zip(prefixes).rev() {
        code.load(BasicType::Reference, buffer).load(of_type, local).string(prefix);
        code.call(Static, HELPER, b"prepend", &[b"(J[B", parameter, STRING, b")J"].concat());
    }
    code.load(BasicType::Reference, buffer).plain(Opcode::DupX2).plain(Opcode::Pop);
    code.call(Static, HELPER, b"newString", b"([BJ)Ljava/lang/String;");
}

/// Replaces an argument by its string, unless the helper prints it in place. Gives the descriptor of what is left.
fn make_printable(code: &mut CodeWriter<'_>, (of_type, local): Argument) -> (Argument, &'static [u8]) {
    if !matches!(of_type, BasicType::Float | BasicType::Double | BasicType::Reference) {
        return ((of_type, local), printed_as(of_type));
    }
    code.load(of_type, local).call(Static, HELPER, b"stringOf", &[b"(", printed_as(of_type), b")", STRING].concat());
    code.store(BasicType::Reference, local);
    ((BasicType::Reference, local), STRING)
}
