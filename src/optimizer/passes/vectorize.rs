//! Vectorizes loops that do the same to each element of some arrays.
//!
//! The loop stays as it is, but each iteration begins by doing a strip of the following ones in a kernel. So
//! the loop's own poll bounds the time between safepoints, and its own body does the elements left over.
//! Every access is at a fixed distance from the counter. Where two distances differ and one access is a store, the
//! strip is empty unless the arrays differ too.

use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use super::counted::{Counted, Straight};
use crate::emit::vector;
use crate::ir::{Binary, Check, Graph, Kernel, Lanes, Loop, Memory, Node, Op, Shape, Unary, Value};

/// The most elements between two polls.
const STRIP: i64 = 8192;
/// A loop that runs fewer times for each entry is better off without the extra tests.
const FEWEST_TRIPS: f32 = 20.0;
const MOST_INPUTS: usize = 8;

/// What the kernel takes. The start and the end come first.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Scalar(Value),
    /// An array, and how far ahead of the counter it is accessed.
    Array(Value, Option<Value>),
}

/// A kernel, what it takes, and the pairs of arrays that must differ for it to run.
struct Plan {
    kernel: Kernel,
    inputs: Vec<Input>,
    distinct: Vec<[Value; 2]>,
}

struct Translation<'a> {
    graph: &'a Graph,
    shape: &'a Shape,
    cycle: &'a Loop,
    kernel: Kernel,
    inputs: Vec<Input>,
    /// The inputs that are stored to.
    written: Vec<Input>,
    steps: FxHashMap<Value, u8>,
}

pub fn vectorize(graph: &mut Graph) -> bool {
    let shape = Shape::of(graph);
    let frequencies = shape.frequencies(graph);
    let mut has_changed = false;
    for cycle in &shape.loops {
        if let Some(Straight { counted, body }) = Straight::find(graph, &shape, &frequencies, cycle, FEWEST_TRIPS)
            && counted.stride == 1
            && let Some(plan) = translate(graph, &shape, cycle, &counted, &body)
        {
            insert(graph, &shape, cycle, &counted, plan);
            has_changed = true;
        }
    }
    has_changed
}

fn translate(graph: &Graph, shape: &Shape, cycle: &Loop, counted: &Counted, body: &[Value]) -> Option<Plan> {
    let element = body.iter().find_map(|&node| match graph[node].op {
        Op::Load(access) | Op::Store(access) => Some(access.element),
        _ => None,
    })?;
    let sum = match graph[cycle.header].phis[..] {
        [_] => None,
        [a, b] if matches!(element, BasicType::Int | BasicType::Long) => Some(if a == counted.counter { b } else { a }),
        _ => return None,
    };
    let kernel = Kernel { element, steps: Vec::new() };
    let mut translation = Translation {
        graph,
        shape,
        cycle,
        kernel,
        inputs: vec![Input::Scalar(Value::NONE); 2],
        written: Vec::new(),
        steps: FxHashMap::default(),
    };
    for &node in body {
        if translation.distance(node, counted.counter).is_none() {
            translation.translate(node, counted.counter, sum)?;
        }
    }
    let Translation { kernel, inputs, written, .. } = translation;
    let pairs = written.iter().flat_map(|&stored| inputs.iter().map(move |&other| (stored, other)));
    let clashes = pairs.filter_map(|pair| match pair {
        (Input::Array(stored, ours), Input::Array(other, theirs)) if ours != theirs => Some([stored, other]),
        _ => None,
    });
    let distinct: Vec<[Value; 2]> = clashes.collect();
    let may_run = distinct.iter().all(|[stored, other]| stored != other);
    let is_reduced = kernel.steps.iter().any(|step| matches!(step, Lanes::Reduce { .. }));
    (may_run && is_reduced == sum.is_some() && inputs.len() <= MOST_INPUTS && vector::supports(&kernel))
        .then_some(Plan { kernel, inputs, distinct })
}

