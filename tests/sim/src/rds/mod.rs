//! RDS instances and clusters.
//!
//! It enforces: a request is all or nothing; a busy or stopped database takes none; log exports are
//! a difference, in the engine's own types; a member takes no setting of its cluster; retention has
//! bounds, is locked by AWS Backup, and is queued when it goes to or from 0; listings are paged.
//! Multi-AZ and IAM authentication are queued too, and `ApplyImmediately` releases the whole queue.
//! A monitoring interval and its role come together. Engines, replicas and the members of Multi-AZ
//! clusters refuse what they lack. `ApplyImmediately` starts pending maintenance.
//!
//! Unlike AWS, a change shows at once unless [`Rds::lag`] says otherwise, log types do not depend
//! on the engine's version, and a replica copies nothing.

mod parameters;
mod settings;
mod snapshots;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use async_trait::async_trait;
use driftless_rds::{
    Class, Database, DatabaseId, DbSnapshot, Facts, Listed, Parameter, ParameterGroup,
    ParameterUpdate, RdsPort, Request, Setting, SnapshotId, Update, Value, Which, Window,
};
use driftless_reconcile::{CloudResult, Scope};
use tokio::time::Instant;

use self::settings::{Relations, apply, log_types};
use crate::{
    Cloud,
    refusal::{Answer, Refusal, refuse},
};

const PAGE: usize = 100;
const SUBNET_GROUP: &str = "main";
/// Where every database is.
pub const VPC: &str = "vpc-0db";

#[derive(Clone, Default)]
pub struct Rds {
    pub(crate) databases: RefCell<BTreeMap<String, Database>>,
    /// What reads give in place of the truth, and until when.
    stale: RefCell<BTreeMap<String, (Database, Instant)>>,
    lag: Cell<Option<(&'static str, Duration)>>,
    requests: RefCell<Vec<String>>,
    replicas: RefCell<BTreeSet<String>>,
    maintenance: RefCell<BTreeMap<String, Vec<String>>>,
    facts: RefCell<BTreeMap<String, Facts>>,
    parameter_groups: RefCell<BTreeMap<String, parameters::Group>>,
    /// Each with whether it is public.
    snapshots: RefCell<BTreeMap<String, (DbSnapshot, bool)>>,
}

impl Rds {
    /// Adds `db:NAME` or `cluster:NAME`: available, unprotected, private, with 1 day and no logs.
    pub fn add(&self, name: &str, engine: &str) -> Handle<'_> {
        let id = match name.split_once(':') {
            Some(("db", identifier)) => DatabaseId::new(Class::Instance, identifier),
            Some(("cluster", identifier)) => DatabaseId::new(Class::Cluster, identifier),
            _ => panic!("`{name}` is neither db:NAME nor cluster:NAME"),
        };
        let is_instance = id.class() == Class::Instance;
        let mut current = BTreeMap::from([
            (Setting::LogExports, Value::Names([].into())),
            (Setting::DeletionProtection, Value::Flag(false)),
            (Setting::BackupRetentionDays, Value::Number(1)),
            (Setting::MultiAz, Value::Flag(false)),
            (Setting::IamAuthentication, Value::Flag(false)),
            (Setting::AutoMinorVersionUpgrade, Value::Flag(false)),
            (Setting::CopyTagsToSnapshot, Value::Flag(false)),
            (Setting::PerformanceInsights, Value::Flag(false)),
            (Setting::MonitoringInterval, Value::Number(0)),
            (Setting::MonitoringRole, Value::Nothing),
            (Setting::BackupWindow, Value::Window(Window::daily("03:00-03:30").unwrap())),
            (
                Setting::MaintenanceWindow,
                Value::Window(Window::weekly("mon:01:00-mon:02:00").unwrap()),
            ),
            (Setting::SecurityGroups, Value::names(["sg-0a"])),
        ]);
        current.extend(is_instance.then_some((Setting::PubliclyAccessible, Value::Flag(false))));
        // RDS describes an Aurora cluster with these only once they were set on the cluster.
        if !is_instance && engine.starts_with("aurora") {
            current.remove(&Setting::PerformanceInsights);
            current.remove(&Setting::MonitoringInterval);
        }
        let database = Database {
            id,
            cluster: None,
            engine: engine.into(),
            engine_version: "1.0".into(),
            status: "available".into(),
            vpc: is_instance.then(|| VPC.into()),
            subnet_group: Some(SUBNET_GROUP.into()),
            tags: BTreeMap::new(),
            current,
            pending: BTreeMap::new(),
            other_pending: BTreeSet::new(),
            is_under_aws_backup: false,
        };
        self.databases.borrow_mut().insert(name.into(), database);
        self.get(name)
    }

