//! The PTR records that follow from the names that an instance has won.

use std::{cmp::Reverse, collections::BTreeSet};

use driftless_reconcile::Status;
use itertools::Itertools;

use super::{
    Draft, Inputs,
    holder::{Holder, Want},
};
use crate::model::{Catalog, DnsName, RecordSet, RecordType, Zone};

impl<'a> Holder<'a> {
    /// Points each address back to the first name that the instance holds for it.
    pub fn add_pointers(&mut self, inputs: Inputs<'a>, draft: &mut Draft) {
        let Some(instance) = self.instance else { return };
        let forward = self.wants.iter().filter(|want| want.wants_pointer && want.is_won);
        let enforced_first = forward.sorted_by_key(|want| Reverse(want.source.mode));
        let forward = enforced_first.unique_by(|want| want.set.values()).cloned().collect_vec();
        let mut unplaced = Vec::new();
        let mut placed = BTreeSet::new();
        for Want { zone, source, set, follows_fleet, .. } in forward {
            let Some(address) = set.values().first().and_then(|value| value.parse().ok()) else {
                continue;
            };
            let name = DnsName::reverse_of(address);
            match inputs.survey.catalog.reverse_zone(&name, zone, instance.vpc.as_ref()) {
                Ok(Some(zone)) => {
                    let (ttl, target) = (set.ttl().unwrap_or_default(), format!("{}.", set.name));
                    let set = RecordSet::simple(name, RecordType::Ptr, ttl, vec![target]);
                    self.want(Want { follows_fleet, ..Want::new(zone, source, set) });
                    placed.insert(&source.name);
                }
                Ok(None) => unplaced.push((&source.name, address, set.kind)),
                Err(problem) => {
                    self.undecided.insert(source.name.clone());
                    draft.unresolved(inputs, instance.id.as_str(), &source.name, problem);
                }
            }
        }
        for (entry, address, kind) in unplaced {
            // Many estates have reverse zones for one address family only.
            if placed.contains(entry) {
                let warning = format!(
                    "dns entry `{entry}`: no reverse zone covers some of its {kind} records"
                );
                draft.outcome.warnings.insert(warning);
            } else {
                let why =
                    format!("no reverse zone covers {address}; create one, or turn `ptr` off");
                draft.note(
                    inputs,
                    instance.id.as_str(),
                    entry,
                    (Status::Held, super::part("ptr")),
                    why,
                );
            }
        }
    }

    /// Where its PTR records go if it wins all its names, as far as that is known yet.
    pub fn reverse_zones<'c>(&self, catalog: &'c Catalog) -> impl Iterator<Item = &'c Zone> {
        self.wants.iter().filter(|want| want.wants_pointer).filter_map(|want| {
            let name = DnsName::reverse_of(want.set.values().first()?.parse().ok()?);
            catalog.reverse_zone(&name, want.zone, self.instance?.vpc.as_ref()).ok()?
        })
    }
}
