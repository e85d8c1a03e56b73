//! What the clauses run against.

use driftless_dns::{DnsPort, model::InstanceId};
use driftless_ledger::LedgerPort;
use driftless_network::{AclPort, GroupPort};
use driftless_rds::RdsPort;
use driftless_reconcile::Scope;

#[derive(Clone, Copy)]
pub struct Ports<'a> {
    pub dns: &'a dyn DnsPort,
    pub acls: &'a dyn AclPort,
    pub groups: &'a dyn GroupPort,
    pub rds: &'a dyn RdsPort,
    pub ledger: &'a dyn LedgerPort,
}

/// What no port can create, by the ids that the cloud chose.
///
/// These must exist too, with one day of backups, no protection and no log exports: the PostgreSQL
/// instances `orders` (tagged `env=prod`), `logs`, `queue` and `stopped` (which is), and the Aurora
/// cluster `ledger` with its member `ledger-1`. So must the DB subnet group `main`.
#[derive(serde::Deserialize)]
pub struct Fixtures {
    pub scope: Scope,
    pub vpc: String,
    /// The only one in `vpc`, named `app`.
    pub subnet: String,
    /// `corp.example`, private to `vpc`.
    pub zone: String,
    /// `corp.example` as well.
    pub public_zone: String,
    /// At 10.0.1.5 in `vpc`, and named `web`.
    pub running: InstanceId,
    /// It had a public address while it ran.
    pub stopped: InstanceId,
    pub terminated: InstanceId,
    pub database_vpc: String,
    pub table: String,
}

/// What one clause is given.
pub(crate) struct Subject<'a> {
    pub ports: Ports<'a>,
    pub given: &'a Fixtures,
    pub scope: &'a Scope,
    /// Unique to the clause. It goes into the name of all that the clause creates.
    pub label: String,
}
