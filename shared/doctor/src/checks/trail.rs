//! Without a trail, EventBridge hears of no API call, and drift stands until the next sweep.

use driftless_reconcile::{CloudResult, Kind, Scope};
use futures::future::join_all;

use crate::{Check, Doctor, Selector, Topic, Trail};

const ROUTE_53_REGION: &str = "us-east-1";

enum Activity {
    LogsWrites,
    IgnoresWrites,
    Stopped,
}

impl Doctor<'_> {
    pub(crate) async fn check_trails(&self, home: &Scope) -> Vec<Check> {
        if self.has_only_sites() {
            return Vec::new();
        }
        join_all(self.scopes(home).iter().map(|scope| self.check_trail(scope, home))).await
    }

    async fn check_trail(&self, scope: &Scope, home: &Scope) -> Check {
        let trails = match self.retry.call(|| self.port.trails(scope)).await {
            Ok(trails) => trails,
            Err(error) => {
                return Topic::Trail.failed(
                    &format!("list trails in {scope}"),
                    "cloudtrail",
                    &error,
                );
            }
        };
        let mut seen = Vec::new();
        for trail in trails {
            let activity = self.activity(scope, &trail.arn).await;
            seen.push((trail, activity));
        }
        judge(scope, home, self.policy.governs(Kind::Dns), &seen)
    }

    async fn activity(&self, scope: &Scope, trail: &str) -> CloudResult<Activity> {
        if !self.retry.call(|| self.port.is_logging(scope, trail)).await? {
            return Ok(Activity::Stopped);
        }
        let selectors = self.retry.call(|| self.port.selectors(scope, trail)).await?;
        let logs_writes = selectors.iter().any(takes_management_writes);
        Ok(if logs_writes { Activity::LogsWrites } else { Activity::IgnoresWrites })
    }
}

fn takes_management_writes(selector: &Selector) -> bool {
    match selector {
        Selector::Basic { has_management_events, is_read_only } => {
            *has_management_events && !is_read_only
        }
        Selector::Advanced(fields) => {
            let admits = |field, wanted| fields.get(field).map(|it| it.iter().any(|v| v == wanted));
            admits("eventCategory", "Management") == Some(true)
                && admits("readOnly", "false") != Some(false)
        }
    }
}

fn judge(
    scope: &Scope,
    home: &Scope,
    governs_dns: bool,
    seen: &[(Trail, CloudResult<Activity>)],
) -> Check {
    let working = seen.iter().filter(|(_, activity)| matches!(activity, Ok(Activity::LogsWrites)));
    if let Some((trail, _)) = working.max_by_key(|(trail, _)| trail.has_global_events) {
        return judge_reach(scope, home, governs_dns, trail);
    }
    let mut fix = format!(
        "create a multi-region trail with `aws cloudtrail create-trail --name NAME \
         --s3-bucket-name BUCKET --is-multi-region-trail --region {}`, then run `start-logging`",
        scope.region()
    );
    for (Trail { arn, .. }, activity) in seen {
        fix = match activity {
            // It may be the one that works. A member often cannot read its organisation's trail.
            Err(error) => {
                return Topic::Trail.failed(&format!("read {arn} in {scope}"), "cloudtrail", error);
            }
            Ok(Activity::Stopped) => {
                format!(
                    "run `aws cloudtrail start-logging --name {arn}` in the trail's home region"
                )
            }
            Ok(_) => format!("add write management events to the event selectors of {arn}"),
        };
    }
    let detail = format!(
        "no trail logs write management events in {scope}, so edits stand until the next sweep"
    );
    Topic::Trail.problem(detail, fix)
}

/// A stack's rules hear only their own region.
fn judge_reach(scope: &Scope, home: &Scope, governs_dns: bool, trail: &Trail) -> Check {
    let works = format!("{} logs write management events in {scope}", trail.arn);
    if scope != home {
        Topic::Trail.ok(format!("{works}; a stack in {} relies on its sweep there", home.region()))
    } else if governs_dns && home.region() != ROUTE_53_REGION {
        Topic::Trail.ok(format!(
            "{works}; Route 53's events reach only {ROUTE_53_REGION}, so the sweep finds edited records"
        ))
    } else if governs_dns && !trail.has_global_events {
        Topic::Trail.warning(
            format!("{works}, but not Route 53's, so edited records stand until the next sweep"),
            format!(
                "run `aws cloudtrail update-trail --name {} --include-global-service-events`",
                trail.arn
            ),
        )
    } else {
        Topic::Trail.ok(works)
    }
}
