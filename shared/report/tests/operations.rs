//! Each format of what `status`, `history`, `snooze`, `pause` and `resume` print.
#![cfg(test)]

use anstream::adapter::strip_str;
use driftless_ledger::{Controls, LastSweep, OpenFinding, Pause, Repair, Snooze};
use driftless_reconcile::{Change, Kind, Scope, State, Status};
use driftless_report::{DeadLetters, Exit, History, Page, Snoozing, StackStatus, Switch};
use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

const HOSTILE: &str = "`x` ```` <img src=x> @everyone\n# title \x1b[2J";
const ON_CALL: &str = "arn:aws:iam::111122223333:user/oncall";

fn scope() -> Scope {
    "111122223333/us-east-1".parse().unwrap()
}

fn ago(minutes: i64) -> Timestamp {
    "2030-01-31T18:00:00Z".parse::<Timestamp>().unwrap() - SignedDuration::from_mins(minutes)
}

fn plain(page: &impl Page) -> String {
    strip_str(&page.text()).to_string()
}

fn every_format(page: &impl Page) -> String {
    [plain(page), page.markdown(), page.json()].join("\n\n========\n\n")
}

fn pause() -> Pause {
    Pause { since: ago(90), by: Some(ON_CALL.into()), reason: Some(HOSTILE.into()) }
}

fn sweep(kind: Kind, could_read: bool) -> LastSweep {
    LastSweep { kind, scope: scope(), at: ago(4), checked: usize::from(could_read), could_read }
}

fn open(resource: &str, status: Status, reason: &str) -> OpenFinding {
    OpenFinding {
        kind: Kind::Rds,
        scope: scope(),
        resource: resource.into(),
        entry: Some("prod".into()),
        status,
        reason: Some(reason.into()),
        changes: vec!["~ deletion_protection: false -> true".into()],
        actor: Some(ON_CALL.into()),
        since: ago(3000),
    }
}

fn dead_letters(messages: usize) -> Vec<DeadLetters> {
    let queue_arn = "arn:aws:sqs:us-east-1:111122223333:dead".into();
    vec![DeadLetters { function: "rds".into(), queue_arn, messages }]
}

fn fresh() -> StackStatus {
    StackStatus {
        stack: "driftless".into(),
        region: scope().region().into(),
        now: ago(0),
        controls: Controls::default(),
        sweeps: Vec::new(),
        findings: Vec::new(),
        dead_letters: dead_letters(0),
    }
}

fn repair(id: &str, minutes_ago: i64) -> Repair {
    let change =
        Change::between("deletion_protection", Some(State::of(&false)), Some(State::of(&true)));
    Repair {
        id: id.into(),
        at: ago(minutes_ago),
        kind: Kind::Rds,
        scope: scope(),
        resource: "db:orders".into(),
        entries: vec!["prod".into()],
        actor: Some(HOSTILE.into()),
        drifted_since: Some(ago(minutes_ago + 61)),
        changes: vec![(&change).into()],
        before: json!({"deletion_protection": false}),
        after: json!({"deletion_protection": true}),
        is_complete: true,
    }
}

#[test]
fn a_new_stack_says_that_nothing_was_swept() {
    assert_snapshot!(plain(&fresh()));
}

#[test]
fn a_troubled_stack_shows_every_section() {
    let snooze = Snooze {
        scope: scope(),
        resource: "db:a".into(),
        until: ago(-240),
        by: Some(ON_CALL.into()),
    };
    assert_snapshot!(every_format(&StackStatus {
        controls: Controls { pause: Some(pause()), snoozes: vec![snooze] },
        sweeps: vec![sweep(Kind::Dns, false), sweep(Kind::Rds, true)],
        findings: vec![
            open("db:a", Status::Snoozed, "snoozed until 2030-01-31T22:00:00Z"),
            open("db:b", Status::Snoozed, "snoozed until 2030-02-01T00:00:00Z"),
            open("db:c", Status::Held, HOSTILE),
        ],
        dead_letters: dead_letters(2),
        ..fresh()
    }));
}

#[test]
fn failures_outrank_drift_and_dead_letters_and_a_snooze_is_neither() {
    let exit = |status, messages| {
        let findings = vec![open("db:a", status, "why")];
        StackStatus { findings, dead_letters: dead_letters(messages), ..fresh() }.exit()
    };
    assert_eq!(exit(Status::Snoozed, 0), Exit::Done);
    assert_eq!(exit(Status::Snoozed, 1), Exit::DriftRemains);
    assert_eq!(exit(Status::Held, 0), Exit::DriftRemains);
    assert_eq!(exit(Status::Failed, 1), Exit::Error);
    assert_eq!(
        StackStatus { sweeps: vec![sweep(Kind::Dns, false)], ..fresh() }.exit(),
        Exit::Error
    );
}

#[test]
fn history_is_newest_first_and_says_when_it_is_cut() {
    let partial =
        Repair { actor: None, drifted_since: None, is_complete: false, ..repair("second", 20) };
    let repairs = vec![repair("first", 30), partial, repair("third", 10)];
    assert_snapshot!(every_format(&History::new(repairs, 2)));
}

#[test]
fn pause_resume_and_snooze_say_what_happened() {
    let switch =
        |pause, is_changed| plain(&Switch { stack: "driftless".into(), pause, is_changed });
    let snooze = |until, changed_tag, changed_ledger| {
        let (scope, resource, warnings) = (scope(), "sg-1".into(), Vec::new());
        plain(&Snoozing { scope, resource, until, changed_tag, changed_ledger, warnings })
    };
    let lines = [
        switch(Some(pause()), true),
        switch(Some(pause()), false),
        switch(None, true),
        switch(None, false),
        snooze(Some(ago(-60)), true, true),
        snooze(Some(ago(-60)), true, false),
        snooze(None, false, true),
        snooze(None, false, false),
    ];
    assert_snapshot!(lines.join("\n"));
}
