//! Stores the list of factory children, in pages, so that a commit writes only the end of it.

use super::Stream;
use crate::source::Child;
use crate::store::record::Format;
use crate::store::{Write, prefix_end};

pub const CHILDREN: Format = Format { kind: "children", migrations: &[] };

const PAGE: usize = 256;
/// About what one takes up.
pub const BYTES: u64 = 26;

impl Stream {
    /// What makes the stored list the first `keep` children and then `added`.
    pub(super) fn children_writes(&self, keep: usize, added: &[Child]) -> Vec<Write> {
        let children = self.children.borrow();
        let first_page = keep / PAGE;
        let tail = [&children.list()[first_page * PAGE..keep], added].concat();
        let key = |page: usize| format!("{}{page:08x}", self.children_prefix());
        let mut writes = vec![Write::DeleteRange(key(first_page), prefix_end(&self.children_prefix()))];
        writes.extend(
            tail.chunks(PAGE).zip(first_page..).map(|(list, page)| Write::Put(key(page), CHILDREN.encode(&list))),
        );
        writes
    }

    /// A damaged list is found again in the stored logs. False if those are damaged too.
    pub(super) async fn load_children(&self) -> bool {
        let expected = self.claim.borrow().children;
        if expected == 0 {
            return true;
        }
        let pages = self.database.scan(self.children_prefix()).await;
        let stored: Vec<Child> =
            pages.iter().filter_map(|(_, page)| CHILDREN.decode::<Vec<Child>>(page)).flatten().collect();
        if stored.len() == expected {
            self.add_children(&stored);
            return true;
        }
        let segments = self.claim.borrow().segments.clone();
        for segment in segments {
            let Some(blocks) = self.load(segment).await else { return false };
            self.add_children(&self.with_scope(|scope| self.source.discover(&blocks, scope)));
        }
        let found = self.children.borrow().list().to_vec();
        // If this fails, the next opening finds them again.
        let _unsaved = self.database.commit(&self.children_writes(0, &found)).await;
        found.len() == expected
    }

    pub(super) fn add_children(&self, added: &[Child]) {
        let mut children = self.children.borrow_mut();
        for child in added {
            children.push(*child);
        }
    }

    fn children_prefix(&self) -> String {
        format!("{}children/", self.prefix)
    }
}
