//! Restores a resource outside AWS. History has its state, and the policy the way into its site.

use std::rc::Rc;

use driftless_site::{Site, SiteKind, SitePort};

use super::{
    checked::{Checked, Watch},
    reversal::{Reversal, undescribable},
};
use crate::{Engine, Sites, sites::Visitor};

pub struct SiteAccess<'a> {
    pub sites: &'a Sites,
    pub port: Rc<dyn SitePort>,
}

/// Adds to `engine` the repairer that wants the earlier state.
pub fn restoring(
    engine: Engine,
    access: Option<&SiteAccess<'_>>,
    reversal: &Reversal,
    watch: &Rc<Watch>,
) -> Result<Engine, String> {
    let restored = access.and_then(|SiteAccess { sites, port }| {
        sites
            .visit(Restorer { engine: Some(engine), port, reversal, watch, restored: None })
            .restored
    });
    restored.unwrap_or_else(|| {
        let scope = &reversal.repair.scope;
        Err(format!("the way into {scope} is in the policy; pass a valid --policy that names it"))
    })
}

struct Restorer<'a> {
    engine: Option<Engine>,
    port: &'a Rc<dyn SitePort>,
    reversal: &'a Reversal,
    watch: &'a Rc<Watch>,
    restored: Option<Result<Engine, String>>,
}

impl Visitor<'_> for Restorer<'_> {
    fn visit<K: SiteKind>(&mut self, site: &Site<K>) {
        let repair = &self.reversal.repair;
        let is_it = K::KIND == repair.kind && site.scope == repair.scope;
        let Some(engine) = self.engine.take_if(|_| is_it) else { return };
        let site = site.enforcing(&self.reversal.site_entry()).map_err(undescribable);
        let repairer = site.map(|it| Checked::new(it.repairer(self.port.clone()), self.watch));
        self.restored = Some(repairer.map(|it| engine.running(it)));
    }
}
