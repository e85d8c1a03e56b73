//! Decisions, from an entry's text and a survey that is built by hand.

mod fleets;

use driftless_reconcile::{CloudError, Fault, Field, Hint, IN_REPORT_MODE, Nature};

use super::*;
use crate::{
    HostEntry,
    model::{Batch, Claim, DnsName, Instance, InstanceId, Lifecycle, Line, RecordSet, RecordType},
};

const FORWARD: &str = "corp.example";
const REVERSE: &str = "10.in-addr.arpa";
const WEB: &str = "web.corp.example";
const GRACE: Duration = Duration::from_mins(10);
/// When every claim was written. It is also the present, unless a test moves the clock.
const START: Timestamp = Timestamp::UNIX_EPOCH;

/// Instance `n` has the id `i-0n`, the address `10.0.0.n` and the name `web`. It was launched `n`th.
fn instance(n: u8, lifecycle: Lifecycle) -> Instance {
    Instance {
        id: id(n),
        lifecycle,
        launched: Some(START + Duration::from_secs(n.into())),
        vpc: None,
        availability_zone: None,
        private_ip: Some([10, 0, 0, n].into()),
        public_ip: None,
        ipv6: None,
        private_host_name: None,
        public_host_name: None,
        tags: [("Name".into(), "web".into())].into(),
    }
}

fn id(n: u8) -> InstanceId {
    format!("i-0{n}").parse().unwrap()
}

/// The record that gives `web` to instance `n`.
fn web(n: u8) -> RecordSet {
    RecordSet::simple(DnsName::listed(WEB), RecordType::A, 60, vec![format!("10.0.0.{n}")])
}

/// The claim of instance `n` on [`web`].
fn claim(n: u8) -> RecordSet {
    claim_on(&web(n), n, FORWARD)
}

fn claim_on(set: &RecordSet, n: u8, zone: &str) -> RecordSet {
    let line = Line { written: START, entry: "hosts".into(), data: set.fingerprint() };
    let name = registry().name_of(&ClaimId::Instance(id(n)), &DnsName::listed(zone));
    Claim { lines: [(set.key(), line)].into_iter().collect() }.to_record(&name).unwrap()
}

fn scope() -> Scope {
    "123456789012/us-east-1".parse().unwrap()
}

fn registry() -> Registry {
    Registry::new(&"acme".parse().unwrap(), &scope())
}

/// A private zone whose id is its name.
fn zone(name: &str) -> Zone {
    Zone { id: ZoneId::new(name), name: DnsName::listed(name), is_private: true, record_count: 2 }
}

struct Case {
    rules: Rules,
    survey: Survey,
    now: Timestamp,
}

impl Case {
    /// One entry, `hosts`, names every instance after its tag. `keys` are added to that entry.
    fn new(keys: &str) -> Self {
        Self::naming("{tag:Name}", keys)
    }

    fn naming(record: &str, keys: &str) -> Self {
        let yaml = format!(
            "- name: hosts\n  match: {{all: true}}\n  zone: {FORWARD}\n  record: '{record}'\n  {keys}"
        );
        let hosts: driftless_policy::Entries<HostEntry> =
            driftless_policy::parse("policy", yaml.as_bytes()).unwrap();
        let hosts = Field::Exactly(hosts.with_mode(Mode::Enforce));
        let rules = Rules {
            entries: Entries { hosts, fixed: Field::Unmanaged },
            default_mode: Mode::Enforce,
            absent_grace: GRACE,
            has_several_scopes: false,
            adopt: None,
        };
        let mut survey = Survey::default();
        survey.catalog.zones = vec![zone(FORWARD), zone(REVERSE)];
        Self { rules, survey, now: START }
    }

    /// Plans for instance `n`, whether or not EC2 lists it.
    fn about(mut self, n: u8, hint: Hint) -> Self {
        self.survey.subjects.insert(id(n), hint);
        self
    }

    fn listing(mut self, n: u8, lifecycle: Lifecycle) -> Self {
        self.survey.instances.insert(id(n), instance(n, lifecycle));
        self
    }

    fn launched(self, n: u8) -> Self {
        self.about(n, Hint::created()).listing(n, Lifecycle::Running)
    }

    fn changed(self, n: u8, lifecycle: Lifecycle) -> Self {
        self.about(n, Hint::changed()).listing(n, lifecycle)
    }

    /// The forward zone has been read whole, and holds `sets`.
    fn holding(mut self, sets: impl Into<Vec<RecordSet>>) -> Self {
        let Zone { id, name, .. } = zone(FORWARD);
        self.survey.zones.insert(id, Ok(ZoneView::whole(&name, sets.into())));
        self
    }

