use driftless_reconcile::Kind;

use crate::{
    About, Calls, Event, Function, Naming, News, On, Permission, Profile, ResourceType, Tagging,
};

const INSTANCE: ResourceType = ResourceType {
    kind: Kind::Rds,
    service: "rds",
    type_name: "db",
    prefix: "db:",
    naming: Naming::Chosen,
    tagging: Tagging::Rds,
};
const CLUSTER: ResourceType = ResourceType { type_name: "cluster", prefix: "cluster:", ..INSTANCE };

const ID_KEYS: &[&str] = &["SourceIdentifier", "SourceArn"];
const CREATING: &[&str] = &["Create*", "Restore*"];
/// These name a database, and leave its settings alone.
const BESIDE: &[&str] = &["*Snapshot*", "*Parameter*", "*Endpoint*", "*Backup*"];

pub const PROFILE: Profile = Profile {
    policy_key: "rds",
    function: Function::Rds,
    can_import: true,
    resource_types: &[&INSTANCE, &CLUSTER],
    other_names: &["snapshot:NAME", "cluster-snapshot:NAME"],
    events: &[
        Event {
            detail_type: "RDS DB Instance Event",
            resource_type: &INSTANCE,
            id_keys: ID_KEYS,
            new_states: &[],
            news: News::Change,
        },
        Event {
            detail_type: "RDS DB Cluster Event",
            resource_type: &CLUSTER,
            id_keys: ID_KEYS,
            new_states: &[],
            news: News::Change,
        },
    ],
    calls: &[
        Calls {
            service: "rds",
            names: &[
                "CreateDBCluster",
                "ModifyDBCluster",
                "PromoteReadReplicaDBCluster",
                "RestoreDBClusterFromS3",
                "RestoreDBClusterFromSnapshot",
                "RestoreDBClusterToPointInTime",
                "StartDBCluster",
            ],
            also: &["*DBCluster*"],
            except: BESIDE,
            about: About::Resources {
                resource_type: &CLUSTER,
                id_paths: &["dBClusterIdentifier", "newDBClusterIdentifier", "dBClusterArn"],
                creating: CREATING,
            },
        },
        Calls {
            service: "rds",
            names: &[
                "CreateDBInstance",
                "CreateDBInstanceReadReplica",
                "ModifyDBInstance",
                "PromoteReadReplica",
                "RestoreDBInstanceFromDBSnapshot",
                "RestoreDBInstanceFromS3",
                "RestoreDBInstanceToPointInTime",
                "StartDBInstance",
            ],
            also: &["*DBInstance*", "*ReadReplica*"],
            except: BESIDE,
            about: About::Resources {
                resource_type: &INSTANCE,
                id_paths: &[
                    "dBInstanceIdentifier",
                    "newDBInstanceIdentifier",
                    "targetDBInstanceIdentifier",
                    "dBInstanceArn",
                ],
                creating: CREATING,
            },
        },
        // Only a listing tells which databases have a group, or which one a snapshot is of.
        Calls {
            service: "rds",
            names: &[
                "ModifyDBClusterParameterGroup",
                "ModifyDBClusterSnapshotAttribute",
                "ModifyDBParameterGroup",
                "ModifyDBSnapshotAttribute",
                "ResetDBClusterParameterGroup",
                "ResetDBParameterGroup",
            ],
            also: &[],
            except: &[],
            about: About::Region,
        },
    ],
    permissions: &[
        Permission::read(
            On::Anything,
            &[
                "rds:DescribeDBClusterParameters",
                "rds:DescribeDBClusterSnapshotAttributes",
                "rds:DescribeDBClusterSnapshots",
                "rds:DescribeDBClusters",
                "rds:DescribeDBEngineVersions",
                "rds:DescribeDBInstances",
                "rds:DescribeDBParameters",
                "rds:DescribeDBSnapshotAttributes",
                "rds:DescribeDBSnapshots",
                "rds:DescribeDBSubnetGroups",
                "rds:DescribePendingMaintenanceActions",
            ],
        ),
        Permission::read(On::Anything, &["ec2:DescribeVpcs"]),
        Permission::write(On::Arn("db:*"), &["rds:ModifyDBInstance"]),
        Permission::write(On::Arn("cluster:*"), &["rds:ModifyDBCluster"]),
        Permission::write(
            On::Arn("pg:*"),
            &["rds:ModifyDBParameterGroup", "rds:ResetDBParameterGroup"],
        ),
        Permission::write(
            On::Arn("cluster-pg:*"),
            &["rds:ModifyDBClusterParameterGroup", "rds:ResetDBClusterParameterGroup"],
        ),
        Permission::write(On::Arn("snapshot:*"), &["rds:ModifyDBSnapshotAttribute"]),
        Permission::write(On::Arn("cluster-snapshot:*"), &["rds:ModifyDBClusterSnapshotAttribute"]),
        Permission::write(On::Parameter("RdsMonitoringRoleArn"), &["iam:PassRole"]),
        // Performance Insights encrypts its data, with the caller's leave.
        Permission::write(
            On::Through("arn:aws:kms:*:*:key/*"),
            &["kms:CreateGrant", "kms:DescribeKey"],
        ),
    ],
};
