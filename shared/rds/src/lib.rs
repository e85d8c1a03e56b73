//! Holds the settings of RDS instances and clusters to the policy, without causing an outage.
//!
//! To add a setting, give it a row in [`Setting`]'s table and map it in `shared/aws`.

mod audit;
mod database;
mod desired;
mod engine;
mod entry;
mod facts;
mod joint;
mod kind;
mod listing;
mod logs;
mod maintenance;
mod parameters;
mod planner;
mod port;
mod reconciler;
mod repairer;
mod request;
mod setting;
mod snapshot;
mod snapshots;
mod subject;
mod undo;
mod value;
mod window;
mod writer;

pub use database::{Class, Database, DatabaseId, Listed};
pub use desired::RoleArn;
pub use engine::usual_log_types;
pub use entry::RdsEntry;
pub use facts::Facts;
pub use kind::RdsKind;
pub use parameters::{Parameter, ParameterGroup, ParameterUpdate, Which};
pub use port::RdsPort;
pub use reconciler::Rds;
pub use repairer::Databases;
pub use request::{Edit, Request};
pub use setting::Setting;
pub use snapshots::{DbSnapshot, SnapshotId};
pub use subject::Subject;
pub use value::{Update, Value};
pub use window::Window;