    /// Of the forward zone only the name `web` has been read, and it holds `sets`.
    fn seeing(mut self, sets: impl Into<Vec<RecordSet>>) -> Self {
        let (Zone { id, name, .. }, mut view) = (zone(FORWARD), ZoneView::default());
        view.learn(&name, DnsName::listed(WEB), sets.into());
        self.survey.zones.insert(id, Ok(view));
        self
    }

    fn draft(&self) -> Draft {
        let Self { rules, survey, now } = self;
        plan(Inputs { rules, survey, scope: &scope(), registry: &registry(), now: *now })
    }

    /// A draft that may be written.
    #[track_caller]
    fn decided(&self) -> Draft {
        let draft = self.draft();
        assert!(draft.needs.is_empty(), "{:#?}", draft.needs);
        draft
    }
}

fn seeks(zone: &str, names: &[&str]) -> BTreeMap<ZoneId, ZoneNeeds> {
    let names = names.iter().map(|name| DnsName::listed(name)).collect();
    [(ZoneId::new(zone), ZoneNeeds::Names(names))].into()
}

fn units(draft: &Draft) -> impl Iterator<Item = &Unit> {
    draft.writes.iter().flat_map(|(_, units)| units)
}

fn batches(draft: &Draft) -> Vec<Batch> {
    units(draft).map(|unit| unit.batch.clone()).collect()
}

fn creating(sets: impl Into<Vec<RecordSet>>) -> Batch {
    Batch { creates: sets.into(), ..Batch::default() }
}

fn deleting(sets: impl Into<Vec<RecordSet>>) -> Batch {
    Batch { deletes: sets.into(), ..Batch::default() }
}

/// The resource, status and reason of each.
fn findings(draft: &Draft) -> Vec<(&str, Status, &str)> {
    let findings = draft.outcome.findings.iter();
    findings.map(|it| (&*it.resource, it.status, it.reason.as_deref().unwrap_or(""))).collect()
}

#[test]
fn a_launch_seeks_its_name_and_then_writes_the_record_with_its_claim() {
    let case = Case::new("").launched(1);
    assert_eq!(case.draft().needs.zones, seeks(FORWARD, &[WEB]));

    let draft = case.seeing([]).decided();
    assert_eq!(batches(&draft), [creating([web(1), claim(1)])]);
    assert_eq!(units(&draft).map(|unit| unit.nature).collect_vec(), [Nature::Routine]);
}

#[test]
fn a_pointer_is_sought_once_its_name_is_won() {
    let case = Case::new("ptr: true").launched(1);
    assert_eq!(case.draft().needs.zones, seeks(FORWARD, &[WEB]));
    assert_eq!(case.seeing([]).draft().needs.zones, seeks(REVERSE, &["1.0.0.10.in-addr.arpa"]));
}

#[test]
fn an_instance_that_is_not_new_has_its_claim_sought_too() {
    let draft = Case::new("").changed(1, Lifecycle::Running).draft();
    assert_eq!(draft.needs.zones, seeks(FORWARD, &[WEB, claim(1).name.as_str()]));
}

#[test]
fn an_instance_in_step_is_checked_and_nothing_is_written() {
    let draft = Case::new("").changed(1, Lifecycle::Running).holding([web(1), claim(1)]).decided();
    assert_eq!((batches(&draft), findings(&draft)), (vec![], vec![]));
    assert_eq!(draft.outcome.checked, 1);
}

#[test]
fn a_record_that_was_edited_by_hand_is_put_back() {
    let draft = Case::new("").changed(1, Lifecycle::Running).holding([web(9), claim(1)]).decided();
    let repair = Batch { deletes: vec![web(9), claim(1)], creates: vec![web(1), claim(1)] };
    assert_eq!(batches(&draft), [repair]);
    assert_eq!(units(&draft).map(|unit| unit.nature).collect_vec(), [Nature::Reverting]);
}

#[test]
fn an_unowned_record_is_a_conflict_even_with_the_right_address() {
    let draft = Case::new("").launched(1).holding([web(1)]).decided();
    let why = "web.corp.example A exists and is not ours; \
               `driftless adopt web.corp.example` takes it over";
    assert_eq!(findings(&draft), [("i-01", Status::Conflict, why)]);
    assert_eq!(batches(&draft), []);
}

#[test]
fn an_ended_instance_loses_its_record_and_its_claim() {
    let mut case = Case::new("").changed(1, Lifecycle::Ended).holding([web(1), claim(1)]);
    case.survey.has_whole_fleet = true;
    assert_eq!(batches(&case.decided()), [deleting([web(1), claim(1)])]);
}

