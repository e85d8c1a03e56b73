//! Finds the pending values that this release cannot name.
//!
//! The SDK drops the elements that it does not know, so a change that RDS learns to queue later
//! would look like an empty queue, and `ApplyImmediately` would release it.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use aws_sdk_rds::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_smithy_runtime_api::{
    box_error::BoxError, client::interceptors::context::AfterDeserializationInterceptorContextRef,
};

use crate::xml::{self, Element, Read};

/// What `reading` takes from the pending values of an instance, and of a cluster.
const OF_INSTANCE: &str = "AdditionalStorageVolumes AllocatedStorage AutomationMode \
    BackupRetentionPeriod CACertificateIdentifier DBCapacityReservationIdentifier DBInstanceClass \
    DBInstanceIdentifier DBSubnetGroupName DedicatedLogVolume Engine EngineVersion \
    IAMDatabaseAuthenticationEnabled Iops LicenseModel MasterUserPassword MultiAZ MultiTenant \
    PendingCloudwatchLogsExports Port ProcessorFeatures ResumeFullAutomationModeTime \
    StorageThroughput StorageType";
const OF_CLUSTER: &str = "AllocatedStorage BackupRetentionPeriod CertificateDetails \
    DBClusterIdentifier EngineVersion IAMDatabaseAuthenticationEnabled Iops MasterUserPassword \
    PendingCloudwatchLogsExports RdsCustomClusterConfiguration StorageType";

/// The identifiers of the databases that have one, in the answers that it has seen.
#[derive(Debug, Clone, Default)]
pub(super) struct UnknownPending(Arc<Mutex<BTreeSet<String>>>);

impl UnknownPending {
    pub fn is_on(&self, identifier: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(identifier)
    }
}

impl Intercept for UnknownPending {
    fn name(&self) -> &'static str {
        "UnknownPending"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response();
        // A refusal, or a body that failed to arrive, is an error already.
        let body = response.body().bytes().filter(|_| response.status().is_success());
        let found = body.map(holders).transpose()?.unwrap_or_default();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        Ok(())
    }
}

fn holders(body: &[u8]) -> Read<Vec<String>> {
    let mut found = Vec::new();
    // The response, the result and the list come before each database.
    xml::read(body, |response| {
        response.each_child(|result| {
            result.each_child(|list| {
                list.each_child(|database| {
                    found.extend(identifier_if_holder(database)?);
                    Ok(())
                })
            })
        })
    })?;
    Ok(found)
}

fn identifier_if_holder(database: &mut Element<'_, '_>) -> Read<Option<String>> {
    let (key, known) = match database.name() {
        "DBCluster" => ("DBClusterIdentifier", OF_CLUSTER),
        _ => ("DBInstanceIdentifier", OF_INSTANCE),
    };
    let (mut identifier, mut has_unknown) = (String::new(), false);
    database.each_child(|field| {
        match field.name() {
            "PendingModifiedValues" => field.each_child(|value| {
                let is_known = known.split(' ').any(|name| name == value.name());
                has_unknown |= !is_known && !value.text()?.trim().is_empty();
                Ok(())
            })?,
            name if name == key => identifier = field.text()?.to_ascii_lowercase(),
            _ => {}
        }
        Ok(())
    })?;
    Ok(has_unknown.then_some(identifier))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_database_with_a_value_of_an_unknown_name_is_found() {
        let instances = [
            ("known", "<Port>1</Port><DBInstanceIdentifier>next</DBInstanceIdentifier>"),
            ("New", "<Cache><Size>8</Size></Cache>"),
            ("empty", "<Cache> </Cache><Other/>"),
        ];
        let instances = instances.map(|(name, pending)| {
            format!(
                "<DBInstance><PendingModifiedValues>{pending}</PendingModifiedValues>\
                 <DBInstanceIdentifier>{name}</DBInstanceIdentifier></DBInstance>"
            )
        });
        let xml = format!("<a><b><DBInstances>{}</DBInstances></b></a>", instances.concat());
        assert_eq!(holders(xml.as_bytes()).unwrap(), ["new"]);
    }
}
