//! What the catalogue says of a kind.

use driftless_reconcile::Kind;
use serde::Serialize;
use wildmatch::WildMatch;

use crate::Function;

#[derive(Debug, Serialize)]
pub struct Profile {
    /// The top-level key of its entries, or of its sites.
    pub policy_key: &'static str,
    pub function: Function,
    pub can_import: bool,
    /// What its findings and events name by id.
    pub resource_types: &'static [&'static ResourceType],
    /// How findings spell what has no id, for help texts.
    pub other_names: &'static [&'static str],
    pub events: &'static [Event],
    pub calls: &'static [Calls],
    pub permissions: &'static [Permission],
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct ResourceType {
    pub kind: Kind,
    /// As ARNs and tag events spell them.
    pub service: &'static str,
    pub type_name: &'static str,
    /// What findings' names for it start with.
    pub prefix: &'static str,
    pub naming: Naming,
    pub tagging: Tagging,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Naming {
    /// The service makes up an id, which starts with the prefix: `sg-0abc1234`.
    Generated,
    /// A person chooses an identifier, in any letter case, and we add the prefix: `db:orders`.
    Chosen,
}

/// The calls that set a resource's tags.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Tagging {
    Ec2,
    Rds,
    /// Only the ledger can keep its snooze.
    Unsupported,
}

impl Tagging {
    pub fn calls(self) -> &'static [&'static str] {
        match self {
            Self::Ec2 => &["CreateTags", "DeleteTags"],
            Self::Rds => &["AddTagsToResource", "RemoveTagsFromResource"],
            Self::Unsupported => &[],
        }
    }

    /// Where those calls have their ids or ARNs.
    pub fn id_paths(self) -> &'static [&'static str] {
        match self {
            Self::Ec2 => &["resourcesSet.items.resourceId", "resourceId"],
            Self::Rds => &["resourceName"],
            Self::Unsupported => &[],
        }
    }
}

/// An event that a service sends by itself.
#[derive(Debug, Serialize)]
pub struct Event {
    pub detail_type: &'static str,
    pub resource_type: &'static ResourceType,
    /// The members of `detail` that may have its id or ARN, the best first.
    pub id_keys: &'static [&'static str],
    /// The values of `detail.state` which mean that it has only just appeared.
    pub new_states: &'static [&'static str],
    pub news: News,
}

/// What an event or a call tells of a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum News {
    /// It has changed.
    Change,
    /// It may have entered or left service. Only a policy with `when: in_service` cares.
    Service,
    /// Like `Service`, but no read shows it: AWS is about to take it away.
    Interruption,
}

/// Calls that can cause drift, as CloudTrail records them.
#[derive(Debug, Serialize)]
pub struct Calls {
    pub service: &'static str,
    /// The ones that the templates' rules deliver.
    pub names: &'static [&'static str],
    /// Globs for others that are understood, in case a user's own rule delivers them.
    pub also: &'static [&'static str],
    /// Globs that `also` does not cover.
    pub except: &'static [&'static str],
    pub about: About,
}

#[derive(Debug, Serialize)]
pub enum About {
    Resources {
        resource_type: &'static ResourceType,
        /// Where the request or the response has their ids or ARNs.
        id_paths: &'static [&'static str],
        /// Globs for the calls that make one.
        creating: &'static [&'static str],
    },
    /// Like `Resources`, for calls whose news is [`News::Service`].
    Service { resource_type: &'static ResourceType, id_paths: &'static [&'static str] },
    /// Any resource of the kind in the call's region.
    Region,
    /// Any resource of the kind in the call's account, as the service has no regions.
    Account,
}

impl Calls {
    pub fn lists(&self, action: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(action))
    }

    pub fn resembles(&self, action: &str) -> bool {
        fits(self.also, action) && !fits(self.except, action)
    }

    pub fn creates(&self, action: &str) -> bool {
        matches!(self.about, About::Resources { creating, .. } if fits(creating, action))
    }
}

fn fits(globs: &[&str], action: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new_case_insensitive(glob).matches(action))
}

/// IAM actions that a kind needs.
#[derive(Debug, Serialize)]
pub struct Permission {
    pub access: Access,
    pub actions: &'static [&'static str],
    pub on: On,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Access {
    Read,
    /// Needed only to enforce, and withheld by `ReadOnly`.
    Write,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub enum On {
    /// `*`, in the governed region.
    Anything,
    /// The end of an ARN of the actions' service, in the governed scope.
    Arn(&'static str),
    /// `*`, in the region that serves Route 53.
    Route53,
    /// The hosted zones that the policy names.
    Zones,
    /// What a stack parameter names. `doctor` does not check it.
    Parameter(&'static str),
    /// This ARN, only in calls that the kind's service makes for us. `doctor` does not check it.
    Through(&'static str),
}

impl Permission {
    pub(crate) const fn read(on: On, actions: &'static [&'static str]) -> Self {
        Self { access: Access::Read, actions, on }
    }

    pub(crate) const fn write(on: On, actions: &'static [&'static str]) -> Self {
        Self { access: Access::Write, actions, on }
    }
}
