//! Decides what to do about each setting of one database.
//!
//! | Current | With queued changes | Decision |
//! |---|---|---|
//! | right | right | nothing |
//! | wrong | right | pending |
//! | any | wrong | send the right value nearest the current one, unless something forbids it |

use driftless_policy::{Entry, Excepted};
use driftless_reconcile::{Change, Item, Mode, Plan, Source, State, Status, Verdict};
use itertools::Itertools;
use strum::VariantArray;

use crate::{
    Class, Database, Edit, RdsEntry, Setting, Subject, Value,
    database::{Layout, Readiness},
    desired::Desired,
    entry::Consent,
    joint::{self, Answer},
    logs, parameters,
    request::SettingEdit,
    setting::Row,
};

/// What one entry wants of one setting.
#[derive(Clone)]
struct Demand<'a> {
    source: &'a Source,
    desired: Desired,
    consent: Consent,
}

pub(crate) fn plan(entries: &[Entry<RdsEntry>], subject: &Subject) -> Plan<Edit> {
    let database = &subject.database;
    let mut matching = entries
        .iter()
        .filter(|entry| subject.is_selected(database, &entry.body.selector))
        .collect_vec();
    if database.family().is_none() {
        let warning = format!("{} is left alone: its engine is `{}`", database.id, database.engine);
        let warnings = Vec::from_iter((!matching.is_empty()).then_some(warning));
        return Plan { warnings, ..Plan::default() };
    }
    let excepted = Excepted::take(&mut matching, &subject.seen(), subject.read_at);
    let others = entries.iter().filter(|entry| !excepted.includes(entry)).collect_vec();
    let withheld = matching.extract_if(.., |it| it.body.withheld_for.is_some()).collect_vec();
    let mut plan = together(&matching, &others, subject);
    for entry in withheld {
        let (items, harm) = (together(&[entry], &[], subject).items, entry.body.withheld_for);
        plan.matched.insert(entry.source.name.clone());
        plan.items
            .extend(items.into_iter().map(|it| it.awaiting_consent(harm.unwrap_or_default())));
    }
    excepted.snooze(&mut plan, |entry| together(&[entry], &[], subject).items);
    plan
}

fn together(
    matching: &[&Entry<RdsEntry>],
    others: &[&Entry<RdsEntry>],
    subject: &Subject,
) -> Plan<Edit> {
    let Plan { matched, items, mut warnings } = settings(matching, others, subject);
    let mut items = items.into_iter().map(|it| it.map_edit(Edit::of_setting)).collect_vec();
    items.extend(parameters::items(matching, others, subject));
    for Entry { source, body } in matching {
        let checks = body.checks.iter().filter(|(check, _)| check.applies_to(subject));
        items.extend(checks.filter_map(|(check, &wanted)| check.item(source, wanted, subject)));
    }
    warnings.extend(parameters::empty_logs(matching, subject));
    Plan { matched, items, warnings }
}

/// Of the `others`, one may match only a relative.
fn settings(
    matching: &[&Entry<RdsEntry>],
    others: &[&Entry<RdsEntry>],
    subject: &Subject,
) -> Plan<SettingEdit> {
    let database = &subject.database;
    let mut plan = Plan::matching(matching.iter().map(|entry| &entry.source));
    let mut answers = Vec::new();
    for &setting in Setting::VARIANTS.iter().filter(|&&it| subject.is_owner(database, it)) {
        let question = Question { subject, database, setting, row: setting.row() };
        if let Some(sort) = subject.lack(setting) {
            plan.warnings.extend(matching.iter().filter_map(|it| question.inapplicable(it, &sort)));
        } else if matching.iter().any(|entry| entry.body.settings.contains_key(&setting)) {
            answers.extend(question.ask(matching));
        } else {
            let missed = others.iter().find_map(|entry| question.missed_by(entry));
            answers.extend(missed.map(|item| Answer::plain(setting, item)));
        }
    }
    plan.items = joint::settle(subject, answers);
    if let Some(Err(why)) = &subject.exportable {
        plan.warnings.push(format!("the log types of {} are unchecked: {why}", database.engine));
    }
    plan
}

/// One setting of the database that owns it.
struct Question<'a> {
    subject: &'a Subject,
    database: &'a Database,
    setting: Setting,
    row: Row,
}

