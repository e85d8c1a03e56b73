//! The account and region of each resource. A first plan often names neither.

use std::collections::HashMap;

use driftless_catalogue::Arn;
use driftless_reconcile::{AccountId, Region, Scope};
use itertools::Itertools;

use crate::plan::{Plan, Resource};

/// Stands for an account that nothing names.
const NO_ACCOUNT: &str = "000000000000";
const ANY_REGION: &str = "us-east-1";

/// Where the resources are whose plan does not say.
#[derive(Debug, Clone, Default)]
pub struct Whereabouts {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub scope: Scope,
    pub is_account_known: bool,
    pub is_region_known: bool,
    pub may_have_default_tags: bool,
}

pub struct Places<'p> {
    plan: &'p Plan,
    given: &'p Whereabouts,
    /// The policy's, if it lists any.
    scopes: &'p [Scope],
    /// By provider, from whichever of its resources exist already.
    known: HashMap<&'p str, (AccountId, Option<Region>)>,
}

impl<'p> Places<'p> {
    pub fn new(plan: &'p Plan, given: &'p Whereabouts, scopes: &'p [Scope]) -> Self {
        // A data source may be of another account, as a shared VPC is.
        let own =
            plan.resources.iter().filter(|it| !it.is_data || text(it, "account_id").is_some());
        let known = own.filter_map(|it| Some((provider(it), (account(it)?, region(it)))));
        let known = known.sorted_by_key(|(_, (_, region))| region.is_some()).collect();
        Self { plan, given, scopes, known }
    }

    pub fn of(&self, resource: &Resource) -> Option<Place> {
        let (their_account, their_region) = self.known.get(provider(resource)).cloned().unzip();
        let account = account(resource).or(their_account).or_else(|| self.given.account.clone());
        let region = region(resource).or_else(|| self.plan.provider_region(resource));
        let region = region.or(their_region.flatten()).or_else(|| self.given.region.clone());
        let fitting = self.scopes.iter().filter(|scope| {
            account.iter().all(|it| it.as_str() == scope.account())
                && region.iter().all(|it| it.as_str() == scope.region())
        });
        let accounts =
            account.iter().map(AccountId::as_str).chain(fitting.clone().map(Scope::account));
        let regions = region.iter().map(Region::as_str).chain(fitting.map(Scope::region));
        let (account, region) = (
            accounts.clone().next().unwrap_or(NO_ACCOUNT),
            regions.clone().next().unwrap_or(ANY_REGION),
        );
        Some(Place {
            scope: Scope::from_parts(account, region).ok()?,
            is_account_known: accounts.dedup().exactly_one().is_ok(),
            may_have_default_tags: self.plan.may_have_default_tags(resource),
            is_region_known: regions.dedup().exactly_one().is_ok(),
        })
    }
}

fn provider(resource: &Resource) -> &str {
    resource.block.as_ref().map_or("aws", |block| &block.provider_config_key)
}

fn text<'r>(resource: &'r Resource, attribute: &str) -> Option<&'r str> {
    resource.after.iter().chain(&resource.before).find_map(|it| it.get(attribute).text())
}

fn account(resource: &Resource) -> Option<AccountId> {
    let of_arn = text(resource, "arn").and_then(Arn::parse).map(|arn| arn.account);
    let all = [text(resource, "owner_id"), text(resource, "account_id"), of_arn];
    all.into_iter().flatten().find_map(|it| it.parse().ok())
}

fn region(resource: &Resource) -> Option<Region> {
    let of_arn = text(resource, "arn").and_then(Arn::parse).map(|arn| arn.region);
    text(resource, "region").into_iter().chain(of_arn).find_map(|it| it.parse().ok())
}
