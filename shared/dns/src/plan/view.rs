//! What is known of one zone: all of it, or only some names.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap},
};

use super::Unit;
use crate::model::{Batch, Claim, DnsName, Line, RecordSet, RecordType, Registry, Routing, SetKey};

#[derive(Debug, Default)]
pub struct ZoneView {
    /// A name that was read and has no records maps to an empty list.
    names: HashMap<DnsName, Vec<RecordSet>>,
    /// Of every scope and installation. `None` is a claim that this release cannot read.
    claims: BTreeMap<DnsName, Option<Claim>>,
    /// Made when first needed, which in a zone with no drift is never.
    listed_by: OnceCell<HashMap<SetKey, Vec<DnsName>>>,
    pub is_whole: bool,
    pub has_own_claims: bool,
    /// The name that this installation's claims are beneath, once all of those have been read.
    claims_root: Option<DnsName>,
}

impl ZoneView {
    pub fn whole(zone: &DnsName, sets: Vec<RecordSet>) -> Self {
        let mut view = Self { is_whole: true, ..Self::default() };
        sets.into_iter().for_each(|set| view.add(zone, set));
        // Inserted in order, they have left the tree's nodes half empty.
        view.claims = view.claims.into_iter().collect();
        view
    }

    /// From all the claims of the scope being run, and nothing else.
    pub fn of_own_claims(zone: &DnsName, claims: Vec<RecordSet>) -> Self {
        Self { is_whole: false, has_own_claims: true, ..Self::whole(zone, claims) }
    }

    /// From all that is beneath the installation's `root`, and nothing else.
    pub fn of_all_claims(zone: &DnsName, root: DnsName, claims: Vec<RecordSet>) -> Self {
        Self { claims_root: Some(root), ..Self::of_own_claims(zone, claims) }
    }

    pub fn has_all_claims(&self) -> bool {
        self.is_whole || self.claims_root.is_some()
    }

    /// Records that `sets` are all that `name` has.
    pub fn learn(&mut self, zone: &DnsName, name: DnsName, sets: Vec<RecordSet>) {
        self.names.entry(name).or_default();
        sets.into_iter().for_each(|set| self.add(zone, set));
    }

    fn add(&mut self, zone: &DnsName, set: RecordSet) {
        if is_claim_shaped(&set) && Registry::labels_of(&set.name, zone).is_some() {
            self.claims.insert(set.name.clone(), Claim::parse(&set));
            self.listed_by.take();
        }
        self.names.entry(set.name.clone()).or_insert_with(room_for_one).push(set);
    }

    pub fn knows(&self, name: &DnsName) -> bool {
        self.is_whole
            || self.names.contains_key(name)
            || self.claims_root.as_ref().is_some_and(|root| name.is_within(root))
    }

    /// Ask [`Self::knows`] first: a name that was not read looks empty too.
    pub fn at(&self, name: &DnsName) -> &[RecordSet] {
        self.names.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, key: &SetKey) -> Option<&RecordSet> {
        self.at(&key.name).iter().find(|set| set.has_key(key))
    }

    pub fn sets(&self) -> impl Iterator<Item = &RecordSet> {
        self.names.values().flatten()
    }

    pub fn claims(&self) -> &BTreeMap<DnsName, Option<Claim>> {
        &self.claims
    }

    pub fn claim_record(&self, name: &DnsName) -> Option<&RecordSet> {
        self.at(name).iter().find(|set| is_claim_shaped(set))
    }

    /// Whether the zone is seen to be as `unit` would leave it.
    pub fn shows(&self, unit: &Unit) -> bool {
        let Batch { deletes, creates } = &unit.batch;
        let is_live = |set: &RecordSet| {
            self.at(&set.name)
                .iter()
                .any(|live| live.kind == set.kind && live.means_the_same_as(set))
        };
        let is_replaced = |old: &RecordSet| creates.iter().any(|new| new.has_key(&old.key()));
        (self.has_own_claims || self.knows(&unit.claim_name))
            && creates.iter().all(is_live)
            && deletes.iter().all(|old| is_replaced(old) || !is_live(old))
    }

    /// Each known claim that lists `key`, and what it says.
    pub fn listing<'a>(&'a self, key: &SetKey) -> impl Iterator<Item = (&'a DnsName, &'a Line)> {
        let claims = self.listed_by.get_or_init(|| self.index()).get(key).into_iter().flatten();
        claims
            .filter_map(move |name| Some((name, self.claims.get(name)?.as_ref()?.lines.get(key)?)))
    }

    fn index(&self) -> HashMap<SetKey, Vec<DnsName>> {
        let mut listed_by = HashMap::new();
        for (name, claim) in &self.claims {
            for key in claim.iter().flat_map(|claim| claim.lines.keys()) {
                listed_by.entry(key.clone()).or_insert_with(room_for_one).push(name.clone());
            }
        }
        listed_by
    }
}

/// Nearly every list here has one item, and an empty `Vec` would grow to four.
fn room_for_one<T>() -> Vec<T> {
    Vec::with_capacity(1)
}

fn is_claim_shaped(set: &RecordSet) -> bool {
    set.kind == RecordType::Txt && set.routing == Routing::Simple
}