    pub fn get(&self, name: &str) -> Handle<'_> {
        Handle { rds: self, name: name.into() }
    }

    /// After each write, a database reads with its old values and this `status` for a while.
    pub fn lag(&self, status: &'static str, duration: Duration) {
        self.lag.set(Some((status, duration)));
    }

    /// The maintenance window comes, and every queued setting takes effect.
    pub fn open_window(&self) {
        for database in self.databases.borrow_mut().values_mut() {
            for (setting, update) in std::mem::take(&mut database.pending) {
                database.current.insert(setting, database.current[&setting].after(&update));
            }
        }
    }

    /// The modifications that arrived since this was last asked, rejected ones included.
    pub fn take_requests(&self) -> Vec<String> {
        self.requests.take()
    }

    fn read(&self, name: &str) -> Answer<Database> {
        match (self.databases.borrow().get(name), self.stale.borrow().get(name)) {
            (None, _) => {
                let is_cluster = name.starts_with("cluster:");
                let code = if is_cluster { "DBClusterNotFoundFault" } else { "DBInstanceNotFound" };
                Err(Refusal::reply(404, code, format!("{name} not found")))
            }
            (_, Some((old, until))) if Instant::now() < *until => Ok(old.clone()),
            (Some(database), _) => Ok(database.clone()),
        }
    }

    fn listed(&self, database: Database) -> Listed {
        let name = database.id.to_string();
        let facts = self.facts.borrow().get(&name).cloned().unwrap_or_default();
        Listed::new(database, self.replicas.borrow().contains(&name)).with_facts(facts)
    }

    fn page(&self, class: Class, skip: usize) -> Answer<Vec<Database>> {
        let databases = self.databases.borrow();
        let of_class = databases.iter().filter(|(_, database)| database.id.class() == class);
        of_class.skip(skip).take(PAGE).map(|(name, _)| self.read(name)).collect()
    }

    fn modify(&self, name: String, request: &Request) -> Answer<()> {
        let mut parameters: Vec<String> = request.updates.iter().map(parameter).collect();
        parameters.extend(request.apply_immediately.then(|| "ApplyImmediately".into()));
        self.requests.borrow_mut().push(format!("{name} {}", parameters.join(" ")));
        let seen = self.read(&name)?;
        if !["available", "storage-optimization"].contains(&seen.status.as_str()) {
            let code = match seen.id.class() {
                Class::Cluster => "InvalidDBClusterStateFault",
                Class::Instance => "InvalidDBInstanceState",
            };
            return refuse(code, format!("it is {}", seen.status));
        }
        let before = self.databases.borrow()[&name].clone();
        let mut after = before.clone();
        let interval = request.updates.get(&Setting::MonitoringInterval);
        let monitors = interval.is_some_and(|seconds| *seconds != Update::Set(Value::Number(0)));
        if monitors != request.updates.contains_key(&Setting::MonitoringRole) {
            return refuse("InvalidParameterCombination", "interval and role");
        }
        let relations = Relations {
            cluster: before.cluster.as_ref().and_then(|id| self.read(&id.to_string()).ok()),
            is_replica: self.replicas.borrow().contains(&name),
        };
        for (setting, update) in &request.updates {
            apply(&mut after, &relations, setting, update)?;
        }
        if request.apply_immediately {
            after.other_pending.clear();
            self.maintenance.borrow_mut().remove(&name);
            for (setting, update) in std::mem::take(&mut after.pending) {
                after.current.insert(setting, after.current[&setting].after(&update));
            }
        }
        if after == before {
            return refuse("InvalidParameterCombination", "No modifications were requested");
        }
        if let Some((status, duration)) = self.lag.get() {
            let old = Database { status: status.into(), ..seen };
            self.stale.borrow_mut().insert(name.clone(), (old, Instant::now() + duration));
        }
        self.databases.borrow_mut().insert(name, after);
        Ok(())
    }
}

/// `DeletionProtection=true`, or `LogExports=+audit-error`.
fn parameter((setting, update): (&Setting, &Update)) -> String {
    let value = match update {
        Update::Set(value) => value.to_string(),
        Update::Toggle { enable, disable } => {
            let enabled = enable.iter().map(|name| format!("+{name}"));
            enabled.chain(disable.iter().map(|name| format!("-{name}"))).collect()
        }
    };
    format!("{setting:?}={value}")
}

/// Reads and changes one database behind the engine's back.
pub struct Handle<'a> {
    rds: &'a Rds,
    name: String,
}

