//! The AWS Security Finding Format, as `BatchImportFindings` takes it.

use driftless_catalogue::{ResourceId, partition_of};
use driftless_reconcile::{Compliance, Kind, clipped, printable};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Evidence, Row};

/// Security Hub's limits, less the three dots of what is cut.
const LONGEST_TITLE: usize = 253;
const LONGEST_DESCRIPTION: usize = 1021;
const LONGEST_ID: usize = 509;

impl Evidence {
    /// Without the results of sites, which are in no account.
    pub fn asff(&self) -> Value {
        let on_aws = self.results.iter().filter(|row| !row.scope.is_site());
        json!({"Findings": on_aws.map(|row| self.finding(row)).collect::<Value>()})
    }

    fn finding(&self, row: &Row) -> Value {
        let (account, region) = (row.scope.account(), row.scope.region());
        let partition = partition_of(region);
        let (status, severity) = match row.result {
            Compliance::Fail => ("FAILED", "MEDIUM"),
            Compliance::Excepted => ("WARNING", "LOW"),
            Compliance::Pass => ("PASSED", "INFORMATIONAL"),
            Compliance::Unknown | Compliance::NotApplicable => ("NOT_AVAILABLE", "INFORMATIONAL"),
        };
        let text = |text: &str, most| clipped(&printable(text), most);
        let title =
            row.title.map_or_else(|| row.entry.clone(), |it| format!("{} {it}", row.control));
        // The same in every audit, so that the next one updates this finding.
        let identity = json!([row.entry, row.kind, row.scope, row.resource]).to_string();
        let (severity, types) = (
            json!({"Label": severity}),
            ["Software and Configuration Checks/AWS Security Best Practices"],
        );
        let (resource_type, id) = resource(row, partition);
        let mut finding = json!({
            "SchemaVersion": "2018-10-08",
            "Id": format!("driftless/{}/{}", self.owner, hex::encode(Sha256::digest(identity))),
            "ProductArn":
                format!("arn:{partition}:securityhub:{region}:{account}:product/{account}/default"),
            "GeneratorId": text(&format!("driftless/{}", row.control), LONGEST_ID),
            "AwsAccountId": account,
            "CreatedAt": self.time,
            "UpdatedAt": self.time,
            "Title": text(&title, LONGEST_TITLE),
            "Description": text(row.reason.as_deref().unwrap_or("It passes."), LONGEST_DESCRIPTION),
            "Severity": severity,
            "Types": types,
            "FindingProviderFields": {"Severity": severity, "Types": types},
            "Resources": [{
                "Type": resource_type,
                "Id": text(&id, LONGEST_ID),
                "Partition": partition,
                "Region": region,
            }],
            "Compliance": {"Status": status},
            "ProductFields": {
                "driftless/Result": row.result,
                "driftless/Version": self.driftless_version,
                "driftless/PolicyDigest": self.policy_digest,
            },
        });
        if row.title.is_some() && !row.control.starts_with("CIS") {
            finding["Compliance"]["SecurityControlId"] = json!(row.control);
        }
        if let Some(number) = row.cis {
            let requirement = format!("CIS AWS Foundations Benchmark v5.0.0/{number}");
            finding["Compliance"]["RelatedRequirements"] = json!([requirement]);
        }
        if let Some(remedy) = &row.remedy {
            finding["Remediation"] = json!({"Recommendation": {"Text": text(remedy, LONGEST_ID)}});
        }
        finding
    }
}

/// Its type and its id.
fn resource(Row { resource, scope, kind, .. }: &Row, partition: &str) -> (&'static str, String) {
    let (account, region) = (scope.account(), scope.region());
    let Some(name) = resource else {
        return ("AwsAccount", format!("AWS::::Account:{account}"));
    };
    let (arn, sort) = match (name.parse::<ResourceId>(), name.split_once(':')) {
        (Ok(id), _) => (id.arn_in(scope), id.resource_type().type_name),
        (_, Some((sort, _))) if *kind == Kind::Rds => {
            (format!("arn:{partition}:rds:{region}:{account}:{name}"), sort)
        }
        _ => (name.clone(), ""),
    };
    let resource_type = match sort {
        "security-group" => "AwsEc2SecurityGroup",
        "network-acl" => "AwsEc2NetworkAcl",
        "instance" => "AwsEc2Instance",
        "db" => "AwsRdsDbInstance",
        "cluster" => "AwsRdsDbCluster",
        "snapshot" => "AwsRdsDbSnapshot",
        "cluster-snapshot" => "AwsRdsDbClusterSnapshot",
        _ => "Other",
    };
    (resource_type, arn)
}
