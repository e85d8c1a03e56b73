//! Network ACLs, with the rules of their blocks and of rule resources, and their subnets.

mod port;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use driftless_network::{Acl, RawEntry};
use driftless_reconcile::{Kind, Scope};
use itertools::Itertools;

use super::{
    Builder,
    lists::{DIRECTIONS, List, applied_blocks, blocks},
    networks::vpc_of,
    origin::{Origin, tags_of},
    view::{Link, Moment, planned},
};
use crate::plan::{Resource, Type, Value};

pub const ACLS: &[Type] = &[Type::Acl, Type::DefaultAcl];
const SUBNETS: &str = "subnets";
const TRAFFIC: [&str; 7] =
    ["protocol", "from_port", "to_port", "cidr_block", "ipv6_cidr_block", "icmp_type", "icmp_code"];

const BUILT_IN_DENY: i32 = 32767;

struct Draft<'p> {
    scope: Scope,
    acl: Acl,
    origin: Origin<'p>,
    lists: [List<RawEntry>; 2],
}

type Drafts<'p> = BTreeMap<String, Draft<'p>>;

impl<'p> Builder<'p> {
    pub(super) fn add_acls(&mut self) {
        let view = self.view;
        let drafts =
            view.each(ACLS).filter_map(|(resource, value)| self.draft_acl(resource, value));
        let mut drafts: Drafts<'p> = drafts.map(|it| (it.acl.id.clone(), it)).collect();
        view.ever(&[Type::AclRule]).for_each(|rule| self.add_entry(rule, &mut drafts));
        for (subnet, holder) in self.holders(&mut drafts) {
            drafts.entry(holder).and_modify(|it| _ = it.acl.subnets.insert(subnet.clone(), subnet));
        }
        for Draft { scope, mut acl, mut origin, lists } in drafts.into_values() {
            for (way, list) in DIRECTIONS.into_iter().zip(lists) {
                acl.entries.extend(list.settle(view, (&mut origin, way), |it| it.number));
            }
            self.origins.insert((scope.clone(), acl.id.clone()), origin);
            self.estate.acls.push((scope, acl));
        }
        self.add_default_acls();
    }

