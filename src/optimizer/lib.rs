//! The optimizing compiler.
//!
//! [`compile`] turns a method's bytecode and profiles into machine code, and into the tables that let the
//! runtime walk its frames and trade them for the interpreter's. It sees the VM only through [`vm::Vm`].
//!
//! Invariant: the code behaves as the interpreter would. Wherever a guess could make it differ, a guard or
//! an assumption sends it back there.
//! Deliberately absent: threads, code memory and the choice of what to compile, which are the runtime's.

mod allocate;
mod build;
pub mod code;
mod emit;
mod ir;
mod passes;
mod simplify;
pub mod vm;

use rjvm_classfile::{Bci, Kind};

use crate::code::Compiled;
use crate::emit::Program;
pub use crate::emit::{Linkage, PATCHED_OPCODE, saved_register, trap_stub};
use crate::ir::{Graph, Memory, Op, Shape};
use crate::vm::{MethodRef, Vm};

/// How many callees may turn out not to be inlinable before a method is given up.
const MOST_ATTEMPTS: usize = 8;
/// How many loops of a method may be copied. Each has the whole graph simplified twice more.
const MOST_UNSWITCHED: usize = 3;

/// Where the code is entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    Call,
    /// At a loop's header, in place of a running frame whose operand stack is empty. The frame's locals, then
    /// the objects that it has locked, are in the thread's overflow arguments, after the first eight.
    Loop {
        bci: Bci,
        kinds: Vec<Option<Kind>>,
        locks: usize,
    },
}

pub struct Request {
    pub method: MethodRef,
    pub start: Start,
    /// Whether the code may rest on profiles.
    pub speculates: bool,
    /// A seed that picks instructions at which to deoptimize now and then.
    pub stress: Option<u32>,
    /// Whether to check the graph after each pass, and the registers.
    pub verifies: bool,
    /// Whether to print the graph after each pass.
    pub prints: bool,
}

/// Why there is no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unsuitable(&'static str),
    /// Something that the method needs is not ready, but may be later.
    Premature,
    /// The same of an inlined method.
    Callee(MethodRef),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if let Refusal::Unsuitable(why) = self { why } else { "something that it needs is not ready" })
    }
}

impl Refusal {
    fn within(self, method: MethodRef) -> Refusal {
        if matches!(self, Refusal::Callee(_)) { self } else { Refusal::Callee(method) }
    }
}

/// # Panics
/// If a check that the request asks for finds a fault in the compiler.
pub fn compile(vm: &dyn Vm, request: &Request, linkage: &Linkage) -> Result<Compiled, Refusal> {
    let inspect = |name: &str, graph: &Graph| {
        if request.prints {
            eprintln!("after {name}:\n{graph}");
        }
        if let Some(Err(fault)) = request.verifies.then(|| ir::verify(graph)) {
            panic!("after {name}, {fault}:\n{graph}");
        }
    };
    let run = |name: &str, graph: &mut Graph, pass: &dyn Fn(&mut Graph) -> bool| {
        let has_changed = pass(graph);
        if has_changed {
            passes::tidy(graph);
            inspect(name, graph);
        }
        has_changed
    };
    let simplify = |graph: &mut Graph| run("simplification", graph, &|graph| passes::simplify(graph, vm));

    let graph = &mut parse(vm, request)?;
    run("parsing", graph, &|_| true);
    if graph.has(|op| op == Op::Phi) {
        run("branch threading", graph, &passes::thread_branches);
        run("selection", graph, &passes::form_selects);
        run("guard splitting", graph, &passes::split_guards);
    }
    simplify(graph);
    if graph.has(Op::is_new) && run("scalar replacement", graph, &passes::replace_scalars) {
        simplify(graph);
    }
    if graph.has(|op| op == Op::Poll) {
        for unswitched in 0..=MOST_UNSWITCHED {
            if run("hoisting", graph, &|graph| passes::hoist_from_loops(graph, vm, request.speculates)) {
                run("selection", graph, &passes::form_selects);
                simplify(graph);
            }
            if unswitched == MOST_UNSWITCHED || !run("unswitching", graph, &passes::unswitch) {
                break;
            }
            simplify(graph);
        }
        if run("vectorization", graph, &passes::vectorize) | run("unrolling", graph, &passes::unroll) {
            simplify(graph);
        }
    }
    let shape = Shape::of(graph);
    let frequencies = shape.frequencies(graph);
    let constants = passes::lower(graph, &shape, &frequencies, vm).ok_or(Refusal::Premature)?;
    inspect("lowering", graph);

    let allocation = allocate::allocate(graph, &shape, &frequencies, &emit::MACHINE);
    if let Some(Err(fault)) = request.verifies.then(|| allocate::check(graph, &shape, &emit::MACHINE, &allocation)) {
        panic!("after register allocation, {fault}:\n{graph}");
    }
    let program =
        Program { graph, shape: &shape, frequencies: &frequencies, allocation: &allocation, constants: &constants };
    let mut compiled = emit::emit(program, request, linkage)?;
    compiled.tables.trusts_sessions = graph.has(|op| matches!(op, Op::Load(at) if at.memory == Memory::Sessions));
    Ok(compiled)
}

fn parse(vm: &dyn Vm, request: &Request) -> Result<Graph, Refusal> {
    let mut excluded = Vec::new();
    while excluded.len() < MOST_ATTEMPTS {
        match build::build(vm, request, &excluded) {
            Err(Refusal::Callee(method)) => excluded.push(method),
            outcome => return outcome,
        }
    }
    Err(Refusal::Unsuitable("too many of its callees cannot be inlined"))
}
