//! VPCs, subnets and prefix lists, which other resources and the policy refer to.

use std::collections::{BTreeMap, HashSet};

use driftless_network::{ListedPrefixList, PrefixList, Subnet};
use driftless_policy::{Unknowns, VpcNames};

use super::{origin::tags_of, view::View};
use crate::plan::{Resource, Type, Value};

#[derive(Debug, Default)]
pub struct Networks {
    pub vpc_names: VpcNames,
    /// Those whose Name tag is known, or known to be missing.
    described_vpcs: HashSet<String>,
    /// By id, each with its VPC.
    pub subnets: BTreeMap<String, (Subnet, Option<String>)>,
    /// By id, each with its ranges. `None` is a range that is unknown.
    pub prefix_lists: BTreeMap<String, (ListedPrefixList, Vec<Option<String>>)>,
}

impl Networks {
    pub fn of(view: View<'_>) -> Self {
        let mut all = Self::default();
        for (resource, value) in view.each(&[Type::Vpc]) {
            let (id, name) = (view.id(resource), shown(resource, tags_of(value).get("Name")));
            all.vpc_names.extend(name.text().map(|name| (id.clone(), name.into())));
            all.described_vpcs.extend((!name.is_unknown()).then_some(id));
        }
        for (resource, value) in view.each(&[Type::Subnet]) {
            let name = shown(resource, tags_of(value).get("Name")).text().map(Into::into);
            let subnet = Subnet { id: view.id(resource), name };
            all.subnets.insert(subnet.id.clone(), (subnet, vpc_of(view, resource)));
        }
        all.read_prefix_lists(view);
        all
    }

    fn read_prefix_lists(&mut self, view: View<'_>) {
        let range = |it: &Value| it.text().or(it.get("cidr").text()).map(String::from);
        for (resource, value) in view.each(&[Type::PrefixList]) {
            let list = PrefixList {
                id: view.id(resource),
                is_ipv6: value.get("address_family").text() == Some("IPv6"),
                max_entries: value.get("max_entries").number().and_then(|it| it.try_into().ok()),
            };
            let entries = shown(resource, value.any(&["entry", "entries", "cidr_blocks"])).items();
            let (id, name) =
                (list.id.clone(), shown(resource, value.get("name")).text().map(Into::into));
            let listed = ListedPrefixList::new(list, name, false);
            self.prefix_lists.insert(id, (listed, entries.iter().map(range).collect()));
        }
        for (resource, value) in view.each(&[Type::PrefixListEntry]) {
            if let Some(id) = view.link(resource, "prefix_list_id", &[Type::PrefixList]).id() {
                self.prefix_list(&id).push(range(shown(resource, value)));
            }
        }
    }

    /// The ranges of a list. Of one that the plan only mentions, they are unknown.
    pub fn prefix_list(&mut self, id: &str) -> &mut Vec<Option<String>> {
        let mentioned = || {
            let list = PrefixList { id: id.into(), is_ipv6: false, max_entries: None };
            (ListedPrefixList::new(list, None, false), vec![None])
        };
        &mut self.prefix_lists.entry(id.into()).or_insert_with(mentioned).1
    }

    /// Notes how much is known of a resource's VPC.
    pub fn doubt(&self, vpc: Option<&str>, unknowns: &mut Unknowns) {
        unknowns.vpc = vpc.is_none();
        unknowns.vpc_name = vpc.is_some_and(|id| !self.described_vpcs.contains(id));
    }

    /// The VPC of the subnets that `attribute` lists.
    pub fn vpc_by_subnets(&self, view: View<'_>, of: &Resource, attribute: &str) -> Option<String> {
        let known = view.value(of)?.get(attribute).items().iter().filter_map(Value::text);
        let referents = view.plan.referents(of, attribute, &[Type::Subnet]).into_iter();
        let mut ids = known.map(String::from).chain(referents.map(|it| view.id(it)));
        ids.find_map(|id| self.subnets.get(&id)?.1.clone())
    }
}

/// Other resources' findings and entries would repeat it, so what is sensitive counts as unknown.
fn shown<'v>(of: &Resource, value: &'v Value) -> &'v Value {
    if of.is_sensitive && value.is_set() { &Value::Unknown } else { value }
}

pub fn vpc_of(view: View<'_>, resource: &Resource) -> Option<String> {
    view.link(resource, "vpc_id", &[Type::Vpc]).id().or_else(|| {
        let vpcs = view.plan.referents(resource, "default_network_acl_id", &[Type::Vpc]);
        if let [only] = vpcs[..] { Some(view.id(only)) } else { None }
    })
}