impl Translation<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.shape.is_invariant(self.graph, self.cycle, value)
    }

    /// How far an index is ahead of the counter, if that is fixed.
    fn distance(&self, index: Value, counter: Value) -> Option<Option<Value>> {
        let terms =
            Some(&self.graph[index]).filter(|node| node.op == Op::Binary(Binary::Add)).map(|node| &node.inputs[..]);
        match terms {
            Some(&[a, b]) => [(a, b), (b, a)]
                .into_iter()
                .find(|&(base, rest)| base == counter && self.is_invariant(rest))
                .map(|terms| Some(terms.1)),
            _ => (index == counter).then_some(None),
        }
    }

    fn input(&mut self, value: Input) -> u8 {
        self.inputs.iter().position(|&input| input == value).unwrap_or_else(|| {
            self.inputs.push(value);
            self.inputs.len() - 1
        }) as u8
    }

    fn push(&mut self, value: Value, step: Lanes) -> Option<u8> {
        let number = self.kernel.steps.len().try_into().ok()?;
        self.kernel.steps.push(step);
        self.steps.insert(value, number);
        Some(number)
    }

    fn operand(&mut self, value: Value) -> Option<u8> {
        self.steps.get(&value).copied().or_else(|| {
            let input = self.is_invariant(value).then(|| self.input(Input::Scalar(value)))?;
            self.push(value, Lanes::Broadcast { input })
        })
    }

    fn translate(&mut self, value: Value, counter: Value, sum: Option<Value>) -> Option<u8> {
        use Binary::*;
        let (graph, element) = (self.graph, self.kernel.element);
        let node = &graph[value];
        // Lanes narrower than an `int` hold only the low bits of what Java computes.
        let is_whole = element.size() >= 4;
        let step = match node.op {
            Op::Load(access) | Op::Store(access) => {
                let is_element = matches!(access.memory, Memory::Element(_)) && access.element == element;
                let index = (is_element && self.is_invariant(node.inputs[0])).then(|| node.inputs[1])?;
                let input = Input::Array(node.inputs[0], self.distance(index, counter)?);
                let array = self.input(input);
                self.written.extend(node.kind.is_none().then_some(input));
                if node.kind.is_some() {
                    Lanes::Load { array }
                } else {
                    Lanes::Store { array, step: self.operand(node.inputs[2])? }
                }
            }
            _ if node.kind != element.kind() => return None,
            Op::Unary(Unary::Narrow(to)) if to.size() >= element.size() => {
                let step = self.operand(node.inputs[0])?;
                self.steps.insert(value, step);
                return Some(step);
            }
            Op::Binary(op @ (Add | And | Or | Xor | Min | Max))
                if sum.is_some_and(|sum| graph[sum].inputs[1] == value) =>
            {
                let position = node.inputs.iter().position(|&input| Some(input) == sum)?;
                let step = Lanes::Reduce {
                    op,
                    step: self.operand(node.inputs[1 - position])?,
                    input: self.input(Input::Scalar(sum?)),
                };
                return self.push(Value::NONE, step);
            }
            // Lanes don't reduce a distance to the width, as folding has done for a constant one.
            Op::Binary(op) if op.is_shift() && graph.bits(node.inputs[1]).is_none() => return None,
            Op::Binary(op) if is_whole || matches!(op, Add | Sub | Mul | And | Or | Xor) => {
                Lanes::Binary(op, self.operand(node.inputs[0])?, self.operand(node.inputs[1])?)
            }
            _ => return None,
        };
        self.push(value, step)
    }
}

fn insert(graph: &mut Graph, shape: &Shape, cycle: &Loop, counted: &Counted, Plan { kernel, inputs, distinct }: Plan) {
    let (header, counter) = (cycle.header, counted.counter);
    let sum = graph[header].phis.iter().copied().find(|&phi| phi != counter);
    let lanes = (vector::BYTES / kernel.element.size()) as i32;
    let shift = kernel.element.size().ilog2() as u8;
    let (zero, strip, mask) = (graph.long(0), graph.long(STRIP), graph.int(-lanes));
    let number = graph.kernels.len() as u16;
    graph.kernels.push(kernel);

    let rest = graph[header].nodes.split_off(1);
    let mut add = |op, kind, inputs: &[Value]| graph.append(header, Node::new(op, kind, inputs));
    let wide = [counted.limit, counter].map(|value| add(Op::Unary(Unary::Convert), Some(Kind::Long), &[value]));
    let mut count = add(Op::Binary(Binary::Sub), Some(Kind::Long), &wide);
    count = add(Op::Binary(Binary::Max), Some(Kind::Long), &[count, zero]);
    count = add(Op::Binary(Binary::Min), Some(Kind::Long), &[count, strip]);
    for [stored, other] in distinct {
        count = add(Op::Select(Check::Equal.fails()), Some(Kind::Long), &[stored, other, count, zero]);
    }
    count = add(Op::Unary(Unary::Convert), Some(Kind::Int), &[count]);
    count = add(Op::Binary(Binary::And), Some(Kind::Int), &[count, mask]);
    let end = add(Op::Binary(Binary::Add), Some(Kind::Int), &[counter, count]);
    let operands = inputs[2..].iter().map(|&input| match input {
        Input::Scalar(value) | Input::Array(value, None) => value,
        Input::Array(array, Some(distance)) => {
            let elements = add(Op::Unary(Unary::Convert), Some(Kind::Long), &[distance]);
            add(Op::Interior(shift), Some(Kind::Long), &[array, elements])
        }
    });
    let inputs: Vec<Value> = [counter, end].into_iter().chain(operands).collect();
    let total = graph.append(header, Node::new(Op::Vector(number), sum.map(|sum| graph.kind(sum)), &inputs));

    // Everything but the poll and the nodes just made now sees the counter and the sum as the strip left them.
    let advanced = |value: Value| {
        if value == counter {
            end
        } else if Some(value) == sum {
            total
        } else {
            value
        }
    };
    let kept = graph[header].nodes.clone();
    graph[header].nodes.extend(rest);
    let others = shape.order.iter().flat_map(|&block| graph.contents(block)).filter(|node| !kept.contains(node));
    graph.rename(others.collect::<Vec<_>>(), &advanced);
}
