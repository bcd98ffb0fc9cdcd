//! Switches, as a search among runs of keys: by comparisons, or through a table where the runs are many and dense.

use rjvm_classfile::Bci;
use rjvm_classfile::bytecode::{Condition, Switch};

use super::flow::is_convincing;
use super::outline::{counts, probabilities};
use super::{Builder, Parsed, Stop, survive};
use crate::code::Reason;
use crate::ir::{Binary, Check, Node, Op, Value};
use crate::simplify::Question;

/// A switch with fewer runs of keys becomes a tree of comparisons.
const FEWEST_FOR_TABLE: usize = 5;

/// The keys from `first` up to the next run's go to `target`.
#[derive(Clone, Copy)]
struct Run {
    first: i32,
    target: Option<Bci>,
    probability: f32,
}

impl Builder<'_> {
    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Parsed {
        let key = self.pop();
        if let Some(bits) = self.editor.graph.bits(key) {
            return Err(
                self.jump(switch.cases().find(|case| i64::from(case.0) == bits).map_or(switch.default, |case| case.1))
            );
        }
        let ways = counts(self.scope().body, self.scope().bci);
        let prunes = is_convincing(&ways) && self.may_guess(Reason::Unreached);
        let weights: Vec<f32> = probabilities(ways.iter().map(|way| way.1)).collect();
        let run = |first: i32, way: usize, share: f32| {
            let is_reached = !prunes || ways.iter().any(|other| other.0 == ways[way].0 && other.1 != 0);
            Run { first, target: is_reached.then_some(ways[way].0), probability: weights[way] * share }
        };
        let (default, gap_share) = (ways.len() - 1, 1.0 / ways.len() as f32);
        let mut runs = vec![run(i32::MIN, default, gap_share)];
        for (way, (case, _)) in switch.cases().enumerate() {
            runs.pop_if(|gap| gap.first == case);
            runs.push(run(case, way, 1.0));
            runs.extend(case.checked_add(1).map(|next| run(next, default, gap_share)));
        }
        runs.dedup_by(|next, kept| {
            kept.probability += if next.target == kept.target { next.probability } else { 0.0 };
            next.target == kept.target
        });
        self.search(key, &runs)
    }

    fn leave_switch(&mut self, target: Option<Bci>) -> Stop {
        match target {
            Some(bci) => self.jump(bci),
            None => self.deoptimize(Reason::Unreached),
        }
    }

    /// Finds the run that holds the key, which is in one of them.
    fn search(&mut self, key: Value, runs: &[Run]) -> Parsed {
        let weight = |runs: &[Run]| runs.iter().map(|run| run.probability).sum::<f32>();
        let (total, last) = (weight(runs), runs.len() - 1);
        if last == 0 {
            return Err(self.leave_switch(runs[0].target));
        }
        let span = i64::from(runs[last].first) - i64::from(runs[1].first);
        let has_favorite = runs.iter().any(|run| run.probability > 0.7 * total);
        if runs.len() >= FEWEST_FOR_TABLE + 2 && span <= 8 * runs.len() as i64 && !has_favorite {
            return self.table(key, runs, span as i32);
        }
        let mut below = 0.0;
        let middle = runs.iter().position(|run| {
            below += run.probability;
            below - run.probability / 2.0 >= total / 2.0
        });
        let (lower, upper) = runs.split_at(middle.unwrap_or(last).max(1));
        let pivot = self.editor.graph.int(upper[0].first);
        let blocks = self.fork(Question::compare(Condition::Lt, key, pivot), weight(lower) / total);
        for (block, half) in blocks.into_iter().zip([lower, upper]) {
            survive(self.resume(block).and_then(|()| self.search(key, half)))?;
        }
        Err(Stop::Ended)
    }

    /// Jumps through a table of `span` keys for all the runs but the first and the last.
    fn table(&mut self, key: Value, runs: &[Run], span: i32) -> Parsed {
        let (inner, outer) =
            (&runs[1..runs.len() - 1], [runs[0], Run { first: runs[1].first, ..runs[runs.len() - 1] }]);
        let index = self.editor.binary_with(Binary::Sub, key, inner[0].first.into());
        let limit = self.editor.graph.int(span);
        let within: f32 = inner.iter().map(|run| run.probability).sum();
        let beyond = outer[0].probability + outer[1].probability;
        let [inside, outside] = self.fork(Question::of(Check::Below, &[index, limit]), within / (within + beyond));
        let outer = &outer[..if outer[0].target == outer[1].target { 1 } else { 2 }];
        survive(self.resume(outside).and_then(|()| self.search(key, outer)))?;
        self.resume(inside)?;
        let (mut targets, mut shares, mut table) = (Vec::new(), Vec::new(), Vec::new());
        for (run, next) in inner.iter().zip(&runs[2..]) {
            let position = targets.iter().position(|&target| target == run.target).unwrap_or_else(|| {
                targets.push(run.target);
                shares.push(0.0);
                targets.len() - 1
            });
            shares[position] += run.probability / within;
            table.extend((run.first..next.first).map(|_| position as u16));
        }
        let terminator = Node::new(Op::Switch(self.editor.graph.tables.len() as u16), None, &[index]);
        self.editor.graph.tables.push(table);
        for (block, target) in self.fan_out(terminator, &shares).into_iter().zip(targets) {
            self.editor.resume(block);
            self.leave_switch(target);
        }
        Err(Stop::Ended)
    }
}