impl Question<'_> {
    /// What the entry wants of this database, or why it cannot.
    fn desired(&self, entry: &Entry<RdsEntry>) -> Option<Result<Desired, String>> {
        let desired = entry.body.settings.get(&self.setting)?;
        Some(match self.setting {
            Setting::LogExports => logs::resolve(desired, self.subject),
            _ => Ok(desired.clone()),
        })
    }

    /// It names no database, so that a fleet gets it once.
    fn inapplicable(&self, entry: &Entry<RdsEntry>, sort: &str) -> Option<String> {
        let is_own = !entry.body.selector.is_of_control();
        let desired = entry.body.settings.get(&self.setting).filter(|_| is_own)?;
        let current = self.database.current.get(&self.setting);
        let is_met = *desired != Desired::AllLogs && current.is_some_and(|it| desired.accepts(it));
        let (name, key) = (&entry.source.name, self.row.key);
        (!is_met).then(|| format!("rds entry `{name}`: {key} does not apply to {sort}"))
    }

    fn ask(&self, matching: &[&Entry<RdsEntry>]) -> Vec<Answer> {
        let (mut demands, mut answers) = (Vec::new(), Vec::new());
        for entry in matching {
            let (source, consent) = (&entry.source, entry.body.consent);
            match self.desired(entry) {
                Some(Ok(desired)) => demands.push(Demand { source, desired, consent }),
                Some(Err(why)) => {
                    let is_unread = matches!(self.subject.exportable, Some(Err(_)));
                    let status = if is_unread { Status::Failed } else { Status::Held };
                    let item = self.item(source, Verdict::Leave(status, why));
                    answers.push(Answer::plain(self.setting, item));
                }
                None => {}
            }
        }
        // While one enforced value is unclear, meeting another could undo what it means.
        if answers.iter().all(|answer| answer.item.source.mode == Mode::Report) {
            answers.extend(self.answer(&demands));
        }
        answers
    }

    fn answer(&self, demands: &[Demand<'_>]) -> Vec<Answer> {
        let plain = |item| Answer::plain(self.setting, item);
        if let Some(conflict) = self.conflict(demands) {
            return vec![plain(conflict)];
        }
        let (Some(current), Some(eventual)) =
            (self.database.current.get(&self.setting), self.database.eventual(self.setting))
        else {
            let strictest = demands.iter().max_by_key(|demand| demand.source.mode);
            return Vec::from_iter(strictest.map(|demand| plain(self.unknown(demand.source))));
        };
        // A report entry's range must not shape what is written, so it is judged apart, and only
        // where the enforced value would still leave it unmet.
        let (enforced, mut reported): (Vec<_>, Vec<_>) =
            demands.iter().cloned().partition(|demand| demand.source.mode == Mode::Enforce);
        let repair = self.compare(&enforced, current, &eventual);
        if repair.is_some() {
            let goal = goal(&enforced, current, &eventual);
            reported.retain(|demand| !demand.desired.accepts(&goal));
        }
        repair.into_iter().chain(self.compare(&reported, current, &eventual)).collect()
    }

    /// Ranges that overlap in pairs all share a value, so pairs are enough to check.
    fn conflict(&self, demands: &[Demand<'_>]) -> Option<Item<SettingEdit>> {
        let mut pairs = demands.iter().cartesian_product(demands);
        let (one, other) = pairs.find(|(one, other)| !one.desired.overlaps(&other.desired))?;
        let (first, second, key) = (&one.source.name, &other.source.name, self.row.key);
        let reason = format!("entries `{first}` and `{second}` disagree about {key}");
        Some(self.item(one.source, Verdict::Leave(Status::Conflict, reason)))
    }

    fn unknown(&self, source: &Source) -> Item<SettingEdit> {
        let reason = format!("RDS did not say what {} is", self.row.key);
        self.item(source, self.unready().unwrap_or(Verdict::Leave(Status::Failed, reason)))
    }

    fn compare(&self, demands: &[Demand<'_>], current: &Value, eventual: &Value) -> Option<Answer> {
        let unmet_by = |value| demands.iter().find(|demand| !demand.desired.accepts(value));
        let (goal, consent) = (goal(demands, current, eventual), consent(demands, current));
        let answer = |item| Answer {
            consent,
            is_deferred: self.row.defers(current, &goal),
            ..Answer::plain(self.setting, item)
        };
        let is_allowed = consent.allow_disruption || !self.row.outage.follows(current, &goal);
        let Some(Demand { source, .. }) = unmet_by(eventual) else {
            let source = unmet_by(current)?.source;
            let reason = "the change is queued, and takes effect by the next maintenance window";
            let item = self.item(source, Verdict::Leave(Status::Pending, reason.into()));
            return Some(Answer {
                may_be_released: source.mode == Mode::Enforce
                    && consent.apply_immediately
                    && is_allowed,
                ..answer(item.changing(self.change(current, eventual)))
            });
        };
        let verdict = self
            .obstacle(&goal, is_allowed)
            // A report entry writes nothing, so waiting would not end its drift.
            .or_else(|| self.unready().filter(|_| source.mode == Mode::Enforce))
            .unwrap_or_else(|| {
                Verdict::Repair(SettingEdit::new(
                    self.setting,
                    self.setting.update(eventual, &goal),
                ))
            });
        let mut item = self.item(source, verdict).changing(self.change(eventual, &goal));
        if current != eventual {
            let key = self.row.key;
            item.effects
                .push(format!("{key} is {current} now, with a change to {eventual} queued"));
        }
        if is_allowed && self.row.outage.follows(current, &goal) {
            item.effects.push(format!("this change of {} causes an outage", self.row.key));
        }
        Some(answer(item))
    }

    /// Why this change is not to be sent, however long we wait.
    fn obstacle(&self, goal: &Value, is_allowed: bool) -> Option<Verdict<SettingEdit>> {
        let Row { key, outage, .. } = &self.row;
        let is_retention = self.setting == Setting::BackupRetentionDays;
        let is_of_backups = is_retention || self.setting == Setting::BackupWindow;
        let is_cluster = self.database.id.class() == Class::Cluster;
        let (status, reason) = if let Some(refusal) = self.subject.refusals.get(&self.setting) {
            (Status::Failed, refusal.to_string())
        } else if is_of_backups && self.database.is_under_aws_backup {
            (Status::Conflict, format!("AWS Backup manages {key}; change its backup plan"))
        } else if self.database.layout() == Layout::MultiAzCluster && !is_cluster {
            let why =
                format!("RDS cannot change {key} in a Multi-AZ DB cluster once it is created");
            (Status::Held, why + "; restore a snapshot of it into a new cluster")
        } else if self.setting == Setting::MultiAz && is_cluster {
            (
                Status::Held,
                "a cluster's zones follow from its members, so this cannot be set".into(),
            )
        } else if self.setting == Setting::SecurityGroups && *goal == Value::Names([].into()) {
            let advice = "name a group that has no rules, or the VPC's default group";
            (Status::Held, format!("a database cannot be without a security group; {advice}"))
        } else if is_retention && is_cluster && *goal == Value::Number(0) {
            (Status::Held, "a cluster cannot turn backups off; allow at least 1 day".into())
        } else if !is_allowed {
            let advice = "make it yourself, or give the entry `allow_disruption: true`";
            (Status::Held, format!("changing {key} {outage} causes an outage; {advice}"))
        } else {
            return None;
        };
        Some(Verdict::Leave(status, reason))
    }

    /// Why the database takes no change for now.
    fn unready(&self) -> Option<Verdict<SettingEdit>> {
        let reason = format!("its status is `{}`", self.database.status);
        Some(match self.database.readiness() {
            Readiness::Ready => return None,
            Readiness::Busy => Verdict::Wait(reason),
            Readiness::Dormant => Verdict::Leave(Status::Held, reason),
            Readiness::Broken => {
                Verdict::Leave(Status::Held, reason + ", which needs fixing first")
            }
        })
    }

    /// An entry that matches only a relative would otherwise do nothing, and say nothing.
    fn missed_by(&self, entry: &Entry<RdsEntry>) -> Option<Item<SettingEdit>> {
        let (source, selector) = (&entry.source, &entry.body.selector);
        let desired = self.desired(entry)?;
        let matched =
            self.subject.relatives.iter().find(|it| self.subject.is_selected(it, selector))?;
        let eventual = self.database.eventual(self.setting)?;
        let goal = desired.ok().map(|desired| desired.nearest(&eventual));
        if goal.as_ref() == Some(&eventual) || selector.leaves_out(&self.subject.seen()) {
            return None;
        }
        let reason = self.subject.belongs_here(&matched.id, self.row.key);
        let item = self.item(source, Verdict::Leave(Status::Held, reason));
        Some(item.changing(goal.map(|goal| self.change(&eventual, &goal)).unwrap_or_default()))
    }

    /// The mode is part of the item's identity, so that a report does not mask a repair.
    fn item(&self, source: &Source, verdict: Verdict<SettingEdit>) -> Item<SettingEdit> {
        Item::new(format!("{} {}", source.mode, self.row.key), source, verdict)
    }

    fn change(&self, from: &Value, to: &Value) -> Vec<Change> {
        vec![Change::between(self.row.key, Some(State::of(from)), Some(State::of(to)))]
    }
}

/// What all the entries that ask for a change allow. One that is content has no say.
fn consent(demands: &[Demand<'_>], current: &Value) -> Consent {
    let asking = demands.iter().filter(|demand| !demand.desired.accepts(current));
    let shared = asking.map(|demand| demand.consent).reduce(|one, other| Consent {
        apply_immediately: one.apply_immediately && other.apply_immediately,
        allow_disruption: one.allow_disruption && other.allow_disruption,
    });
    shared.unwrap_or_default()
}

/// The value to end on. `demands` must overlap.
fn goal(demands: &[Demand<'_>], current: &Value, eventual: &Value) -> Value {
    if demands.iter().all(|demand| demand.desired.accepts(eventual)) {
        return eventual.clone();
    }
    demands.iter().fold(current.clone(), |value, demand| demand.desired.nearest(&value))
}

#[cfg(test)]
mod tests;
