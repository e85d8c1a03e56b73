//! What the `forbid` of some entries makes of one rule of a group.

use driftless_reconcile::{Mode, Source, Status, Verdict};
use itertools::Itertools;

use super::{
    lists::Matched,
    prefix_lists::{Contents, ContentsById},
    rule::{LiveRule, Peer, Permission, Rule},
};
use crate::{
    cidr::Cidr,
    direction::Direction,
    forbid::{self, Breach, Forbidden},
    protocol::Protocol,
    traffic::{Service, Traffic},
};

pub struct Forbidding<'a> {
    pub direction: Direction,
    pub entries: Vec<Matched<'a>>,
    pub contents: &'a ContentsById,
}

/// An item of `forbid` that a rule offends.
pub struct Offence<'a> {
    pub entry: Matched<'a>,
    pub item: &'a Forbidden,
    /// The most that the rule may admit.
    reach: Service,
    /// The rule's range, or the ranges of its prefix list.
    sources: Vec<Cidr>,
}

/// A rule that goes, and what takes its place.
pub struct Ruling<'a> {
    pub old: &'a LiveRule,
    pub pieces: Vec<Rule>,
    /// Those that it ends.
    pub offences: Vec<Offence<'a>>,
}

impl Offence<'_> {
    fn traffic(&self) -> impl Iterator<Item = Traffic> {
        self.sources.iter().map(|&cidr| Traffic { service: self.reach, cidr })
    }

    fn breaches(&self) -> Vec<Breach> {
        self.traffic().flat_map(|traffic| self.item.breaches(&traffic)).collect()
    }

    fn can_be_cut_out(&self) -> bool {
        let parts = || self.breaches().into_iter().flat_map(|it| it.parts).collect_vec();
        self.item.narrows() && forbid::cut(self.reach, &parts(), |_| Vec::<()>::new()).is_some()
    }

    fn needs_a_split(&self) -> bool {
        self.item.splits() && self.reach.protocol() == Protocol::All && !self.can_be_cut_out()
    }

    fn split(&self, rule: &Rule) -> impl Iterator<Item = Rule> {
        let services = forbid::common_protocols(self.sources.iter().any(|it| it.is_ipv6()));
        services.filter_map(self.entry.body.stored).map(|service| Rule {
            permission: Permission { service, ..rule.permission.clone() },
            ..rule.clone()
        })
    }

    pub fn words(&self) -> String {
        self.item.words(&self.breaches())
    }

    /// Why `rule` stays, when no ruling takes it.
    pub fn excuse(&self, rule: &Permission) -> String {
        match self.item.narrows() {
            false => forbid::too_wide(rule, &self.words()),
            true => format!(
                "rule `{rule}` admits {}, and no rules can allow exactly the rest of it; {}",
                self.words(),
                forbid::SPLIT_IT
            ),
        }
    }

    /// Says so if the rule takes with it what `except` names. `others` are left.
    pub fn lockouts(&self, others: &[Traffic]) -> Vec<String> {
        self.traffic().filter_map(|traffic| self.item.lockout(&traffic, others)).collect()
    }
}

impl<'a> Forbidding<'a> {
    /// The items that are about the service of `rule`, in the entries that do not ignore it.
    fn concerned(
        &self,
        rule: &Rule,
    ) -> impl Iterator<Item = (Matched<'a>, &'a Forbidden, Service)> {
        let entries = self.entries.iter().copied().filter(|entry| !entry.body.ignores(rule));
        entries.flat_map(|entry| {
            let reach = entry.body.reach_of(&rule.permission).service;
            let items = entry.body.forbidden(self.direction).filter(move |it| it.touches(reach));
            items.map(move |item| (entry, item, reach))
        })
    }

