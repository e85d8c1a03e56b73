//! Slots and service.

use driftless_reconcile::Interruptions;

use super::*;
use crate::model::{GROUP_TAG, Membership};

/// The record that gives `slot` to instance `n`, and its claim.
fn slot(slot: u8, n: u8) -> [RecordSet; 2] {
    let set = RecordSet { name: DnsName::listed(&format!("web-{slot}.{FORWARD}")), ..web(n) };
    let claim = claim_on(&set, n, FORWARD);
    [set, claim]
}

impl Case {
    fn member(mut self, n: u8, state: Membership) -> Self {
        let tags = &mut self.survey.instances.get_mut(&id(n)).unwrap().tags;
        tags.insert(GROUP_TAG.into(), "fleet".into());
        self.survey.members.insert(id(n), Ok(Some(state)));
        self.survey.interruptions = Some(Ok(Interruptions::new()));
        self
    }
}

#[test]
fn a_launch_reads_the_claims_and_then_only_the_name_that_they_leave_free() {
    let (mut case, Zone { id, name, .. }) =
        (Case::naming("web-{slot}", "").launched(3), zone(FORWARD));
    assert_eq!(case.draft().needs.zones, [(id.clone(), ZoneNeeds::AllClaims)].into());

    let claims = [slot(1, 1), slot(3, 2)].map(|[_, claim]| claim).to_vec();
    case.survey
        .zones
        .insert(id, Ok(ZoneView::of_all_claims(&name, registry().root(&name), claims)));
    assert_eq!(case.draft().needs.zones, seeks(FORWARD, &["web-2.corp.example"]));
}

#[test]
fn the_oldest_instance_gets_the_lowest_slot_and_the_one_too_many_waits() {
    let case = Case::naming("web-{slot}", "max_slots: 2").launched(3).launched(1).launched(2);
    let mut case = case.holding([]);
    case.survey.has_whole_fleet = true;

    let draft = case.decided();

    assert_eq!(batches(&draft), [creating(slot(1, 1)), creating(slot(2, 2))]);
    assert!(matches!(findings(&draft)[..], [("i-03", Status::Pending, _)]));
}

#[test]
fn auto_scaling_is_asked_before_any_zone_is_read() {
    let needs = Case::new("when: in_service").launched(1).draft().needs;
    assert_eq!((needs.members, needs.zones.len()), ([id(1)].into(), 0));
}

#[test]
fn a_member_on_standby_loses_its_record_as_a_matter_of_routine() {
    let case = Case::new("when: in_service").changed(1, Lifecycle::Running);
    let mut case = case.member(1, Membership::Standby).holding([web(1), claim(1)]);
    case.survey.has_whole_fleet = true;

    let draft = case.decided();

    assert_eq!(batches(&draft), [deleting([web(1), claim(1)])]);
    assert!(units(&draft).all(|unit| unit.nature == Nature::Routine && unit.removals == 0));
}

#[test]
fn a_state_that_we_do_not_know_changes_no_record() {
    let case = |sets: Vec<RecordSet>| {
        let case = Case::new("when: in_service").changed(1, Lifecycle::Running);
        case.member(1, Membership::Unknown).holding(sets).decided()
    };
    for draft in [case(vec![]), case(vec![web(1), claim(1)])] {
        assert_eq!(batches(&draft), []);
        assert!(matches!(findings(&draft)[..], [("i-01", Status::Pending, _)]));
    }
}
