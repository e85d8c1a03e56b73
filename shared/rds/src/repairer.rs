//! Joins the planner to the port.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use async_trait::async_trait;
use driftless_policy::Entry;
use driftless_reconcile::{
    Applicability, CloudResult, Fault, Judgement, Kind, Lag, Plan, Relation, Repairer, Run, Scope,
    Tags, Targets,
};
use itertools::Itertools;

use crate::{
    Database, Edit, Listed, ParameterGroup, RdsEntry, RdsPort, Setting, Subject, audit,
    entry::Consent,
    listing,
    logs::{self, Exportable},
    maintenance, parameters, planner, snapshot,
    writer::Writer,
};

/// Instances and clusters. [`Rds`](crate::Rds) adds their snapshots.
pub struct Databases {
    port: Rc<dyn RdsPort>,
    entries: Vec<Entry<RdsEntry>>,
    /// By scope, engine and version. A failure is kept only until the next listing.
    log_types: RefCell<BTreeMap<(Scope, String, String), Exportable>>,
    /// It reads the parameters that people have set, in place of those that entries name.
    is_importing: bool,
}

impl Databases {
    pub fn new(port: Rc<dyn RdsPort>, mut entries: Vec<Entry<RdsEntry>>) -> Self {
        entries.retain(|entry| entry.body.is_about_databases());
        Self { port, entries, log_types: RefCell::default(), is_importing: false }
    }

    pub(crate) fn importing(self) -> Self {
        Self { is_importing: true, ..self }
    }

    /// Reads what only some plans need to know.
    async fn complete(
        &self,
        run: &Run<'_>,
        subject: &mut Subject,
        reader: &mut parameters::Reader<'_>,
    ) {
        self.look_up_log_types(run, subject).await;
        if !self.is_importing {
            reader.fill(&self.entries, subject).await;
            self.find_snoozed_user(run, subject).await;
        } else if !self.plan(subject).matched.is_empty() && subject.parameters.can_be_changed() {
            reader.read(subject, BTreeSet::new()).await;
        }
        let known = subject.maintenance.take();
        let may_hasten = self.entries.iter().any(|entry| entry.body.consent.apply_immediately);
        let is_urgent =
            |edit: &&Edit| edit.setting().is_some_and(|it| it.request.apply_immediately);
        if may_hasten && self.plan(subject).edits().iter().any(is_urgent) {
            let read = run.retry.call(|| maintenance::read(&*self.port, run.scope, subject)).await;
            let unknown = |error| vec![format!("maintenance that could not be read ({error})")];
            subject.maintenance = Some(read.unwrap_or_else(unknown));
        } else {
            subject.maintenance = known;
        }
    }

    /// A write to a parameter group would reach a database that is to be left alone.
    async fn find_snoozed_user(&self, run: &Run<'_>, subject: &mut Subject) {
        subject.parameters.snoozed_user = None;
        let is_shared =
            subject.parameters.users.len() > 1 && !subject.parameters.managed.is_empty();
        if !is_shared || self.plan(subject).edits().iter().all(|it| it.parameter().is_none()) {
            return;
        }
        for Listed { database: user, .. } in subject.parameters.users.clone().iter() {
            let name = user.id.to_string();
            if user.id != subject.database.id && run.is_snoozed(&name, Some(&user.tags)).await {
                subject.parameters.snoozed_user = Some(name);
                return;
            }
        }
    }

    async fn look_up_log_types(&self, run: &Run<'_>, subject: &mut Subject) {
        let database = &subject.database;
        let needs_them = |Entry { body, .. }: &Entry<RdsEntry>| {
            body.settings
                .get(&Setting::LogExports)
                .is_some_and(|desired| logs::needs_lookup(desired, database))
                && subject.family().any(|each| subject.is_selected(each, &body.selector))
        };
        if database.family().is_some()
            && subject.has(Setting::LogExports)
            && self.entries.iter().any(needs_them)
        {
            subject.exportable = Some(self.exportable(run, database).await);
        }
    }

    async fn exportable(&self, run: &Run<'_>, database: &Database) -> Exportable {
        let Database { engine, engine_version: version, .. } = database;
        if version.is_empty() {
            return Err("RDS did not give the engine's version".into());
        }
        let key = (run.scope.clone(), engine.clone(), version.clone());
        if let Some(known) = self.log_types.borrow().get(&key) {
            return known.clone();
        }
        let read = run.retry.call(|| self.port.exportable_log_types(run.scope, engine, version));
        let answer = match read.await {
            Ok(types) if types.is_empty() => Err(format!("RDS lists none for {engine} {version}")),
            answer => answer.map_err(|error| error.to_string()),
        };
        self.log_types.borrow_mut().insert(key, answer.clone());
        answer
    }