    fn draft_acl(&self, resource: &'p Resource, value: &'p Value) -> Option<Draft<'p>> {
        let (view, place) = (self.view, self.places.of(resource)?);
        let mut origin = Origin::of(Kind::NetworkAcl, resource, value, &place);
        let acl = Acl {
            id: view.id(resource),
            vpc: vpc_of(view, resource),
            tags: tags_of(value).tags(),
            is_default: resource.kind == Type::DefaultAcl,
            ..Acl::default()
        };
        self.estate.networks.doubt(acl.vpc.as_deref(), &mut origin.unknowns);
        origin.unknowns.name = tags_of(value).get("Name").is_unknown();
        let lists = DIRECTIONS.map(|way| {
            let blocks = blocks(view, resource, way).iter();
            let inline = blocks.filter_map(|it| self.entry(it, (&mut origin, way), resource));
            let applied =
                applied_blocks(view, resource, way).iter().map(|it| widest_entry(it, way));
            // The default ACL's refresh has the built-in denies.
            let applied = applied.filter(|it| it.number.is_some_and(|it| it < BUILT_IN_DENY));
            List { inline: inline.collect(), applied: applied.collect(), ..List::default() }
        });
        Some(Draft { scope: place.scope, acl, origin, lists })
    }

    fn add_entry(&self, rule: &'p Resource, drafts: &mut Drafts<'p>) {
        let view = self.view;
        // Its ACL has a place at both moments, so that only what the rule changes is new.
        for value in rule.before.iter().chain(&rule.after) {
            let Some(id) = value.get("network_acl_id").text() else { continue };
            let Some(draft) = self.acl_for(rule, Some(id), drafts) else { continue };
            let (at, way) = direction(value);
            let entry = widest_entry(value, way);
            draft.origin.rules.extend(entry.data().map(|data| (way, data, rule)));
            draft.origin.has_part(rule);
            if rule.is_changed() && rule.before.as_ref() == Some(value) {
                draft.lists[at].going.push(entry);
            }
        }
        let Some(value) = view.value(rule) else { return };
        let ((at, way), link) = (direction(value), view.link(rule, "network_acl_id", ACLS));
        let unclear = format!("the ACL that `{}` is for", rule.address);
        if let Link::Unclear(candidates) = &link {
            for id in candidates.iter().map(|it| view.id(it)) {
                drafts.entry(id).and_modify(|it| it.origin.lacks(way, unclear.clone()));
            }
        }
        let id = link.id();
        let Some(Draft { origin, lists, .. }) = self.acl_for(rule, id.as_deref(), drafts) else {
            return;
        };
        if id.is_none() {
            origin.lacks(way, unclear);
        }
        origin.has_rule(rule, way);
        if let Some(entry) = self.entry(value, (origin, way), rule) {
            origin.rules.extend(entry.data().map(|data| (way, data, rule)));
            lists[at].separate.push((entry, rule.is_changed()));
        }
    }

    /// `None` for an ACL that the apply deletes.
    fn acl_for<'d>(
        &self,
        rule: &'p Resource,
        id: Option<&str>,
        drafts: &'d mut Drafts<'p>,
    ) -> Option<&'d mut Draft<'p>> {
        let own_id = id.map_or_else(|| planned("acl-", rule), String::from);
        if !drafts.contains_key(&own_id) && !self.managed_ids.contains(own_id.as_str()) {
            let place = self.places.of(rule)?;
            let origin = Origin::mentioned(Kind::NetworkAcl, rule, id, &place);
            let (acl, lists) = (Acl { id: own_id.clone(), ..Acl::default() }, Default::default());
            drafts.insert(own_id.clone(), Draft { scope: place.scope, acl, origin, lists });
        }
        drafts.get_mut(&own_id)
    }

    /// An entry that is partly unknown is at its widest under one extreme, and absent under the other.
    fn entry(
        &self,
        block: &Value,
        (origin, way): (&mut Origin<'p>, &'static str),
        resource: &Resource,
    ) -> Option<RawEntry> {
        let entry = widest_entry(block, way);
        let mut keys =
            TRAFFIC.into_iter().chain(["rule_no", "rule_number", "action", "rule_action"]);
        let Some(key) = keys.find(|key| block.get(key).is_unknown()) else { return Some(entry) };
        origin.lacks(way, format!("`{key}` in the {way} of `{}`", resource.address));
        match entry.action.as_deref() {
            Some("deny") => self.view.guess.pick(Some(entry), None),
            _ => self.view.guess.pick(None, Some(entry)),
        }
    }

    /// The ACL of each subnet. What the apply writes outranks what the refresh found.
    fn holders(&self, drafts: &mut Drafts<'p>) -> BTreeMap<String, String> {
        let (view, mut claims) = (self.view, Vec::new());
        for Draft { acl, origin, .. } in drafts.values_mut().filter(|it| !it.origin.is_foreign) {
            let (resource, key) = (origin.resource, "subnet_ids");
            let listed = view.value(resource).map_or(&Value::Null, |it| it.get(key));
            let mut ids =
                listed.items().iter().filter_map(Value::text).map(String::from).collect_vec();
            if !view.plan.sets(resource, key) {
                origin.undeclared.push((SUBNETS, None));
            } else if listed.has_unknown() {
                origin.lacks(SUBNETS, format!("`{key}` of `{}`", resource.address));
                let referents = view.plan.referents(resource, key, &[Type::Subnet]).into_iter();
                ids.extend(view.guess.pick(Vec::new(), referents.map(|it| view.id(it)).collect()));
            }
            claims.extend(
                ids.into_iter().map(|id| (resource.changes(key), id, Some(acl.id.clone()))),
            );
        }
        for link in view.ever(&[Type::AclAssociation]) {
            let freed =
                link.before.iter().filter(|_| view.moment != Moment::Before && link.is_changed());
            let freed = freed.filter_map(|it| it.get("subnet_id").text());
            claims.extend(freed.map(|subnet| (true, subnet.into(), None)));
        }
        for (link, _) in view.each(&[Type::AclAssociation]) {
            let subnet = view.link(link, "subnet_id", &[Type::Subnet]).id();
            let acl = view.link(link, "network_acl_id", ACLS).id();
            if let Some(Draft { origin, .. }) = acl.as_ref().and_then(|id| drafts.get_mut(id)) {
                origin.has_part(link);
                if subnet.is_none() {
                    origin.lacks(SUBNETS, format!("`subnet_id` of `{}`", link.address));
                }
            }
            claims.extend(subnet.map(|subnet| (link.is_changed(), subnet, acl)));
        }
        claims.sort_by_key(|(is_written, ..)| *is_written);
        let last: BTreeMap<_, _> =
            claims.into_iter().map(|(_, subnet, acl)| (subnet, acl)).collect();
        last.into_iter().filter_map(|(subnet, acl)| Some((subnet, acl?))).collect()
    }

    /// A subnet that no ACL lists is in its VPC's default one, be that in the plan or not.
    fn add_default_acls(&mut self) {
        let acls = &mut self.estate.acls;
        let held: HashSet<_> =
            acls.iter().flat_map(|(_, acl)| acl.subnets.keys().cloned()).collect();
        let subnets = self.estate.networks.subnets.iter().filter(|(id, _)| !held.contains(*id));
        let mut free = subnets.map(|(id, (_, vpc))| (vpc.clone(), id.clone())).into_group_map();
        let own = acls.iter().map(|(scope, acl)| (scope.clone(), acl.vpc.clone()));
        let emptied =
            self.estate.emptied_vpcs.iter().map(|(scope, vpc)| (scope.clone(), Some(vpc.clone())));
        let mut lacking: BTreeSet<_> = own.chain(emptied).collect();
        for (scope, acl) in acls.iter().filter(|(_, acl)| acl.is_default) {
            lacking.remove(&(scope.clone(), acl.vpc.clone()));
        }
        let presumed = lacking.into_iter().filter(|(_, vpc)| vpc.is_some()).enumerate();
        acls.extend(presumed.map(|(at, (scope, vpc))| {
            (scope, Acl { id: format!("acl-default{at}"), vpc, is_default: true, ..Acl::default() })
        }));
        for (_, acl) in acls.iter_mut().filter(|(_, acl)| acl.is_default) {
            let subnets = free.remove(&acl.vpc).into_iter().flatten();
            acl.subnets.extend(subnets.map(|id| (id.clone(), id)));
        }
    }
}

