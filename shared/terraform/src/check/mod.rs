//! What an apply would bring that the policy does not allow.

mod doubts;
mod novelty;
mod verdicts;
mod wording;

use driftless_engine::Policy;
use driftless_reconcile::{Clock, Finding, Kind, Outcome, Scope, Status, count};
use itertools::Itertools;

use self::verdicts::{Verdict, Verdicts, is_governed};
use crate::{
    Plan, Whereabouts,
    estate::{Extreme, Guess, Mapped, Moment, Places, View, is_of, kind_of, with_addresses},
};

/// The drift that an apply would bring. A finding that hangs on an unknown value is `pending`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checked {
    /// Each finding's resource is an address.
    pub outcome: Outcome,
    /// How many scopes the plan has resources in.
    pub scopes: usize,
    /// How many findings are there before the apply and after it.
    pub standing: usize,
}

struct Judge<'p> {
    plan: &'p Plan,
    policy: &'p Policy,
    places: &'p Places<'p>,
    home: &'p Scope,
    clock: Clock,
}

/// What the apply changes, under one extreme.
struct Difference<'p> {
    after: Mapped<'p>,
    new: Verdicts,
    standing: Vec<Verdict>,
}

/// Makes no request.
pub async fn check(plan: &Plan, policy: &Policy, given: &Whereabouts, clock: Clock) -> Checked {
    let scopes = policy.settings.scopes.as_deref().unwrap_or_default();
    let places = &Places::new(plan, given, scopes);
    let first = || plan.resources.iter().find_map(|it| Some(places.of(it)?.scope));
    let Some(home) = &scopes.first().cloned().or_else(first) else {
        return Checked { outcome: Outcome::default(), scopes: 0, standing: 0 };
    };
    let judge = Judge { plan, policy, places, home, clock };
    let (least, most) = (Guess::new(Extreme::Least), Guess::new(Extreme::Most));
    let Difference { mut after, new, standing } = judge.compare(&least).await;
    let at_most = match least.was_needed() {
        true => judge.compare(&most).await.new.all,
        false => new.all.clone(),
    };
    let (certain, unknown) = novelty::certain_and_unknown(new.all, at_most, |verdict, change| {
        let origin = after.origins.get(&verdict.about);
        origin.is_some_and(|it| it.gaps.iter().any(|gap| is_of(change, gap.field)))
    });
    doubts::raise(&mut after, policy);

    let mut outcome = Outcome { findings: judge.certain(&after, certain), ..Outcome::default() };
    outcome.findings.extend(judge.unknown(&after, unknown));
    outcome.warnings.extend(new.warnings.iter().map(|it| with_addresses(it, plan)));
    outcome.warnings.extend(judge.warnings(&after).into_iter().chain(policy.warnings(clock.now())));
    let is_in_scope = |it: &_| places.of(it).is_some_and(|it| is_governed(policy, &it.scope));
    let is_checked = |it: &&crate::plan::Resource| {
        kind_of(it)
            .is_some_and(|kind| policy.governs(kind) && (kind == Kind::Dns || is_in_scope(it)))
    };
    outcome.checked = plan.resources.iter().filter(is_checked).count();
    let is_whole = |it: &&Verdict| {
        after.origins.get(&it.about).is_some_and(|it| !it.is_foreign && it.gaps.is_empty())
    };
    let standing =
        standing.iter().filter(is_whole).filter(|it| it.finding.status.remains()).count();
    Checked { outcome, scopes: after.scopes().len(), standing }
}

impl<'p> Judge<'p> {
    async fn compare(&self, guess: &'p Guess) -> Difference<'p> {
        let Self { plan, policy, places, home, clock } = *self;
        let estate =
            |moment| Mapped::new(View { plan, moment, guess }, places, Some((policy, home)));
        let before = verdicts::of(&estate(Moment::Before), policy, home, clock).await;
        let after = estate(Moment::After);
        let mut new = verdicts::of(&after, policy, home, clock).await;
        let standing;
        (new.all, standing) = novelty::new_and_standing(new.all, &before.all);
        new.warnings.retain(|it| !before.warnings.contains(it));
        let idle = before.matched.difference(&new.matched).filter(|(_, it)| !it.starts_with('\n'));
        new.warnings.extend(idle.map(|(kind, name)| {
            format!("after this apply, {kind} entry `{name}` matches nothing in the workspace")
        }));
        Difference { after, new, standing }
    }

    fn certain(&self, after: &Mapped<'_>, verdicts: Vec<Verdict>) -> Vec<Finding> {
        let worded = |Verdict { about, finding, .. }| match after.origins.get(&about) {
            Some(origin) => wording::by_address(self.plan, origin, finding),
            None => Vec::from_iter(
                after
                    .deleted
                    .get(&about)
                    .map(|it| wording::addressed(self.plan, it, it.is_sensitive, finding)),
            ),
        };
        verdicts.into_iter().flat_map(worded).collect()
    }

    fn unknown(&self, after: &Mapped<'_>, mut verdicts: Vec<Verdict>) -> Vec<Finding> {
        verdicts.retain(|it| it.finding.status != Status::Snoozed);
        let mut by_resource = verdicts.into_iter().into_group_map_by(|it| it.about.clone());
        let mut findings = Vec::new();
        for (about @ (scope, _), origin) in &after.origins {
            let own = by_resource.remove(about).unwrap_or_default();
            if is_governed(self.policy, scope) && !(own.is_empty() && origin.doubts.is_empty()) {
                let base = Finding::new(origin.kind, scope, "", Status::Pending);
                findings.push(wording::unknown(self.plan, origin, base, &own));
            }
        }
        for record in &after.unclear_records {
            let finding = Finding::new(Kind::Dns, self.home, "", Status::Pending);
            let finding = finding.because("unknown in this plan: the record's name, or its zone's");
            findings.push(wording::addressed(self.plan, record, false, finding));
        }
        findings
    }

    fn warnings(&self, after: &Mapped<'_>) -> Vec<String> {
        let origins = after.origins.iter().filter(|(_, it)| self.policy.governs(it.kind));
        let outside =
            origins.map(|((scope, _), _)| scope).filter(|it| !is_governed(self.policy, it));
        let outside = outside.dedup_with_count().map(|(number, scope)| {
            format!(
                "the policy's `scopes` lack {scope}, so it does not govern {}",
                count(number, "resource")
            )
        });
        let deferred = "the plan is incomplete, and what it leaves for later is not checked";
        let deferred = (!self.plan.is_complete).then(|| deferred.to_owned());
        outside.chain(deferred).collect()
    }
}
