//! Turns moves that happen at once into moves that happen in turn.

use super::{Location, Move, Register};

/// Calls `emit` with moves that have the effect of all of `pending` at once. No two may share a destination.
pub fn sequence(mut pending: Vec<Move>, scratch: Register, mut emit: impl FnMut(Move)) {
    pending.retain(|step| step.from != step.to);
    while !pending.is_empty() {
        let is_free = |step: &Move| pending.iter().all(|other| other.from != step.to);
        if let Some(position) = pending.iter().position(is_free) {
            emit(pending.swap_remove(position));
            continue;
        }
        // Only cycles are left. Setting one source aside opens its cycle, which then runs to its end.
        let aside = Move { to: Location::Register(scratch), ..pending[0] };
        emit(aside);
        pending[0].from = aside.to;
    }
}

#[cfg(test)]
mod tests {
    use rjvm_classfile::Kind;

    use super::*;

    #[test]
    fn every_assignment_of_four_registers_is_carried_out() {
        for code in 0..256_usize {
            let sources = [0, 1, 2, 3].map(|to| (code >> (2 * to) & 3) as Register);
            let moves = (0..4).map(|to| (Location::Register(sources[to as usize]), Location::Register(to)));
            let mut registers = [0, 1, 2, 3, 4];
            sequence(moves.map(|(from, to)| Move { from, to, kind: Kind::Long }).collect(), 4, |step| {
                let (Location::Register(from), Location::Register(to)) = (step.from, step.to) else { unreachable!() };
                registers[to as usize] = registers[from as usize];
            });
            assert_eq!(registers[..4], sources);
        }
    }
}
