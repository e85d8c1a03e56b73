//! Reads the parameters that entries need, in one call for each group.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use driftless_policy::Entry;
use driftless_reconcile::{CloudResult, Run};
use itertools::Itertools;

use super::{Parameter, ParameterGroup, Which, logs};
use crate::{Class, RdsEntry, RdsPort, Subject, database::Layout};

type Answer = CloudResult<Rc<BTreeMap<String, Parameter>>>;

/// Keeps its answers, so it serves one listing or one second read.
pub(crate) struct Reader<'a> {
    port: &'a dyn RdsPort,
    run: &'a Run<'a>,
    answers: BTreeMap<(ParameterGroup, BTreeSet<String>), Answer>,
}

impl<'a> Reader<'a> {
    pub fn new(port: &'a dyn RdsPort, run: &'a Run<'a>) -> Self {
        Self { port, run, answers: BTreeMap::new() }
    }

    pub async fn fill(&mut self, entries: &[Entry<RdsEntry>], subject: &mut Subject) {
        let database = &subject.database;
        let follows_cluster =
            database.id.class() == Class::Instance && database.layout() == Layout::MultiAzCluster;
        if follows_cluster || database.family().is_none() {
            return;
        }
        let is_relevant = |entry: &&Entry<RdsEntry>| {
            subject.family().any(|each| subject.is_selected(each, &entry.body.selector))
        };
        let relevant = entries.iter().filter(is_relevant).collect_vec();
        let managed: BTreeSet<_> =
            relevant.iter().flat_map(|entry| entry.body.parameters.keys()).cloned().collect();
        let mut names = managed.clone();
        names.extend(logs::names(&relevant, subject).into_iter().map(Into::into));
        subject.parameters.managed = managed;
        if !names.is_empty() {
            self.read(subject, names).await;
        }
    }

    /// With no `names`, it reads those that someone has set.
    pub async fn read(&mut self, subject: &mut Subject, names: BTreeSet<String>) {
        let Some(group) = subject.parameters.group.clone() else { return };
        let key = (group, names);
        if !self.answers.contains_key(&key) {
            let ((group, names), Run { scope, retry, .. }) = (&key, self.run);
            let which = if names.is_empty() { Which::SetByUser } else { Which::Named(names) };
            let read = retry.call(|| self.port.parameters(scope, group, which)).await;
            let by_name = |all: Vec<Parameter>| {
                Rc::new(all.into_iter().map(|it| (it.name.to_ascii_lowercase(), it)).collect())
            };
            self.answers.insert(key.clone(), read.map(by_name));
        }
        subject.parameters.values = self.answers.get(&key).cloned();
    }
}
