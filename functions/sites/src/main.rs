//! Holds BIG-IP virtual addresses and OpenStack security groups to the policy.

use std::{process::ExitCode, rc::Rc};

use driftless_aws::{Aws, Options};
use driftless_engine::{Engine, Policy};
use driftless_https::Https;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let engine = |policy, aws: Rc<Aws>| Engine::new(policy).with_sites(Rc::new(Https::new(aws)));
    driftless_lambda::serve_worker_with(Policy::load, Aws::connect(Options::default()), engine)
        .await
}