impl Handle<'_> {
    pub fn edit(self, change: impl FnOnce(&mut Database)) -> Self {
        change(self.rds.databases.borrow_mut().get_mut(&self.name).unwrap());
        self
    }

    pub fn facts(self, change: impl FnOnce(&mut Facts)) -> Self {
        change(self.rds.facts.borrow_mut().entry(self.name.clone()).or_default());
        self
    }

    pub fn with(self, setting: Setting, value: Value) -> Self {
        self.edit(|database| drop(database.current.insert(setting, value)))
    }

    pub fn queued(self, setting: Setting, update: Update) -> Self {
        self.edit(|database| drop(database.pending.insert(setting, update)))
    }

    pub fn status(self, status: &str) -> Self {
        self.edit(|database| database.status = status.into())
    }

    pub fn member_of(self, cluster: &str) -> Self {
        self.edit(|database| database.cluster = Some(DatabaseId::new(Class::Cluster, cluster)))
    }

    pub fn replica(self) -> Self {
        self.rds.replicas.borrow_mut().insert(self.name.clone());
        self
    }

    /// Has a maintenance action wait for it, such as `db-upgrade`.
    pub fn due_for(self, action: &str) -> Self {
        self.rds.maintenance.borrow_mut().entry(self.name.clone()).or_default().push(action.into());
        self
    }

    pub fn maintenance(&self) -> Vec<String> {
        self.rds.maintenance.borrow().get(&self.name).cloned().unwrap_or_default()
    }

    pub fn value(&self, setting: Setting) -> Value {
        self.rds.databases.borrow()[&self.name].current[&setting].clone()
    }

    pub fn pending(&self, setting: Setting) -> Option<Update> {
        self.rds.databases.borrow()[&self.name].pending.get(&setting).cloned()
    }
}

fn describe_action(class: Class) -> &'static str {
    match class {
        Class::Cluster => "DescribeDBClusters",
        Class::Instance => "DescribeDBInstances",
    }
}

#[async_trait(?Send)]
impl RdsPort for Cloud {
    async fn databases(&self, _: &Scope, class: Class) -> CloudResult<Vec<Database>> {
        let mut all = Vec::new();
        loop {
            let page =
                self.serve(describe_action(class), || self.rds.page(class, all.len())).await?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    async fn listing(&self, scope: &Scope, class: Class) -> CloudResult<Vec<Listed>> {
        Ok(self.databases(scope, class).await?.into_iter().map(|it| self.rds.listed(it)).collect())
    }

    async fn listed(&self, scope: &Scope, id: &DatabaseId) -> CloudResult<Listed> {
        Ok(self.rds.listed(self.database(scope, id).await?))
    }

    async fn parameters(
        &self,
        _: &Scope,
        group: &ParameterGroup,
        which: Which<'_>,
    ) -> CloudResult<Vec<Parameter>> {
        self.serve("DescribeDBParameters", || Ok(self.rds.describe_parameters(group, which))).await
    }

    async fn modify_parameters(
        &self,
        _: &Scope,
        ParameterGroup { name, .. }: &ParameterGroup,
        updates: &[&ParameterUpdate],
    ) -> CloudResult<()> {
        let update = || self.rds.update_parameters(name, updates);
        self.serve_write("ModifyDBParameterGroup", name, update).await
    }

    async fn snapshots(&self, _: &Scope, class: Class) -> CloudResult<Vec<DbSnapshot>> {
        let list = || {
            let all = self.rds.snapshots.borrow();
            Ok(all.values().map(|it| &it.0).filter(|it| it.id.class == class).cloned().collect())
        };
        self.serve("DescribeDBSnapshots", list).await
    }

    async fn is_public(&self, _: &Scope, id: &SnapshotId) -> CloudResult<bool> {
        self.serve("DescribeDBSnapshotAttributes", || self.rds.sharing(id)).await
    }

    async fn set_public(&self, _: &Scope, id: &SnapshotId, is_public: bool) -> CloudResult<()> {
        let share = || self.rds.share(id, is_public);
        self.serve_write("ModifyDBSnapshotAttribute", &id.to_string(), share).await
    }

    async fn pending_maintenance(&self, _: &Scope, id: &DatabaseId) -> CloudResult<Vec<String>> {
        let list = || Ok(self.rds.get(&id.to_string()).maintenance());
        self.serve("DescribePendingMaintenanceActions", list).await
    }

    async fn database(&self, _: &Scope, id: &DatabaseId) -> CloudResult<Database> {
        self.serve(describe_action(id.class()), || self.rds.read(&id.to_string())).await
    }

    async fn vpc_names(&self, scope: &Scope) -> CloudResult<driftless_policy::VpcNames> {
        driftless_network::GroupPort::vpc_names(self, scope).await
    }

    async fn subnet_group_vpcs(&self, _: &Scope) -> CloudResult<BTreeMap<String, String>> {
        self.serve("DescribeDBSubnetGroups", || Ok([(SUBNET_GROUP.into(), VPC.into())].into()))
            .await
    }

    async fn exportable_log_types(
        &self,
        _: &Scope,
        engine: &str,
        _: &str,
    ) -> CloudResult<BTreeSet<String>> {
        let types = log_types(engine).iter().map(ToString::to_string);
        self.serve("DescribeDBEngineVersions", || Ok(types.clone().collect())).await
    }

    async fn modify_database(
        &self,
        _: &Scope,
        id: &DatabaseId,
        request: &Request,
    ) -> CloudResult<()> {
        let action = match id.class() {
            Class::Cluster => "ModifyDBCluster",
            Class::Instance => "ModifyDBInstance",
        };
        self.serve_write(action, &id.to_string(), || self.rds.modify(id.to_string(), request)).await
    }
}