#[test]
fn an_ended_instance_leaves_a_record_that_was_edited_by_hand() {
    let draft = Case::new("").changed(1, Lifecycle::Ended).holding([web(9), claim(1)]).decided();
    let why = "web.corp.example A was changed by hand to 10.0.0.9 (ttl 60), so it is left in \
               place, and is now yours to delete";
    assert_eq!(findings(&draft), [("i-01", Status::Conflict, why)]);
    assert_eq!(batches(&draft), [deleting([claim(1)])]);
}

#[test]
fn an_unlisted_instance_keeps_its_record_until_the_grace_is_over() {
    let mut case = Case::new("").about(1, Hint::changed()).holding([web(1), claim(1)]);
    case.survey.has_whole_fleet = true;

    case.now = START + GRACE - Duration::from_secs(1);
    let draft = case.decided();
    let why =
        "EC2 does not list it; its records stay until 1970-01-01T00:10:00Z in case that is a lag";
    assert_eq!(findings(&draft), [("i-01", Status::Pending, why)]);
    assert_eq!(batches(&draft), []);

    case.now = START + GRACE;
    assert_eq!(batches(&case.decided()), [deleting([web(1), claim(1)])]);
}

#[test]
fn an_unreadable_zone_fails_and_its_pointers_are_not_removed() {
    let name = DnsName::listed("1.0.0.10.in-addr.arpa");
    let pointer = RecordSet::simple(name, RecordType::Ptr, 60, vec![format!("{WEB}.")]);
    let reverse = zone(REVERSE);
    let view = ZoneView::whole(&reverse.name, vec![claim_on(&pointer, 1, REVERSE), pointer]);
    let error = CloudError::new(Fault::Throttled, "ListResourceRecordSets", "slow down");

    let mut case = Case::new("ptr: true").changed(1, Lifecycle::Running);
    case.survey.zones = [(zone(FORWARD).id, Err(error.clone())), (reverse.id, Ok(view))].into();
    let draft = case.decided();

    let why = format!("cannot read the zone {}: {error}", zone(FORWARD));
    assert_eq!(findings(&draft), [(FORWARD, Status::Failed, why.as_str())]);
    assert_eq!(batches(&draft), []);
    assert_eq!(draft.outcome.unread, Some(error));
}

#[test]
fn a_contested_name_stays_with_its_holder_even_against_an_older_instance() {
    let case = Case::new("").changed(1, Lifecycle::Running).holding([web(2), claim(2)]);
    assert_eq!(case.draft().needs.subjects, [id(2)].into());

    let draft = case.changed(2, Lifecycle::Running).decided();
    let why = "web.corp.example A is held by i-02";
    assert_eq!(findings(&draft), [("i-01", Status::Conflict, why)]);
    assert_eq!(batches(&draft), []);
}

#[test]
fn a_free_name_goes_to_the_oldest_instance() {
    let mut case = Case::new("").launched(1).launched(2).holding([]);
    case.survey.instances.get_mut(&id(2)).unwrap().launched = Some(START);
    let draft = case.decided();
    assert_eq!(batches(&draft), [creating([web(2), claim(2)])]);
    assert_eq!(
        findings(&draft),
        [("i-01", Status::Conflict, "web.corp.example A is held by i-02")]
    );
}

#[test]
fn report_mode_shows_the_change_and_writes_nothing() {
    let draft = Case::new("mode: report").launched(1).holding([]).decided();
    assert_eq!(findings(&draft), [("i-01", Status::Drifted, IN_REPORT_MODE)]);
    let changes = draft.outcome.findings[0].changes.iter().join("; ");
    assert_eq!(changes, "+ web.corp.example A: 10.0.0.1 (ttl 60)");
    assert_eq!(batches(&draft), []);
}

#[test]
fn a_freed_name_asks_for_successors_and_passes_to_one_in_the_same_plan() {
    let case = Case::new("").changed(1, Lifecycle::Ended).holding([web(1), claim(1)]);
    assert!(case.draft().needs.whole_fleet);

    let mut case = case.listing(2, Lifecycle::Running).listing(3, Lifecycle::Stopped);
    case.survey.has_whole_fleet = true;
    assert_eq!(case.draft().needs.subjects, [id(2)].into());

    let draft = case.about(2, Hint::changed()).decided();
    assert_eq!(batches(&draft), [deleting([web(1), claim(1)]), creating([web(2), claim(2)])]);
}
