//! The groups of a plan, as EC2 would list them.

use std::collections::BTreeMap;

use async_trait::async_trait;
use driftless_network::{
    Deletion, Direction, Group, GroupPort, ListedPrefixList, Lookup, NewGroup, PrefixList,
    RawPermission, RawRule,
};
use driftless_policy::VpcNames;
use driftless_reconcile::{CloudError, CloudResult, Scope, Tags};
use itertools::Itertools;

use crate::estate::Estate;

/// One of which the plan says no more than this.
pub fn bare_group(id: &str, name: &str, vpc: Option<String>) -> Group {
    let (id, name, description) = (id.into(), name.into(), String::new());
    Group { id, name, description, vpc, account: None, tags: Tags::new() }
}

impl Estate {
    fn groups_in(&self, scope: &Scope) -> impl Iterator<Item = &Group> {
        self.groups.values().filter(move |it| it.0 == *scope).map(|(_, group, _)| group)
    }
}

/// A workspace is a part of an account, so a group that the policy names is taken to exist.
#[async_trait(?Send)]
impl GroupPort for Estate {
    async fn groups(&self, scope: &Scope, which: Lookup<'_>) -> CloudResult<Vec<Group>> {
        let Lookup::Ids(ids) = which else {
            // Only in a VPC that has a group does a declared one count as missing.
            let vpcs = self.emptied_vpcs.iter().filter(|(own, _)| own == scope).enumerate();
            let others = vpcs
                .map(|(at, (_, vpc))| bare_group(&format!("sg-other{at}"), "", Some(vpc.clone())));
            return Ok(self.groups_in(scope).cloned().chain(others).collect());
        };
        let group =
            |id: &&str| self.groups.get(*id).map_or(bare_group(id, "", None), |it| it.1.clone());
        Ok(ids.iter().map(group).collect())
    }

    async fn groups_named(&self, scope: &Scope, names: &[&str]) -> CloudResult<Vec<Group>> {
        let vpcs = self.groups_in(scope).map(|group| &group.vpc).unique();
        let presumed = vpcs.cartesian_product(names.iter().enumerate());
        let presumed = presumed
            .map(|(vpc, (at, name))| bare_group(&format!("sg-named{at}"), name, vpc.clone()));
        let named = self.groups_in(scope).filter(|group| names.contains(&group.name.as_str()));
        let all = named.cloned().chain(presumed);
        Ok(all.unique_by(|group| (group.vpc.clone(), group.name.clone())).collect())
    }

    async fn vpc_names(&self, _: &Scope) -> CloudResult<VpcNames> {
        Ok(self.networks.vpc_names.clone())
    }

    async fn vpc_owner(&self, scope: &Scope, _: &str) -> CloudResult<Option<String>> {
        Ok(Some(scope.account().into()))
    }

    async fn group_rules(&self, _: &Scope, which: Lookup<'_>) -> CloudResult<Vec<RawRule>> {
        let groups = match which {
            Lookup::All => self.groups.values().collect_vec(),
            Lookup::Ids(ids) => ids.iter().filter_map(|id| self.groups.get(*id)).collect(),
        };
        Ok(groups.into_iter().flat_map(|(.., rules)| rules).cloned().collect())
    }

    async fn prefix_lists(&self, scope: &Scope) -> CloudResult<Vec<PrefixList>> {
        Ok(self.listed_prefix_lists(scope).await?.into_iter().map(|it| it.list).collect())
    }

    async fn listed_prefix_lists(&self, _: &Scope) -> CloudResult<Vec<ListedPrefixList>> {
        Ok(self.networks.prefix_lists.values().map(|(list, _)| list.clone()).collect())
    }

    async fn prefix_list_entries(&self, _: &Scope, id: &str) -> CloudResult<Vec<String>> {
        let ranges = self.networks.prefix_lists.get(id).map_or(&[None][..], |(_, ranges)| ranges);
        let or_guess = |it: &Option<String>| {
            it.clone().or_else(|| self.guess.pick(None, Some("0.0.0.0/0".into())))
        };
        Ok(ranges.iter().filter_map(or_guess).collect())
    }

    async fn interfaces_in_group(&self, _: &Scope, _: &str) -> CloudResult<Vec<String>> {
        Ok(Vec::new())
    }

    /// A plan does not list the network interfaces that services make.
    async fn interfaces_by_group(
        &self,
        _: &Scope,
        groups: &[&str],
    ) -> CloudResult<BTreeMap<String, Vec<String>>> {
        let used = groups.iter().map(|&id| (id.into(), vec!["eni-unknown".into()]));
        Ok(self.guess.pick(BTreeMap::new(), used.collect()))
    }

    async fn create_group(&self, _: &Scope, _: &NewGroup) -> CloudResult<String> {
        Err(CloudError::read_only())
    }

    async fn delete_group(&self, _: &Scope, _: &str) -> CloudResult<Deletion> {
        Err(CloudError::read_only())
    }

    async fn tag_group(&self, _: &Scope, _: &str, _: &str, _: &str) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn authorize(
        &self,
        _: &Scope,
        _: &str,
        _: Direction,
        _: &[RawPermission],
    ) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn modify_rule(&self, _: &Scope, _: &str, _: &str, _: &RawPermission) -> CloudResult<()> {
        Err(CloudError::read_only())
    }

    async fn revoke(&self, _: &Scope, _: &str, _: Direction, _: &[&str]) -> CloudResult<()> {
        Err(CloudError::read_only())
    }
}
