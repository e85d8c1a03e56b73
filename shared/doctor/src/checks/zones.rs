//! Whether each zone that the policy names is there.

use std::collections::BTreeSet;

use driftless_dns::model::{Catalog, ZoneId};
use driftless_reconcile::{Kind, Scope};
use itertools::Itertools;

use crate::{Check, Doctor, Topic};

impl Doctor<'_> {
    /// Also gives the zones that were found. They belong to the account, so one listing serves.
    pub(crate) async fn check_zones(&self, home: &Scope) -> (Vec<Check>, BTreeSet<ZoneId>) {
        let scopes = self.scopes(home);
        let Some(scope) = scopes.first().filter(|_| !self.policy.entries(Kind::Dns).is_empty())
        else {
            return Default::default();
        };
        let mut catalog = match self.retry.call(|| self.port.hosted_zones(scope)).await {
            Ok(zones) => Catalog { zones, ..Catalog::default() },
            Err(error) => {
                let check = Topic::Zones.failed("list hosted zones", "route53", &error);
                return (vec![check], BTreeSet::new());
            }
        };
        let is_first_scope = self.policy.scopes(home).first() == Some(scope);
        let mut entries = self.policy.dns.clone();
        entries.localise(scope);
        for account in entries.zone_accounts(is_first_scope) {
            let there = scope.in_account(account);
            catalog.add(account, self.retry.call(|| self.port.hosted_zones(&there)).await);
        }
        let (mut checks, mut found) = (Vec::new(), Vec::new());
        for (entry, zones) in entries.named_zones(&catalog, is_first_scope) {
            match zones {
                Ok(zones) => found.extend(zones),
                Err(why) => checks.push(Topic::Zones.problem(
                    format!("entry `{}`: {why}", entry.name),
                    "correct its `zone`, or create the zone; `aws route53 list-hosted-zones` \
                     shows what there is",
                )),
            }
        }
        if !found.is_empty() {
            let names = found.iter().unique_by(|zone| &zone.id).join(", ");
            checks.insert(0, Topic::Zones.ok(format!("found {names}")));
        }
        (checks, found.into_iter().map(|zone| zone.id.clone()).collect())
    }
}
