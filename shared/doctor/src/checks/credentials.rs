//! Who the caller is, and whether they can read the scopes in other accounts.

use driftless_reconcile::{CloudError, Fault, Scope, count};
use futures::{StreamExt, stream};
use itertools::Itertools;

use crate::{Caller, Check, Doctor, Topic};

const TOPIC: Topic = Topic::Credentials;
const SCOPES_AT_ONCE: usize = 8;

impl Doctor<'_> {
    pub(crate) async fn check_credentials(&self, Caller { arn, home }: &Caller) -> Vec<Check> {
        let scopes = self.policy.scopes(home);
        let foreign = scopes.iter().filter(|it| it.account() != home.account()).collect_vec();
        let reads = stream::iter(&foreign).map(|scope| self.read_scope(scope));
        let results: Vec<_> = reads.buffered(SCOPES_AT_ONCE).collect().await;
        let (read, failures): (Vec<()>, Vec<_>) = results.into_iter().partition_result();

        let mut checks = vec![TOPIC.ok(format!("{arn} in {}", home.region()))];
        if !read.is_empty() && self.kinds().next().is_some() {
            checks.push(TOPIC.ok(format!(
                "the spoke role can read {} outside this account; its writes and the trails \
                 there were not checked",
                count(read.len(), "scope")
            )));
        }
        checks.extend(failures);
        checks
    }

    async fn read_scope(&self, scope: &Scope) -> Result<(), Check> {
        for kind in self.kinds() {
            let read = self.retry.call(|| self.port.try_reads(scope, kind)).await;
            read.map_err(|error| unreadable(scope, &error))?;
        }
        Ok(())
    }
}

fn unreadable(scope: &Scope, error: &CloudError) -> Check {
    let what = format!("cannot read {scope}: {error}");
    if error.fault != Fault::Denied {
        return TOPIC.unknown(what, "run doctor again");
    }
    let account = scope.account();
    let fix =
        format!("deploy the spoke role in {account} and let it trust you, or correct `scopes`");
    TOPIC.problem(what, fix)
}
