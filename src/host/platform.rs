//! What a host needs from its surroundings.

use crate::fold::Loader;
use crate::protocol::HostKind;
use crate::rpc::Network;
use crate::runtime::Runtime;
use crate::store::Storage;
use std::rc::Rc;

/// Everything that differs between a browser, Node and the simulator.
pub struct Platform {
    pub runtime: Rc<dyn Runtime>,
    pub storage: Rc<dyn Storage>,
    pub network: Rc<dyn Network>,
    pub loader: Rc<dyn Loader>,
    pub kind: HostKind,
}
