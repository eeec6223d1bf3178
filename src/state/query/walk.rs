//! Goes through part of a tree with a direction for each column.

use crate::state::Row;
use crate::state::order::Order;
use crate::state::tree::{Span, Tree};

pub struct Walk<'a> {
    pub tree: &'a Tree,
    pub order: &'a Order,
    /// Whether the rows that have all the cells to resume at are visited too.
    pub inclusive: bool,
    /// False ends the walk.
    pub visit: &'a mut dyn FnMut(&Row) -> bool,
}

impl Walk<'_> {
    /// The rows of `span` agree in the columns before `column`. `descending` and `resume` are for the next ones.
    /// False if the walk was ended.
    pub fn run(&mut self, (mut from, mut to): Span, column: usize, descending: &[bool], resume: &[&[u8]]) -> bool {
        let (tree, order) = (self.tree, self.order);
        let backwards = descending.first() == Some(&true);
        let run = descending.iter().take_while(|descending| **descending == backwards).count();
        // Rows that agree up to here form a group, inside which the direction turns.
        let (turn, inner) = (column + run, &descending[run..]);
        let mut cells = Vec::new();

        if from < to && !resume.is_empty() {
            let (outer, rest) = resume.split_at(run.min(resume.len()));
            order.write_leading(column, tree.row(from), &mut cells);
            outer.iter().for_each(|cell| cells.extend_from_slice(cell));
            let [start, end] = [false, true].map(|past| tree.seek(order, &cells, past).clamp(from, to));
            if !rest.is_empty() && !self.run((start, end), turn, inner, rest) {
                return false;
            }
            let edge = if backwards == (self.inclusive && rest.is_empty()) { end } else { start };
            *(if backwards { &mut to } else { &mut from }) = edge;
        }

        while from < to {
            let at = if backwards { tree.previous(to) } else { from };
            let row = tree.row(at);
            let mut taken = (at, tree.next(at));
            let grouped = !inner.is_empty() && taken != (from, to) && {
                let neighbour = if backwards { tree.previous(at) } else { taken.1 };
                order.compare_leading(turn, row, tree.row(neighbour)).is_eq()
            };
            if grouped {
                order.write_leading(turn, row, &mut cells);
                *(if backwards { &mut taken.0 } else { &mut taken.1 }) = tree.seek(order, &cells, !backwards);
            }
            if !(if grouped { self.run(taken, turn, inner, &[]) } else { (self.visit)(row) }) {
                return false;
            }
            if backwards { to = taken.0 } else { from = taken.1 }
        }
        true
    }
}
