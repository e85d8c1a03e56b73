//! What Auto Scaling, Spot and people do to a group, one step and one event at a time.

use std::collections::{BTreeSet, VecDeque};

use driftless_dns::model::{GROUP_TAG, Lifecycle};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    Cloud,
    soak::stage::{Disturbance, call, state_change},
};

/// Twice the group's usual size, and a warm pool.
const MOST_INSTANCES: usize = 8;
const ZONES: [&str; 2] = ["us-east-1a", "us-east-1b"];

#[derive(Clone, Copy)]
enum Step {
    /// EC2 runs it, and Auto Scaling may not list it yet.
    Boot(&'static str),
    Start,
    Enter(&'static str),
    Warn,
    Stop,
    Terminate,
}

use Step::{Boot, Enter, Start, Stop, Terminate, Warn};

const LAUNCH: &[Step] = &[Boot("Pending"), Enter("InService")];
const PROMOTE: &[Step] = &[Enter("Pending:Wait"), Start, Enter("InService")];
const DRAIN: &[Step] = &[Enter("Terminating:Wait"), Terminate];

#[derive(Default)]
pub struct Scaler {
    launches: usize,
    /// The activities under way. Each takes its steps in order, and they interleave.
    activities: Vec<VecDeque<(String, Step)>>,
    /// The instances that have had Spot's warning.
    pub warned: BTreeSet<String>,
}

impl Scaler {
    pub fn with_members(cloud: &Cloud, random: &mut Rng) -> Self {
        let mut scaler = Self::default();
        for _ in 0..random.usize(1..=3) {
            let id = scaler.next_id();
            scaler.take(cloud, &id, Boot("InService"), random);
            cloud.instances.set_member(&id, "InService");
        }
        scaler
    }

    pub fn step(&mut self, cloud: &Cloud, random: &mut Rng) -> Option<Disturbance> {
        if self.activities.is_empty() || random.u8(..3) == 0 {
            let activity = self.activity(cloud, random);
            self.activities.push(activity);
        }
        let index = random.usize(..self.activities.len());
        let next = self.activities[index].pop_front();
        self.activities.retain(|steps| !steps.is_empty());
        next.map(|(id, step)| self.take(cloud, &id, step, random))
    }

    /// Ends every activity, but leaves a member in its terminate hook, where it can stay for hours.
    pub fn finish(&mut self, cloud: &Cloud) {
        for (id, step) in std::mem::take(&mut self.activities).into_iter().flatten() {
            if !matches!(step, Terminate)
                || state(cloud, &id).as_deref() != Some("Terminating:Wait")
            {
                self.take(cloud, &id, step, &mut Rng::with_seed(0));
            }
        }
    }

    fn activity(&mut self, cloud: &Cloud, random: &mut Rng) -> VecDeque<(String, Step)> {
        let members = cloud.instances.members.borrow().clone();
        let busy: BTreeSet<_> =
            self.activities.iter().flatten().map(|(id, _)| id.clone()).collect();
        let idle = |state: &str| -> Vec<String> {
            let all = members.iter().filter(|(_, its)| its.starts_with(state));
            all.map(|(id, _)| id.to_string()).filter(|id| !busy.contains(id)).collect()
        };
        let (serving, has_room) = (idle("InService"), members.len() + busy.len() < MOST_INSTANCES);
        let of = |id: Option<String>, steps: &[Step]| -> VecDeque<_> {
            id.iter().flat_map(|id| steps.iter().map(|step| (id.clone(), *step))).collect()
        };
        let one = random.choice(&serving).cloned();
        let new = has_room.then(|| self.next_id());
        match random.u8(..12) {
            0..3 => match random.choice(idle("Warmed")) {
                Some(warm) => of(Some(warm), PROMOTE),
                None => of(new, LAUNCH),
            },
            3 => of(new, &[Boot("Warmed:Pending"), Enter("Warmed:Running")]),
            4 => of(new, &[Boot("Warmed:Pending"), Stop, Enter("Warmed:Stopped")]),
            5 => of(one, &[Enter("Warmed:Pending:Wait"), Enter("Warmed:Running")]),
            6 => of(one, DRAIN),
            7 => of(one, &[Terminate]),
            8 => of(one, &[Enter("Standby"), Enter("Pending"), Enter("InService")]),
            9 => of(one, &[Warn, Terminate]),
            // A refresh at 200%: every replacement serves before any member goes.
            _ if has_room && serving.len() <= 3 => {
                let mut steps = VecDeque::new();
                serving.iter().for_each(|_| steps.extend(of(Some(self.next_id()), LAUNCH)));
                serving.into_iter().for_each(|old| steps.extend(of(Some(old), DRAIN)));
                steps
            }
            _ => of(one, DRAIN),
        }
    }

    fn next_id(&mut self) -> String {
        self.launches += 1;
        format!("i-{}", self.launches)
    }

    fn take(&mut self, cloud: &Cloud, id: &str, step: Step, random: &mut Rng) -> Disturbance {
        let instances = &cloud.instances;
        let (verb, event) = match step {
            Boot(state) => {
                instances.launch(id, &format!("10.0.0.{}", &id[2..]), &[(GROUP_TAG, "fleet")]);
                instances
                    .edit(id, |it| it.availability_zone = random.choice(ZONES).map(Into::into));
                if random.u8(..4) > 0 {
                    instances.set_member(id, state);
                }
                ("launches", state_change(id, "running"))
            }
            Start => {
                let was_stopped =
                    instances.all.borrow()[&id.parse().unwrap()].lifecycle == Lifecycle::Stopped;
                instances.start(id);
                ("starts", state_change(id, "running").filter(|_| was_stopped))
            }
            Enter(next) => {
                let event = transition(id, state(cloud, id).as_deref(), next);
                instances.set_member(id, next);
                ("moves", event)
            }
            Warn => {
                self.warned.insert(id.into());
                let detail = json!({"instance-id": id, "instance-action": "terminate"});
                let kind = "EC2 Spot Instance Interruption Warning";
                ("warns", Some(json!({"detail-type": kind, "detail": detail})))
            }
            Stop => {
                instances.stop(id);
                ("stops", state_change(id, "stopped"))
            }
            Terminate => {
                instances.terminate(id);
                ("terminates", state_change(id, "terminated"))
            }
        };
        Disturbance { verb, subject: id.into(), event }
    }
}

pub fn state(cloud: &Cloud, id: &str) -> Option<String> {
    cloud.instances.members.borrow().get(&id.parse().unwrap()).cloned()
}

/// What Auto Scaling or CloudTrail says when a member goes from one state to the next.
fn transition(id: &str, from: Option<&str>, to: &str) -> Option<Value> {
    let kind = match (from, to) {
        (_, "Standby") => return call("autoscaling", "EnterStandby", json!({"instanceIds": [id]})),
        (Some("Standby"), _) => {
            return call("autoscaling", "ExitStandby", json!({"instanceIds": [id]}));
        }
        (Some("InService"), _) => "EC2 Instance-terminate Lifecycle Action",
        (_, "Pending:Wait") => "EC2 Instance-launch Lifecycle Action",
        (Some("Warmed:Pending:Wait"), _) => "EC2 Instance Terminate Successful",
        _ => "EC2 Instance Launch Successful",
    };
    Some(json!({"detail-type": kind, "detail": {"EC2InstanceId": id}}))
}
