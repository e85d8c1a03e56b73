//! The decisions that involve several settings, made once each has its own answer.

use driftless_reconcile::{Item, Status, Verdict};
use itertools::Itertools;

use crate::{Setting, Subject, Update, Value, entry::Consent, request::SettingEdit};

/// What the planner makes of one setting on its own.
pub(crate) struct Answer {
    pub setting: Setting,
    pub item: Item<SettingEdit>,
    /// Shared by every entry that asks for this change.
    pub consent: Consent,
    /// RDS keeps this change for the maintenance window, unless it is told otherwise.
    pub is_deferred: bool,
    /// It is already queued as the policy wants it, and its entries would let it go now.
    pub may_be_released: bool,
}

impl Answer {
    pub fn plain(setting: Setting, item: Item<SettingEdit>) -> Self {
        let consent = Consent::default();
        Self { setting, item, consent, is_deferred: false, may_be_released: false }
    }

    fn is_written(&self) -> bool {
        self.item.edit().is_some()
    }

    fn hold(&mut self, reason: String) {
        self.item.verdict = Verdict::Leave(Status::Held, reason);
    }

    fn amend(&mut self, change: impl FnOnce(&mut SettingEdit)) {
        if let Verdict::Repair(edit) = &mut self.item.verdict {
            change(edit);
        }
    }
}

pub(crate) fn settle(subject: &Subject, answers: Vec<Answer>) -> Vec<Item<SettingEdit>> {
    let mut joint = Joint { subject, answers };
    joint.pair_monitoring();
    joint.guard_open_window();
    joint.keep_windows_apart();
    joint.hasten();
    joint.answers.into_iter().map(|answer| answer.item).collect()
}

struct Joint<'a> {
    subject: &'a Subject,
    answers: Vec<Answer>,
}

impl Joint<'_> {
    fn written(&mut self, setting: Setting) -> Option<&mut Answer> {
        self.answers.iter_mut().find(|answer| answer.setting == setting && answer.is_written())
    }

    /// What a setting will hold once this plan is through.
    fn planned(&self, setting: Setting) -> Option<Value> {
        let mut edits = self.answers.iter().filter_map(|answer| answer.item.edit());
        let edit = edits.find(|edit| edit.setting == setting);
        match edit.and_then(|edit| edit.request.updates.get(&setting)) {
            Some(Update::Set(value)) => Some(value.clone()),
            _ => self.subject.database.eventual(setting),
        }
    }

    /// RDS takes a nonzero interval only with a role, and a role only with a nonzero interval.
    fn pair_monitoring(&mut self) {
        let (interval, role) = (Setting::MonitoringInterval, Setting::MonitoringRole);
        let seconds = self.planned(interval).filter(|seconds| *seconds != Value::Number(0));
        let arn = self.planned(role).filter(|arn| *arn != Value::Nothing);
        let no_role = "monitoring needs a role, and it has none; add `monitoring_role`";
        let is_off = "a role can be set only while monitoring_interval is above 0";
        for (setting, other, value, lack) in
            [(interval, role, arn, no_role), (role, interval, seconds.clone(), is_off)]
        {
            match (self.written(setting), value) {
                (None, _) => {}
                _ if setting == interval && seconds.is_none() => {}
                (Some(answer), None) => answer.hold(lack.into()),
                (Some(answer), Some(value)) => {
                    answer.amend(|edit| edit.request.updates.extend([(other, Update::Set(value))]));
                }
            }
        }
    }

    /// A window that is moved over the present starts queued changes, and AWS's own maintenance.
    fn guard_open_window(&mut self) {
        let Some(Value::Window(window)) = self.planned(Setting::MaintenanceWindow) else { return };
        if !window.is_open_or_near(self.subject.now()) {
            return;
        }
        let ours = self.answers.iter().filter(|answer| answer.is_written() && answer.is_deferred);
        let ours = ours.map(|answer| answer.setting.row().key.to_owned());
        let queued = self.subject.queued(|_| true).into_iter().chain(ours).join(", ");
        let Some(answer) = self.written(Setting::MaintenanceWindow) else { return };
        let (open, later) = ("the new window is open or about to be", "once it has closed");
        if !queued.is_empty() {
            answer.hold(format!("{open}, and would release {queued}; a sweep moves it {later}"));
        } else if answer.consent.allow_disruption {
            answer.amend(|edit| edit.releases_queue = true);
        } else {
            answer.hold(format!(
                "{open}, and could start pending maintenance; a sweep moves it {later}, or now \
                 with `allow_disruption: true`"
            ));
        }
    }

    /// Holding one window back can put it in the other's way, so the first is looked at twice.
    fn keep_windows_apart(&mut self) {
        let (backup, maintenance) = (Setting::BackupWindow, Setting::MaintenanceWindow);
        for setting in [backup, maintenance, backup] {
            if let (Some(Value::Window(daily)), Some(Value::Window(weekly))) =
                (self.planned(backup), self.planned(maintenance))
                && daily.overlaps(weekly)
                && let Some(answer) = self.written(setting)
            {
                answer.hold(format!(
                    "backups at {daily} would overlap maintenance at {weekly}; move one of them"
                ));
            }
        }
    }

    /// Asks for `ApplyImmediately` where it is allowed, makes a difference, and frees only ours.
    fn hasten(&mut self) {
        let is_ours = |setting| {
            self.answers.iter().any(|answer| answer.setting == setting && answer.may_be_released)
        };
        let mut foreign = self.subject.queued(|setting| !is_ours(setting));
        foreign.extend(self.subject.maintenance.iter().flatten().cloned());
        // The others take effect at once anyway, and a window that moved could start more.
        let is_urgent = |answer: &Answer| {
            answer.is_written() && answer.consent.apply_immediately && answer.is_deferred
        };
        if foreign.is_empty() && self.answers.iter().any(is_urgent) {
            for answer in self.answers.iter_mut().filter(|answer| is_urgent(answer)) {
                answer
                    .item
                    .effects
                    .push(format!("{} is applied immediately", answer.setting.row().key));
                answer.amend(|edit| {
                    edit.request.apply_immediately = true;
                    edit.releases_queue = true;
                });
            }
            return;
        }
        for answer in self.answers.iter_mut().filter(|answer| answer.is_deferred) {
            let key = answer.setting.row().key;
            let others = foreign.iter().filter(|name| *name != key).join(", ");
            if !others.is_empty() {
                answer.item.effects.push(format!(
                    "{key} waits for the maintenance window; applying it sooner would also \
                     release what is queued for {others}"
                ));
            } else if answer.is_written() {
                answer.item.effects.push(format!("{key} waits for the maintenance window"));
            }
        }
    }
}
