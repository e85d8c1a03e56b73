//! Manual snapshots, of instances and of clusters.

use aws_sdk_rds::Client;
use driftless_rds::{Class, DbSnapshot, SnapshotId};
use driftless_reconcile::{CloudError, CloudResult, Fault};

use super::reading::tags;
use crate::{error::During, listing::list};

/// The attribute that lists who may restore a snapshot, and its value for every account.
const RESTORE: &str = "restore";
const EVERYONE: &str = "all";

/// The type `public` would list other accounts' snapshots too.
pub(super) async fn manual(rds: &Client, class: Class) -> CloudResult<Vec<DbSnapshot>> {
    // The two descriptions share no trait.
    macro_rules! read {
        ($id:ident, $source:ident, $is_encrypted:ident) => {
            |live| {
                let id = SnapshotId::new(class, live.$id()?);
                let (source, engine) = (live.$source(), live.engine());
                let mut snapshot =
                    DbSnapshot::new(id, source.unwrap_or_default(), engine.unwrap_or_default());
                (snapshot.vpc, snapshot.is_encrypted) = (live.vpc_id, live.$is_encrypted);
                snapshot.tags = tags(live.tag_list);
                Some(Ok(snapshot))
            }
        };
    }
    match class {
        Class::Cluster => {
            let request = rds.describe_db_cluster_snapshots().snapshot_type("manual");
            list!("DescribeDBClusterSnapshots", request, set_marker(marker), |page| {
                page.db_cluster_snapshots.into_iter().flatten().filter_map(read!(
                    db_cluster_snapshot_identifier,
                    db_cluster_identifier,
                    storage_encrypted
                ))
            })
        }
        Class::Instance => {
            let request = rds.describe_db_snapshots().snapshot_type("manual");
            list!("DescribeDBSnapshots", request, set_marker(marker), |page| {
                let all = page.db_snapshots.into_iter().flatten();
                all.filter_map(read!(db_snapshot_identifier, db_instance_identifier, encrypted))
            })
        }
    }
}

pub(super) async fn is_public(rds: &Client, id: &SnapshotId) -> CloudResult<bool> {
    let opens = |name: Option<&str>, values: &[String]| {
        name == Some(RESTORE) && values.iter().any(|it| it == EVERYONE)
    };
    let answer = match id.class {
        Class::Cluster => {
            let call = rds.describe_db_cluster_snapshot_attributes();
            let call = call.db_cluster_snapshot_identifier(&id.identifier);
            let answer = call.send().await.during("DescribeDBClusterSnapshotAttributes")?;
            answer.db_cluster_snapshot_attributes_result.map(|result| {
                let mut all = result.db_cluster_snapshot_attributes().iter();
                all.any(|it| opens(it.attribute_name(), it.attribute_values()))
            })
        }
        Class::Instance => {
            let call = rds.describe_db_snapshot_attributes().db_snapshot_identifier(&id.identifier);
            let answer = call.send().await.during("DescribeDBSnapshotAttributes")?;
            answer.db_snapshot_attributes_result.map(|result| {
                let mut all = result.db_snapshot_attributes().iter();
                all.any(|it| opens(it.attribute_name(), it.attribute_values()))
            })
        }
    };
    let empty = || CloudError::new(Fault::Unreachable, format!("reading {id}"), "an empty answer");
    answer.ok_or_else(empty)
}

pub(super) async fn set_public(rds: &Client, id: &SnapshotId, is_public: bool) -> CloudResult<()> {
    let [add, remove] = [is_public, !is_public].map(|is| is.then(|| vec![EVERYONE.to_owned()]));
    match id.class {
        Class::Cluster => {
            let call = rds.modify_db_cluster_snapshot_attribute().attribute_name(RESTORE);
            let call = call.db_cluster_snapshot_identifier(&id.identifier);
            let call = call.set_values_to_add(add).set_values_to_remove(remove);
            call.send().await.during("ModifyDBClusterSnapshotAttribute").map(drop)
        }
        Class::Instance => {
            let call = rds.modify_db_snapshot_attribute().attribute_name(RESTORE);
            let call = call.db_snapshot_identifier(&id.identifier);
            let call = call.set_values_to_add(add).set_values_to_remove(remove);
            call.send().await.during("ModifyDBSnapshotAttribute").map(drop)
        }
    }
}
