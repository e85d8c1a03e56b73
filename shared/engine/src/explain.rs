//! Finds the resource that a person means, and says what the policy makes of it.

use driftless_catalogue::{ResourceId, kinds};
use driftless_policy::write;
use driftless_reconcile::{
    Applicability, Change, CloudError, Explanation, Finding, Intent, Kind, Located, Relation, Run,
    Scope, Status, Targets, answers_to, labelled,
};
use futures::{StreamExt, stream};
use itertools::Itertools;
use serde_json::Value;

use crate::{CONCURRENT_JOBS, Engine, Job, Session};

/// The keys of an entry that say which resources it is about, and not what it wants of them.
const SELECTING: [&str; 7] = ["name", "mode", "match", "exclude", "within", "vpc", "account"];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NotFound {
    #[error("nothing is called `{0}` among the kinds and scopes that the policy governs")]
    Nothing(String),
    #[error("`{words}` could be {}; give one id, or add --kind or --scope", all.join(", or "))]
    Several { words: String, all: Vec<String> },
    #[error("cannot look for `{words}` among {} in {}: {cause}; --kind or --scope can leave that out", job.kind, job.scope)]
    Unread { words: String, job: Box<Job>, cause: CloudError },
}

impl Engine {
    /// The one resource that has `words` as its id, ARN or name, or those that have a record there.
    /// It looks in every job, or only in those of `scope`.
    pub async fn find(
        &self,
        session: Session<'_>,
        words: &str,
        scope: Option<&Scope>,
    ) -> Result<Vec<Located>, NotFound> {
        let locate = |Explanation { kind, scope, resource, .. }| Located { kind, scope, resource };
        let found = self.search(session, words, scope).await?;
        match found.iter().all(|it| it.is_vacant) {
            true => Err(NotFound::Nothing(words.into())),
            false => Ok(found.into_iter().map(locate).collect()),
        }
    }

    /// Like [`Self::find`], with all that there is to say. `document` is the policy, resolved.
    pub async fn explain(
        &self,
        session: Session<'_>,
        (words, scope): (&str, Option<&Scope>),
        document: &Value,
    ) -> Result<Vec<Explanation>, NotFound> {
        let mut all = self.search(session, words, scope).await?;
        let job_of = |it: &Explanation| Job { kind: it.kind, scope: it.scope.clone() };
        for job in all.iter().map(job_of).dedup().collect_vec() {
            // Of the whole scope, since other resources' removals count against the limit too.
            let session = Session { intent: Intent::Plan, ..session };
            let plan = self.run(session, &job, &Targets::whole_scope()).await;
            for each in all.iter_mut().filter(|it| job_of(it) == job) {
                let own = plan.findings.iter().filter(|it| bears_on(it, each));
                each.findings = own.cloned().collect();
                if let Some(cause) = plan.unread.clone().filter(|_| each.findings.is_empty()) {
                    return Err(NotFound::Unread { words: words.into(), job: job.into(), cause });
                }
                self.quote_entries(each, document);
            }
        }
        Ok(all)
    }

    async fn search(
        &self,
        Session { home, clock, retry, .. }: Session<'_>,
        words: &str,
        scope: Option<&Scope>,
    ) -> Result<Vec<Explanation>, NotFound> {
        let id = words.trim().parse::<ResourceId>().ok();
        let words = &id.as_ref().map_or_else(|| words.trim().into(), ToString::to_string);
        let mut jobs = self.jobs(home);
        jobs.retain(|job| {
            scope.is_none_or(|it| *it == job.scope)
                && id.as_ref().is_none_or(|it| it.kind() == job.kind && it.may_be_in(&job.scope))
        });
        let first_scope = &self.policy().scopes(home).into_iter().next();
        let ask = |job: Job| async move {
            let is_first_scope = first_scope.as_ref() == Some(&job.scope);
            let run = Run { is_first_scope, clock, ..Run::new(&job.scope, Intent::Plan, retry) };
            let Some(reconciler) = self.reconciler(&job) else { return Ok(Vec::new()) };
            let found = reconciler.explain(&run, words).await;
            found.map_err(|cause| NotFound::Unread { words: words.clone(), job: job.into(), cause })
        };
        let answers: Vec<_> = stream::iter(jobs).map(ask).buffered(CONCURRENT_JOBS).collect().await;
        let (found, unread): (Vec<_>, Vec<_>) = answers.into_iter().partition_result();
        let mut found = found.concat();
        // What could not be read may hold a namesake, but not another with the same id.
        match unread.into_iter().next() {
            Some(unread) if id.is_none() || found.is_empty() => Err(unread),
            _ => the_one(words, &mut found).map(|()| found),
        }
    }