    async fn read_again(&self, run: &Run<'_>, seen: &Database) -> CloudResult<Option<Listed>> {
        match run.retry.call(|| self.port.listed(run.scope, &seen.id)).await {
            Ok(mut fresh) => {
                fresh.database.vpc = fresh.database.vpc.or_else(|| seen.vpc.clone());
                Ok(Some(fresh))
            }
            Err(error) if error.fault == Fault::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

#[async_trait(?Send)]
impl Repairer for Databases {
    const KIND: Kind = Kind::Rds;
    /// RDS can show the old value, as `available` and with nothing queued, for a minute or so.
    const LAG: Lag = Lag::Long(Duration::from_mins(5));
    type Resource = Subject;
    type Edit = Edit;

    fn name_of(&self, subject: &Subject) -> String {
        subject.database.id.to_string()
    }

    fn tags_of<'r>(&self, subject: &'r Subject) -> Option<&'r Tags> {
        Some(&subject.database.tags)
    }

    fn display_name(&self, subject: &Subject) -> Option<String> {
        Some(subject.database.id.identifier().into())
    }

    fn applicability(&self, subject: &Subject) -> Vec<Applicability> {
        let of = |Entry { source, body }: &Entry<RdsEntry>| {
            let relation = match body.selector.relation(&subject.seen(), subject.read_at) {
                Relation::Applies if subject.database.family().is_none() => {
                    let engine = &subject.database.engine;
                    Relation::Unmatched(format!("Driftless leaves the engine `{engine}` alone"))
                }
                relation => relation,
            };
            Applicability::new(source, relation)
        };
        self.entries.iter().map(of).collect()
    }

    fn snapshot(&self, subject: &Subject) -> serde_json::Value {
        snapshot::of(subject)
    }

    fn marks(&self, subject: &Subject) -> Vec<String> {
        subject.seen().marks(&self.entries)
    }

    /// Lists the whole scope even for one event: a page holds 100, and relatives are needed too.
    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Subject>> {
        let all = listing::read(&*self.port, run).await?;
        self.log_types.borrow_mut().retain(|_, answer| answer.is_ok());
        let mut subjects = Subject::gather(run.scope, &all, targets, run.clock.now());
        let reader = &mut parameters::Reader::new(&*self.port, run);
        for subject in &mut subjects {
            self.complete(run, subject, reader).await;
        }
        Ok(subjects)
    }

    async fn refresh(&self, run: &Run<'_>, subject: &Subject) -> CloudResult<Option<Subject>> {
        let Some(listed) = self.read_again(run, &subject.database).await? else {
            return Ok(None);
        };
        let is_moved = ParameterGroup::of(&listed) != subject.parameters.group;
        if is_moved && !subject.parameters.managed.is_empty() {
            // Only a listing tells who else has its new parameter group.
            let targets = Targets::one(self.name_of(subject), Default::default());
            let mut family = self.observe(run, &targets).await?.into_iter();
            return Ok(family.find(|it| it.database.id == subject.database.id));
        }
        let Listed { database, facts, .. } = listed;
        let mut fresh = Subject { database, facts, read_at: run.clock.now(), ..subject.clone() };
        // What relatives have queued matters only to an entry that may release it.
        if self.entries.iter().any(|entry| entry.body.consent != Consent::default()) {
            fresh.relatives.clear();
            for relative in &subject.relatives {
                fresh.relatives.extend(self.read_again(run, relative).await?.map(|it| it.database));
            }
        }
        self.complete(run, &mut fresh, &mut parameters::Reader::new(&*self.port, run)).await;
        Ok(Some(fresh))
    }

    fn plan(&self, subject: &Subject) -> Plan<Edit> {
        planner::plan(&self.entries, subject)
    }

    fn judge(&self, subject: &Subject, plan: &Plan<Edit>) -> Vec<Judgement> {
        audit::judge(&self.entries, subject, plan)
    }

    async fn write(
        &self,
        run: &Run<'_>,
        subject: &mut Subject,
        edits: &[&Edit],
    ) -> CloudResult<()> {
        // A change to the group makes its databases busy, so it goes last.
        let settings = edits.iter().filter_map(|edit| edit.setting()).collect_vec();
        Writer::new(&*self.port, run, subject).write(&settings).await?;
        let updates = edits.iter().filter_map(|edit| edit.parameter()).collect_vec();
        parameters::write(&*self.port, run, &mut subject.parameters, &updates).await
    }
}