fn direction(rule: &Value) -> (usize, &'static str) {
    if rule.get("egress").is_true() { (1, "egress") } else { (0, "ingress") }
}

/// A block and a rule resource name the number and the action differently.
fn widest_entry(block: &Value, way: &str) -> RawEntry {
    let text = |keys: &[&str], widest: &str| match block.any(keys) {
        Value::Unknown => Some(widest.into()),
        value => value.word(),
    };
    let number = |keys: &[&str], widest| match block.any(keys) {
        Value::Unknown => Some(widest),
        value => value.number(),
    };
    let ipv4_cidr = text(&["cidr_block"], "0.0.0.0/0");
    RawEntry {
        egress: Some(way == "egress"),
        number: number(&["rule_no", "rule_number"], 1),
        action: text(&["action", "rule_action"], "allow"),
        protocol: text(&["protocol"], "-1"),
        ipv6_cidr: text(&["ipv6_cidr_block"], "::/0").filter(|_| ipv4_cidr.is_none()),
        ipv4_cidr,
        // The provider sends 0 for what the code leaves out.
        from_port: number(&["from_port"], 0).or(Some(0)),
        to_port: number(&["to_port"], u16::MAX.into()).or(Some(0)),
        icmp_type: number(&["icmp_type"], -1).or(Some(0)),
        icmp_code: number(&["icmp_code"], -1).or(Some(0)),
    }
}
