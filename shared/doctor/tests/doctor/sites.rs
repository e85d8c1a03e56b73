//! A policy with sites, with and without the function that keeps them.

use driftless_doctor::{
    Health::{Ok, Problem, Unknown, Warning},
    Topic::{Credentials, Permissions, Sites, Trail},
};
use driftless_reconcile::{CloudError, Fault, Kind, Outcome};

use crate::account::{Account, healthy};

pub const WITH_SECRET: &str = "bigip:
- name: lb
  url: https://lb.example
  credentials: {secret: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:lb-AbC123'}
  virtual_addresses: [{name: /apps/192.0.2.1}]
";
const WITH_ENV: &str = "bigip:
- name: lb
  url: https://lb.example
  credentials: {env: LB}
  virtual_addresses: [{name: /apps/192.0.2.1}]
";
const WITH_CLOUD: &str = "openstack:
- {name: lab, cloud: lab, security_groups: [{name: web, ingress: []}]}
";

fn with(policy: &'static str) -> Account {
    Account { policy, has_sites_function: true, ..healthy() }
}

#[tokio::test(start_paused = true)]
async fn a_stack_without_the_function_is_a_warning_and_needs_no_more_permission() {
    let account = Account { has_sites_function: false, ..with(WITH_SECRET) };
    account.shows(Sites, Warning, "only the command line repairs bigip/lb").await;
    assert!(account.checks(Permissions).await.iter().all(|check| check.health == Ok));
    assert!(!format!("{:?}", account.asked.take()).contains("Sites"));
}

#[tokio::test(start_paused = true)]
async fn a_site_is_judged_by_the_functions_last_sweep() {
    let account = with(WITH_SECRET);
    let (kind, scope) = (Kind::BigipVirtualAddress, "bigip/lb".parse().unwrap());
    account.shows(Sites, Unknown, "no sweep of bigip/lb").await;

    account.ledger().note_sweep(kind, &scope, &Outcome::default()).await.unwrap();
    account.shows(Sites, Ok, "read bigip/lb at 2026").await;

    let unread = Some(CloudError::new(Fault::Rejected, "setting up TLS", "no such file"));
    let outcome = Outcome { unread, ..Outcome::default() };
    account.ledger().note_sweep(kind, &scope, &outcome).await.unwrap();
    account.shows(Sites, Problem, "`ca_file`").await;
}

#[tokio::test(start_paused = true)]
async fn credentials_that_the_function_cannot_have_are_named_before_any_sweep() {
    with(WITH_ENV).shows(Sites, Problem, "`env: LB`").await;
    with(WITH_CLOUD).shows(Sites, Warning, "no clouds.yaml").await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_must_be_readable_by_the_function_or_else_by_the_caller() {
    let denied = Some(("secretsmanager:GetSecretValue", vec![]));
    let mut account = Account { denied, ..with(WITH_SECRET) };
    let denial = "is denied secretsmanager:GetSecretValue on arn:aws:secretsmanager:eu-west-1";
    account.shows(Permissions, Problem, &format!("SitesRoleArn {denial}")).await;
    account.shows(Permissions, Problem, "SiteSecretArns").await;
    account.status = None;
    account.shows(Permissions, Problem, &format!("admin {denial}")).await;
}

#[tokio::test(start_paused = true)]
async fn sites_alone_need_no_trail_and_without_a_secret_no_aws() {
    assert_eq!(with(WITH_SECRET).checks(Trail).await, []);
    for (policy, health) in [(WITH_ENV, Warning), (WITH_SECRET, Problem)] {
        let account = Account { refused_calls: vec!["GetCallerIdentity"], ..with(policy) };
        account.shows(Credentials, health, "cannot use AWS").await;
    }
}