    fn contents_of(&self, peer: &Peer) -> Option<&'a Contents> {
        let Peer::PrefixList(id) = peer else { return None };
        self.contents.get(id.as_str())
    }

    /// `permission` once for each range of its prefix list, if that is known. Otherwise itself.
    pub fn spelled_out(&self, permission: &Permission) -> Vec<Permission> {
        let Some(Contents::Ranges(ranges)) = self.contents_of(&permission.peer) else {
            return vec![permission.clone()];
        };
        ranges.iter().map(|&it| Permission { peer: Peer::Cidr(it), ..permission.clone() }).collect()
    }

    pub fn offences(&self, rule: &Rule) -> Vec<Offence<'a>> {
        let sources = match (&rule.permission.peer, self.contents_of(&rule.permission.peer)) {
            (Peer::Cidr(cidr), _) => std::slice::from_ref(cidr),
            (_, Some(Contents::Ranges(ranges))) => ranges,
            _ => return Vec::new(),
        };
        let offence =
            |(entry, item, reach)| Offence { entry, item, reach, sources: sources.to_vec() };
        let is_caught = |it: &Offence<'_>| it.traffic().any(|traffic| it.item.catches(&traffic));
        self.concerned(rule).map(offence).filter(is_caught).collect()
    }

    /// The entries that cannot judge `rule`, as its prefix list is unknown.
    pub fn doubts<Edit>(&self, rule: &Rule) -> Vec<(&'a Source, Verdict<Edit>)> {
        let permission = &rule.permission;
        let verdict = |source: &Source| match self.contents_of(&permission.peer)? {
            Contents::Ranges(_) => None,
            Contents::Changing => {
                let why = format!("the prefix list of rule `{permission}` is being changed");
                Some(match source.mode {
                    Mode::Enforce => Verdict::Wait(why),
                    Mode::Report => Verdict::Leave(Status::Pending, why),
                })
            }
            Contents::Unread(error) => {
                let why = format!("rule `{permission}` cannot be judged without its list: {error}");
                Some(Verdict::Leave(Status::Failed, why))
            }
        };
        let sources = self.concerned(rule).map(|(entry, ..)| entry.source).dedup();
        sources.filter_map(|source| Some((source, verdict(source)?))).collect()
    }

    /// First the items that narrow cut out what they forbid. Then the others judge each piece.
    pub fn ruling(&self, old: &'a LiveRule) -> Option<Ruling<'a>> {
        let mut offences = self.offences(&old.rule);
        let mut pieces = match offences.iter().find(|it| it.needs_a_split()) {
            Some(offence) => {
                let wholes = offence.split(&old.rule);
                wholes.flat_map(|whole| cut_out(&whole, &self.offences(&whole))).collect()
            }
            None => cut_out(&old.rule, &offences),
        };
        pieces.retain(|piece| !self.offences(piece).iter().any(|it| it.item.revokes(&it.sources)));
        if pieces.contains(&old.rule) {
            return None;
        }
        let is_ended = |offence: &Offence<'_>| {
            let mut left = pieces.iter().flat_map(|piece| self.offences(piece));
            offence.item.revokes(&offence.sources)
                || !left.any(|it| std::ptr::eq(it.item, offence.item))
        };
        offences.retain(is_ended);
        (!offences.is_empty()).then_some(Ruling { old, pieces, offences })
    }
}

fn cut_out(rule: &Rule, offences: &[Offence<'_>]) -> Vec<Rule> {
    let narrowing = offences.iter().filter(|it| it.can_be_cut_out()).collect_vec();
    narrowed(rule, &narrowing).unwrap_or_else(|| vec![rule.clone()])
}

/// Where a prefix list loses addresses, its ranges are written out. On other ports it stays.
fn narrowed(rule: &Rule, offences: &[&Offence<'_>]) -> Option<Vec<Rule>> {
    let Offence { entry, reach, sources, .. } = offences.first()?;
    let parts_in = |&cidr: &Cidr| {
        let traffic = Traffic { service: *reach, cidr };
        let breaches = offences.iter().flat_map(|it| it.item.breaches(&traffic));
        breaches.flat_map(|breach| breach.parts).collect_vec()
    };
    let parts = sources.iter().map(parts_in).collect_vec();
    let peers = |segment: Service| {
        let left = sources.iter().zip(&parts).flat_map(|(source, parts)| {
            let holes = parts.iter().filter(|part| part.service.intersection(segment).is_some());
            source.without_any(&holes.map(|part| part.cidr).collect_vec())
        });
        match left.collect_vec() {
            left if left == *sources => vec![rule.permission.peer.clone()],
            left => left.into_iter().unique().map(Peer::Cidr).collect(),
        }
    };
    let piece = |(service, peer): (Service, Peer)| {
        let service = if service == *reach { rule.permission.service } else { service };
        let permission = Permission { service: (entry.body.stored)(service)?, peer };
        Some(Rule { permission, description: rule.description.clone() })
    };
    Some(forbid::cut(*reach, &parts.concat(), peers)?.into_iter().filter_map(piece).collect())
}
