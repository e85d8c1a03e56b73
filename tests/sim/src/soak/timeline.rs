//! When each fact held. Workers act on reads that lag, so they are judged on a span of time.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

/// One field of one resource, or one record of one instance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Aspect {
    pub subject: String,
    pub field: String,
}

impl Aspect {
    pub fn new(subject: &str, field: &str) -> Self {
        Self { subject: subject.into(), field: field.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// It is not as the policy wants it.
    Drifts(Aspect),
    /// The policy gives the record this value.
    Wants(Aspect, String),
    /// The record has this value, and the subject's claim says so.
    Holds(Aspect, String),
    /// The instance is stopped or has ended.
    IsDown(String),
    /// The entry gives the instance a record, or may do so.
    IsEligible { instance: String, entry: &'static str },
    /// The instance has stopped, or left the service that the entry needs, or is about to.
    HasLeft { instance: String, entry: &'static str },
    /// The instance is due a slot of the series, and has none.
    Waits { instance: String, series: String },
}

#[derive(Default)]
pub struct Timeline {
    began: BTreeMap<Fact, Instant>,
    ended: BTreeMap<Fact, Instant>,
}

impl Timeline {
    /// `facts` are all that hold from now on.
    pub fn update(&mut self, facts: BTreeSet<Fact>) {
        let now = Instant::now();
        let over = self.began.extract_if(.., |fact, _| !facts.contains(fact));
        self.ended.extend(over.map(|(fact, _)| (fact, now)));
        for fact in facts {
            self.began.entry(fact).or_insert(now);
        }
    }

    pub fn holds(&self, fact: &Fact) -> bool {
        self.began.contains_key(fact)
    }

    pub fn always(&self, fact: &Fact, since: Instant) -> bool {
        self.began.get(fact).is_some_and(|began| *began <= since)
    }

    pub fn ever(&self, fact: &Fact, since: Instant) -> bool {
        self.holds(fact) || self.ended.get(fact).is_some_and(|ended| *ended >= since)
    }

    pub fn has_drifted(&self, subject: &str, since: Instant) -> bool {
        let mut facts = self.began.keys().chain(self.ended.keys());
        facts.any(|fact| {
            matches!(fact, Fact::Drifts(it) if it.subject == subject) && self.ever(fact, since)
        })
    }
}