    /// Adds what each entry that applies wants, in its own words, unless its kind has said.
    fn quote_entries(&self, explanation: &mut Explanation, document: &Value) {
        let Explanation { kind, scope, resource, entries, live, .. } = explanation;
        if *kind == Kind::Dns {
            return;
        }
        let key = kinds().find(|(it, _)| it == kind).map_or("", |(_, it)| it.policy_key);
        let mut list = &document[key];
        if let Scope::Site { name, .. } = &*scope {
            let mut lists = named(list, name).as_object().into_iter().flat_map(|it| it.values());
            list = lists.find(|it| it.is_array()).unwrap_or(&Value::Null);
            let sites = self.policy().sites.outlines().filter(|site| site.scope == scope);
            let own = sites.flat_map(|site| site.entries).filter(|it| it.name == *resource);
            entries.extend(own.map(|source| Applicability::new(source, Relation::Applies)));
        }
        let mut unmanaged = live.as_object().cloned().unwrap_or_default();
        for entry in entries.iter_mut().filter(|it| it.relation == Relation::Applies) {
            let control = self.policy().control(&entry.entry).map(|it| &it.keys);
            let mut keys = control
                .unwrap_or_else(|| named(list, &entry.entry))
                .as_object()
                .cloned()
                .unwrap_or_default();
            keys.retain(|key, _| !SELECTING.contains(&key.as_str()));
            unmanaged.retain(|key, _| !keys.contains_key(key));
            entry.wanted = write::block(&keys.into());
        }
        let is_setting = |key: &&String| {
            // A database has keys for its parameters only while an entry manages them.
            !["name", "vpc", "description", "state", "subnets_from"].contains(&&***key)
                && !key.starts_with("parameter")
        };
        explanation.unmanaged = unmanaged.keys().filter(is_setting).cloned().collect();
    }
}

/// Its own findings, another's that takes something from it, and the failure of an entry as a whole.
fn bears_on(finding: &Finding, it: &Explanation) -> bool {
    // As a subnet is: an id that it lists now, and that another is to get.
    let is_taken = |change: &Change| {
        let id = change.after.as_ref().map(|after| &after.data).filter(|data| data.is_string());
        it.live[&change.field].as_array().zip(id).is_some_and(|(ids, id)| ids.contains(id))
    };
    let is_of_its_entry = it.entries.iter().any(|each| {
        each.relation == Relation::Applies && finding.entry.as_ref() == Some(&each.entry)
    });
    finding.resource == it.resource
        || finding.changes.iter().any(is_taken)
        || (finding.status == Status::Failed
            && finding.name.is_none()
            && finding.changes.is_empty()
            && is_of_its_entry)
}

/// Several instances may share a record, but a name must be one resource's.
fn the_one(words: &str, found: &mut Vec<Explanation>) -> Result<(), NotFound> {
    // Every scope that sees a zone says of a name there that nobody of its own wants it.
    let vacant = found.extract_if(.., |it| it.is_vacant).collect_vec();
    if found.is_empty() {
        found.extend(vacant.into_iter().next());
    }
    let is_named = |it: &&Explanation| answers_to(words, &it.resource, it.name.as_deref());
    let label = |it: &Explanation| {
        let resource = labelled(&it.resource, it.name.as_deref(), str::to_owned);
        format!("{} {resource} in {}", it.kind, it.scope)
    };
    match (found.len(), found.iter().filter(is_named).count()) {
        (0, _) => Err(NotFound::Nothing(words.into())),
        (_, 0 | 1) => Ok(()),
        _ => Err(NotFound::Several { words: words.into(), all: found.iter().map(label).collect() }),
    }
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let is_it = |it: &&Value| match &it["name"] {
        Value::String(text) => text.trim() == name,
        number => name.parse::<Value>().is_ok_and(|it| it == *number),
    };
    list.as_array().into_iter().flatten().find(is_it).unwrap_or(&Value::Null)
}
