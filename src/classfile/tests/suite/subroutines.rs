//! Inlining of subroutines: a method does the same before and after, on the same source lines.

use fastrand::Rng;
use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::flow::{InlineError, has_subroutines, inline_subroutines};
use rjvm_classfile::{Code, Instruction};

use crate::builder::{Body, Builder, STATIC, body};
use crate::exercise::check_flow;

/// Runs the few instructions that these tests use. Gives the operand and line of each `iinc` that ran.
/// Each `iload` is a coin toss.
fn trace(code: &Code, seed: u64) -> Vec<(i16, Option<u16>)> {
    let (mut random, mut events, mut bci) = (Rng::with_seed(seed), vec![], 0);
    let (mut stack, mut locals) = (vec![], vec![0; code.max_locals.into()]);
    loop {
        let (instruction, mut next) = code.instruction_at(bci);
        match instruction {
            Instruction::Nop => {}
            Instruction::Increment(_, mark) => events.push((mark, code.line_at(bci))),
            Instruction::NullConst => stack.push(0),
            Instruction::Load(..) => stack.push(random.u32(..2)),
            Instruction::Store(_, slot) => locals[usize::from(slot)] = stack.pop().unwrap(),
            Instruction::Stack(operation) => {
                let operands = stack.split_off(stack.len() - operation.shuffle().0);
                stack.extend(operation.shuffle().1.iter().map(|&position| operands[position]));
            }
            Instruction::If(Condition::Eq, target) => next = if stack.pop() == Some(0) { target } else { next },
            Instruction::Switch(switch) => {
                let key = stack.pop().unwrap() as i32;
                next = switch.cases().find(|case| case.0 == key).map_or(switch.default, |case| case.1);
            }
            Instruction::Goto(target) => next = target,
            Instruction::Jsr(target) => stack.push(std::mem::replace(&mut next, target)),
            Instruction::Ret(slot) => next = locals[usize::from(slot)],
            Instruction::Throw => match code.handlers().find(|handler| handler.covers(bci)) {
                Some(handler) => (stack, next) = (vec![0], handler.target),
                None => return events,
            },
            Instruction::Return(_) => return events,
            other => panic!("{other:?}"),
        }
        bci = next;
    }
}

/// Gives the length of the rewritten code.
fn check(body: Body) -> Result<usize, InlineError> {
    let file = Builder::new().version(49).method(STATIC, "m:(I)V", Body { max_locals: 500, ..body }).build();
    let method = &file.methods()[0];
    let original = method.code(&file).unwrap();
    let inlined = inline_subroutines(&file, &original)?;
    assert!(!has_subroutines(&file, &inlined));
    check_flow(&file, method, &inlined);
    for seed in 0..8 {
        assert_eq!(trace(&original, seed), trace(&inlined, seed), "{}", body.code);
    }
    Ok(inlined.bytecode().len())
}

/// Writes random nests of `try`, `finally`, loops and `break`, as compilers before Java 6 translated them.
struct Generator {
    random: Rng,
    code: String,
    handlers: Vec<String>,
    lines: Vec<String>,
    count: usize,
}

/// A statement that a `break` can leave.
#[derive(Clone, Copy)]
enum Scope {
    Loop(usize),
    Finally(usize),
}

