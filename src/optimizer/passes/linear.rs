//! Takes integers apart as linear functions of a loop's counter.

use rjvm_classfile::Kind;

use crate::ir::{Binary, Block, Graph, Loop, Op, Shape, Unary, Value};

/// How far below a value the counter is looked for.
const MOST_DEPTH: u32 = 8;
/// No slope is steeper, so that the span of a value over a loop fits a `long`.
const STEEPEST: i64 = 1 << 16;

/// `counter * slope + constant + the sum of the terms`, with every `int` sign-extended. A value equals its form in as
/// many low bits as it has.
#[derive(Clone, Default, PartialEq)]
pub struct Linear {
    pub slope: i64,
    pub constant: i64,
    /// Invariants, each with its factor.
    pub terms: Vec<(Value, i64)>,
    /// The `int`s that were widened on the way. The form holds only where none of these has overflowed.
    pub widened: Vec<Linear>,
}

/// The loop and the counter that forms are relative to.
#[derive(Clone, Copy)]
pub struct Induction<'a> {
    pub shape: &'a Shape,
    pub cycle: &'a Loop,
    pub counter: Value,
}

impl Induction<'_> {
    pub fn linear(self, graph: &Graph, value: Value) -> Option<Linear> {
        self.within(graph, value, MOST_DEPTH)
    }

    fn within(self, graph: &Graph, value: Value, depth: u32) -> Option<Linear> {
        let node = Some(&graph[value]).filter(|node| node.kind.is_some_and(Kind::is_integer))?;
        let input = |position: usize| self.within(graph, node.inputs[position], depth.checked_sub(1)?);
        let form = match node.op {
            Op::Const(constant) => Linear { constant, ..Linear::default() },
            _ if value == self.counter => Linear { slope: 1, ..Linear::default() },
            _ if self.shape.is_invariant(graph, self.cycle, value) => {
                Linear { terms: vec![(value, 1)], ..Linear::default() }
            }
            Op::Binary(Binary::Add) => input(0)?.plus(input(1)?),
            Op::Binary(Binary::Sub) => input(0)?.plus(input(1)?.times(-1)?),
            Op::Binary(Binary::Mul) => input(0)?.times(graph.bits(node.inputs[1])?)?,
            Op::Binary(Binary::Shl) => {
                input(0)?.times(1 << graph.bits(node.inputs[1]).filter(|distance| (0..32).contains(distance))?)?
            }
            Op::Unary(Unary::Negate) => input(0)?.times(-1)?,
            Op::Unary(Unary::Convert) if node.kind == Some(Kind::Int) || node.inputs[0] == self.counter => input(0)?,
            Op::Unary(Unary::Convert) => {
                let narrow = input(0)?;
                Linear { widened: vec![narrow.clone()], ..narrow }
            }
            _ => return None,
        };
        (form.slope.abs() <= STEEPEST).then_some(form)
    }
}

impl Linear {
    fn plus(mut self, other: Linear) -> Linear {
        self.terms.extend(other.terms);
        self.widened.extend(other.widened);
        Linear { slope: self.slope + other.slope, constant: self.constant.wrapping_add(other.constant), ..self }
    }

    fn times(mut self, factor: i64) -> Option<Linear> {
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
        let slope = self.slope.checked_mul(factor).filter(|slope| (-STEEPEST..=STEEPEST).contains(slope))?;
        Some(Linear { slope, constant: self.constant.wrapping_mul(factor), ..self })
    }

    /// Adds the nodes that compute the form as a `long` at the end of a block.
    pub fn at(&self, graph: &mut Graph, block: Block, counter: Value) -> Value {
        let mut end = graph.end_of(block);
        let (counter, slope) = (end.convert(counter, Kind::Long), self.slope);
        let mut sum = end.binary_with(Binary::Mul, counter, slope);
        for &(term, factor) in &self.terms {
            let term = end.convert(term, Kind::Long);
            let product = end.binary_with(Binary::Mul, term, factor);
            sum = end.binary(Binary::Add, sum, product);
        }
        end.binary_with(Binary::Add, sum, self.constant)
    }
}
