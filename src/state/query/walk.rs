//! Goes through part of a tree with a direction for each column.

use crate::state::Row;
use crate::state::order::Order;
use crate::state::tree::{Span, Tree};

pub struct Walk<'a> {
    tree: &'a Tree,
    order: &'a Order,
    part: Part<'a>,
    /// What is left of the parts that `part` lies in, the innermost last.
    outer: Vec<Part<'a>>,
}

/// Rows that are walked in one direction.
#[derive(Clone, Copy)]
struct Part<'a> {
    span: Span,
    backwards: bool,
    /// Rows that agree in this many columns form a group, inside which the direction turns.
    turn: usize,
    /// The directions inside a group.
    inner: &'a [bool],
}

impl<'a> Part<'a> {
    fn new(span: Span, column: usize, descending: &'a [bool]) -> Self {
        let backwards = descending.first() == Some(&true);
        let run = descending.iter().take_while(|descending| **descending == backwards).count();
        Self { span, backwards, turn: column + run, inner: &descending[run..] }
    }
}

impl<'a> Walk<'a> {
    /// The rows of `span` agree in the columns before `column`. `descending` is for the next ones.
    pub fn new(tree: &'a Tree, order: &'a Order, span: Span, column: usize, descending: &'a [bool]) -> Self {
        Self { tree, order, part: Part::new(span, column, descending), outer: Vec::new() }
    }

    /// Starts at the rows that have `cells` in the columns from `column` on: with them if `inclusive`, else past them.
    pub fn resume(&mut self, mut column: usize, mut cells: &[&[u8]], inclusive: bool) {
        let mut sought = Vec::new();
        while self.part.span.0 < self.part.span.1 && !cells.is_empty() {
            let Part { span: (from, to), backwards, turn, .. } = self.part;
            let (own, rest) = cells.split_at((turn - column).min(cells.len()));
            self.order.write_leading(column, self.tree.row(from), &mut sought);
            own.iter().for_each(|cell| sought.extend_from_slice(cell));
            let [start, end] = [false, true].map(|past| self.tree.seek(self.order, &sought, past).clamp(from, to));
            let edge = if backwards == (inclusive && rest.is_empty()) { end } else { start };
            self.part.span = if backwards { (from, edge) } else { (edge, to) };
            if !rest.is_empty() {
                self.enter((start, end));
            }
            (column, cells) = (turn, rest);
        }
    }

    fn enter(&mut self, group: Span) {
        self.outer.push(self.part);
        self.part = Part::new(group, self.part.turn, self.part.inner);
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = &'a Row;

    fn next(&mut self) -> Option<&'a Row> {
        let (tree, order) = (self.tree, self.order);
        loop {
            let Part { span: (from, to), backwards, turn, inner } = self.part;
            if from >= to {
                self.part = self.outer.pop()?;
                continue;
            }
            let at = if backwards { tree.previous(to) } else { from };
            let row = tree.row(at);
            let mut taken = (at, tree.next(at));
            let grouped = !inner.is_empty() && taken != (from, to) && {
                let neighbour = if backwards { tree.previous(at) } else { taken.1 };
                order.compare_leading(turn, row, tree.row(neighbour)).is_eq()
            };
            if grouped {
                let mut cells = Vec::new();
                order.write_leading(turn, row, &mut cells);
                *(if backwards { &mut taken.0 } else { &mut taken.1 }) = tree.seek(order, &cells, !backwards);
            }
            self.part.span = if backwards { (from, taken.0) } else { (taken.1, to) };
            if !grouped {
                return Some(row);
            }
            self.enter(taken);
        }
    }
}