impl Generator {
    fn statements(&mut self, depth: usize, scopes: &[Scope]) {
        for _ in 0..=self.random.usize(..2) {
            self.count += 1;
            let id = self.count;
            self.code += &format!("line{id}: iinc 0 {} ", id % 128);
            self.lines.push(format!("@line{id} #{id}"));
            match self.random.usize(..if depth < 4 { 7 } else { 3 }) {
                0 => self.code += &format!("iload_0 ifeq >end{id} aconst_null athrow "),
                1 => self.leave(id, scopes),
                2 => self.code += &format!("iload_0 lookupswitch align >>end{id} ##1 ##1 >>line{id} "),
                3 => {
                    self.statements(depth + 1, &[scopes, &[Scope::Loop(id)]].concat());
                    self.code += &format!("iload_0 tableswitch align >>end{id} ##0 ##0 >>line{id} ");
                }
                4 => self.guard(id, depth, scopes, "", "pop", scopes),
                _ => {
                    let call = format!("jsr >sub{id}");
                    let rethrow = format!("pop {call} aconst_null athrow sub{id}: wide astore #{id}");
                    self.guard(id, depth, &[scopes, &[Scope::Finally(id)]].concat(), &call, &rethrow, scopes);
                    self.code += &format!("wide ret #{id} ");
                }
            }
            self.code += &format!("end{id}: nop ");
        }
    }

    fn guard(&mut self, id: usize, depth: usize, inside: &[Scope], on_exit: &str, on_catch: &str, outside: &[Scope]) {
        self.statements(depth + 1, inside);
        self.code += &format!("exit{id}: {on_exit} goto >end{id} catch{id}: {on_catch} ");
        self.handlers.push(format!("@line{id} @exit{id} @catch{id} #0"));
        self.statements(depth + 1, outside);
    }

    /// May break out of the innermost loop, or return, through the `finally` blocks on the way.
    fn leave(&mut self, id: usize, scopes: &[Scope]) {
        self.code += &format!("iload_0 ifeq >end{id} ");
        for scope in scopes.iter().rev() {
            match scope {
                Scope::Finally(owner) => self.code += &format!("jsr >sub{owner} "),
                Scope::Loop(owner) => return self.code += &format!("goto >end{owner} "),
            }
        }
        self.code += "return ";
    }
}

#[test]
fn random_nests_of_finally_keep_their_meaning() {
    for seed in 0..80 {
        let mut generator =
            Generator { random: Rng::with_seed(seed), code: String::new(), handlers: vec![], lines: vec![], count: 0 };
        generator.statements(0, &[]);
        let table = |rows: &[String]| format!("#{} {}", rows.len(), rows.join(" "));
        let (code, handlers, lines) = (generator.code + "return", table(&generator.handlers), table(&generator.lines));
        check(Body { handlers: &handlers, attributes: &[("LineNumberTable", &lines)], ..body(&code) }).unwrap();
    }
}

#[test]
fn addresses_may_be_shuffled_dropped_or_skipped() {
    for code in [
        "jsr >s jsr >s return s: aconst_null swap dup astore_1 astore_2 pop iinc 0 1 ret 1",
        "again: jsr >s return s: pop iinc 0 1 iload_0 ifeq >again return",
        "jsr >outer iinc 0 1 return outer: astore_1 jsr >inner iinc 0 2 ret 1 \
         inner: astore_2 iload_0 ifeq >a ret 1 a: ret 2",
    ] {
        check(body(code)).unwrap();
    }
}

#[test]
fn code_after_an_abrupt_exit_is_not_copied_again() {
    let step = |n| format!("jsr >s{n} goto >e{n} s{n}: astore {n} iload_0 ifeq >e{n} ret {n} e{n}: ");
    let code = (1..40).map(step).collect::<String>() + "return";
    assert!(check(body(&code)).unwrap() < 1000);
}

#[test]
fn long_results_get_far_jumps_up_to_the_limit() {
    let calls = |count| {
        format!(
            "iload_0 ifeq >end {} end: return s: astore_1 iload_0 ifeq >end {} ret 1",
            "jsr >s ".repeat(count),
            "iinc 0 1 ".repeat(300)
        )
    };
    assert!(check(body(&calls(50))).unwrap() > 40_000);
    assert_eq!(check(body(&calls(80))), Err(InlineError::TooLarge));
}

#[test]
fn a_return_without_a_call_is_refused() {
    assert_eq!(check(body("nop ret 0")), Err(InlineError::StrayReturn(1)));
}
