//! A healthy account with a stack, for each test to spoil in one way.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use async_trait::async_trait;
use driftless_dns::model::{DnsName, Zone, ZoneId};
use driftless_doctor::{
    Caller, Check, Decision, Diagnosis, Doctor, DoctorPort, Health, Question, Selector, Stack,
    Topic, Trail,
};
use driftless_engine::Policy;
use driftless_ledger::{Deployment, Ledger, LedgerPort, MemoryLedger};
use driftless_reconcile::{Clock, CloudError, CloudResult, Fault, Kind, Retry, Scope};

pub const EVERY_KIND: &str = "mode: enforce
dns: [{name: hosts, match: {all: true}, zone: corp.example, record: '{instance_id}'}]
network_acls: [{name: a, match: {all: true}, ingress: []}]
security_groups: [{name: b, match: {all: true}, ingress: []}]
rds: [{name: c, match: {all: true}, deletion_protection: true}]
";
pub const ALL_EVENTS: Selector =
    Selector::Basic { has_management_events: true, is_read_only: false };

/// A principal, an action and a resource.
pub type Asked = (String, &'static str, String);

pub struct Account {
    pub policy: &'static str,
    pub expects_stack: bool,
    pub caller: &'static str,
    pub region: &'static str,
    pub status: Option<&'static str>,
    pub has_sites_function: bool,
    /// By name: whether it is logging, and what. `None` if it cannot be read.
    pub trails: BTreeMap<&'static str, Option<(bool, Selector)>>,
    pub has_global_events: bool,
    /// The policy and version that answer a probe.
    pub deployed: Option<(&'static str, &'static str)>,
    pub subscriptions: Vec<&'static str>,
    /// What the simulator denies, and the condition keys that it then lacks.
    pub denied: Option<(&'static str, Vec<String>)>,
    pub refused_calls: Vec<&'static str>,
    pub table: Rc<MemoryLedger>,
    pub asked: RefCell<Vec<Asked>>,
    pub retry: Retry,
    pub clock: Clock,
}

pub fn healthy() -> Account {
    Account {
        policy: EVERY_KIND,
        expects_stack: false,
        caller: "arn:aws:sts::123456789012:assumed-role/admin/ann",
        region: "us-east-1",
        status: Some("UPDATE_COMPLETE"),
        has_sites_function: false,
        trails: [("main", Some((true, ALL_EVENTS)))].into(),
        has_global_events: true,
        deployed: Some((EVERY_KIND, env!("CARGO_PKG_VERSION"))),
        subscriptions: vec!["arn:aws:sns:us-east-1:123456789012:topic:1"],
        denied: None,
        refused_calls: Vec::new(),
        table: Rc::default(),
        asked: RefCell::default(),
        retry: Retry::seeded(None, 1),
        clock: Clock::starting_at("2026-01-01T00:00:00Z".parse().unwrap()),
    }
}

fn policy(text: &str) -> Policy {
    Policy::parse(&format!("version: 1\nowner: test\n{text}")).unwrap()
}

impl Account {
    pub async fn examine(&self) -> Diagnosis {
        let Self { expects_stack, ref retry, clock, .. } = *self;
        let policy = &policy(self.policy);
        let doctor = Doctor { port: self, policy, stack_name: "prod", expects_stack, retry, clock };
        doctor.examine().await
    }

    pub async fn checks(&self, topic: Topic) -> Vec<Check> {
        self.examine().await.checks.into_iter().filter(|check| check.topic == topic).collect()
    }

    /// Asserts that one check of `topic` has `health`, and has `words` in its detail or its fix.
    pub async fn shows(&self, topic: Topic, health: Health, words: &str) {
        let checks = self.checks(topic).await;
        let says = |it: &Check| it.fix.iter().chain([&it.detail]).any(|text| text.contains(words));
        let matching = checks.iter().filter(|check| check.health == health && says(check));
        assert_eq!(matching.count(), 1, "{health} with `{words}` in {checks:#?}");
    }

    pub fn ledger(&self) -> Ledger<'_> {
        Ledger::new(&*self.table, &self.retry, self.clock)
    }

    fn call<T>(&self, action: &str, answer: T) -> CloudResult<T> {
        if self.refused_calls.contains(&action) {
            return Err(CloudError::new(Fault::Denied, action, "AccessDenied"));
        }
        Ok(answer)
    }

    fn trail(&self, name: &str) -> CloudResult<(bool, Selector)> {
        let unreadable = || CloudError::new(Fault::Denied, "GetTrailStatus", "AccessDenied");
        self.trails[name].clone().ok_or_else(unreadable)
    }
}

#[async_trait(?Send)]
impl DoctorPort for Account {
    async fn identity(&self) -> CloudResult<Caller> {
        let home = format!("123456789012/{}", self.region).parse().unwrap();
        self.call("GetCallerIdentity", Caller { arn: self.caller.into(), home })
    }

    async fn stack(&self, _: &str) -> CloudResult<Option<Stack>> {
        let (_, outputs) =
            include_str!("../../../../template.yaml").split_once("\nOutputs:").unwrap();
        let keys = outputs.lines().filter_map(|line| line.trim().strip_suffix(':'));
        let keys = keys.filter(|key| self.has_sites_function || !key.starts_with("Sites"));
        let outputs = keys.map(|key| (key.into(), key.into())).collect();
        self.call("DescribeStacks", self.status.map(|it| Stack { status: it.into(), outputs }))
    }

    async fn trails(&self, _: &Scope) -> CloudResult<Vec<Trail>> {
        let trail =
            |arn: &&str| Trail { arn: (*arn).into(), has_global_events: self.has_global_events };
        self.call("DescribeTrails", self.trails.keys().map(trail).collect())
    }

    async fn is_logging(&self, _: &Scope, trail: &str) -> CloudResult<bool> {
        Ok(self.trail(trail)?.0)
    }

    async fn selectors(&self, _: &Scope, trail: &str) -> CloudResult<Vec<Selector>> {
        Ok(vec![self.trail(trail)?.1])
    }

    async fn hosted_zones(&self, _: &Scope) -> CloudResult<Vec<Zone>> {
        let zone = |(id, name)| Zone {
            id: ZoneId::new(id),
            name: DnsName::listed(name),
            is_private: true,
            record_count: 2,
        };
        let zones = [("Z1", "corp.example."), ("Z2", "twin.example."), ("Z3", "twin.example.")];
        self.call("ListHostedZones", zones.map(zone).into())
    }

    async fn role_arn(&self, name: &str) -> CloudResult<String> {
        self.call("GetRole", format!("arn:aws:iam::123456789012:role/sso/{name}"))
    }

    async fn simulate(&self, question: Question<'_>) -> CloudResult<Vec<Decision>> {
        let decide = |&action: &&'static str| {
            self.asked.borrow_mut().push((
                question.principal.into(),
                action,
                question.resource.into(),
            ));
            let denial = self.denied.clone().filter(|(denied, _)| *denied == action);
            let is_allowed = denial.is_none();
            Decision {
                action: action.into(),
                is_allowed,
                missing_context: denial.unwrap_or_default().1,
            }
        };
        self.call("SimulatePrincipalPolicy", question.actions.iter().map(decide).collect())
    }

    async fn try_reads(&self, _: &Scope, kind: Kind) -> CloudResult<()> {
        self.call(if kind == Kind::Rds { "DescribeDBInstances" } else { "Describe" }, ())
    }

    async fn subscriptions(&self, _: &str) -> CloudResult<Vec<String>> {
        let all = self.subscriptions.iter().map(ToString::to_string);
        self.call("ListSubscriptionsByTopic", all.collect())
    }

    async fn send_probe(&self, _: &str, body: &str) -> CloudResult<()> {
        self.call("SendMessage", ())?;
        let Some((text, version)) = self.deployed else { return Ok(()) };
        let body: serde_json::Value = serde_json::from_str(body).unwrap();
        let probe = body["probe"].as_str().unwrap().parse().unwrap();
        let (at, policy_digest) = (self.clock.now(), policy(text).digest().into());
        let deployment = Deployment { at, version: version.into(), policy_digest };
        self.ledger().record_deployment(&deployment, &[probe]).await
    }

    fn table(&self, _: &str) -> Rc<dyn LedgerPort> {
        self.table.clone()
    }
}
