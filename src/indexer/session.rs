//! One `connect` of one tab.

use crate::generation::Processor;
use crate::hub::Port;
use crate::rpc::Endpoint;
use crate::runtime::Tasks;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub struct Session {
    pub(super) id: u32,
    pub(super) port: Rc<Port>,
    pub(super) tasks: Tasks,
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) visible: Cell<bool>,
    pub(super) online: Cell<bool>,
    /// The processor that the tab's code was written against.
    pub(super) own: RefCell<Option<Rc<Processor>>>,
    /// Its processor was offered as the successor, and has not been canonical since.
    pub(super) awaiting: Cell<bool>,
    /// A generation's id, and whether it answers everything that the tab's own would.
    pub(super) suits: RefCell<Option<(String, bool)>>,
}

impl Session {
    pub fn new(
        id: u32,
        port: Rc<Port>,
        tasks: Tasks,
        endpoints: Vec<Endpoint>,
        own: Option<Rc<Processor>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            id,
            port,
            tasks,
            endpoints,
            visible: Cell::new(true),
            online: Cell::new(true),
            own: RefCell::new(own),
            awaiting: Cell::new(false),
            suits: RefCell::default(),
        })
    }

    pub(super) fn own(&self) -> Option<Rc<Processor>> {
        self.own.borrow().clone()
    }

    pub(super) fn note_canonical(&self, generation: &str) {
        if self.own().is_some_and(|own| own.id == generation) {
            self.awaiting.set(false);
        }
    }
}
