//! Whether the stack keeps the policy's sites.
//!
//! No site is called, because the function has another network, other files and other variables
//! than we do. Its last sweep shows what it can reach.

use driftless_engine::Outline;
use driftless_ledger::{LastSweep, Ledger};
use driftless_site::Credentials;
use itertools::Itertools;

use crate::{Check, Doctor, Stack, Topic};

const TOPIC: Topic = Topic::Sites;
const USE_A_SECRET: &str = "give it `credentials: {secret: ARN}`, and add that to SiteSecretArns";

impl Stack {
    pub(crate) fn has_sites_function(&self) -> bool {
        self.outputs.contains_key("SitesFunctionName")
    }
}

impl Doctor<'_> {
    pub(crate) fn has_sites(&self) -> bool {
        self.policy.sites.outlines().next().is_some()
    }

    pub(crate) fn has_only_sites(&self) -> bool {
        self.has_sites() && self.kinds().next().is_none()
    }

    pub(crate) async fn check_sites(&self, stack: &Stack) -> Result<Vec<Check>, Check> {
        let sites = self.policy.sites.outlines().collect_vec();
        if sites.is_empty() {
            return Ok(Vec::new());
        }
        if !stack.has_sites_function() {
            let names = sites.iter().map(|site| site.scope).join(", ");
            return Err(TOPIC.warning(
                format!(
                    "the stack has no sites function, so only the command line repairs {names}"
                ),
                "deploy it with CreateSitesFunction=true, or with the construct's `sites`",
            ));
        }
        let table = self.port.table(stack.output("LedgerTable", TOPIC)?);
        let sweeps = Ledger::new(&*table, self.retry, self.clock).last_sweeps().await;
        let sweeps = sweeps.map_err(|it| TOPIC.failed("read the ledger", "dynamodb", &it))?;
        let last = |site: &Outline<'_>| sweeps.iter().find(|sweep| sweep.scope == *site.scope);
        Ok(sites.iter().map(|site| judge(site, last(site))).collect())
    }
}

fn judge(Outline { scope, credentials, .. }: &Outline<'_>, last: Option<&LastSweep>) -> Check {
    match (credentials, last) {
        (Some(Credentials::Env(prefix)), _) => TOPIC.problem(
            format!("{scope} takes its credentials from `env: {prefix}`, which the function lacks"),
            USE_A_SECRET,
        ),
        (_, Some(LastSweep { could_read: true, at, .. })) => {
            TOPIC.ok(format!("the function read {scope} at {at:.0}"))
        }
        (_, Some(LastSweep { at, .. })) => TOPIC.problem(
            format!("the function could not read {scope} at {at:.0}"),
            "`driftless status` gives the cause. The function has no file for `cloud` or \
             `ca_file`, and reaches a private network only from SiteSubnetIds",
        ),
        (None, None) => TOPIC.warning(
            format!("{scope} has no secret, and the function has no clouds.yaml"),
            format!("unless it needs no credentials, {USE_A_SECRET}"),
        ),
        (Some(Credentials::Secret(_)), None) => TOPIC.unknown(
            format!("the function has recorded no sweep of {scope}"),
            "run doctor again after the next sweep; if there is still none, check that \
             SiteSubnetIds have a way to DynamoDB",
        ),
    }
}
