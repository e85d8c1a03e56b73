//! The other tool that looks after a resource, as far as its tags and names tell.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::Tags;

/// A tool that may undo what we write. One that acts within seconds comes before a slower one.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Manager {
    /// AWS Firewall Manager.
    FirewallManager,
    /// The AWS Load Balancer Controller, for Kubernetes.
    LoadBalancerController,
    /// Amazon EKS.
    Eks,
    /// CloudFormation, and so CDK and SAM.
    Cloudformation,
    /// Terraform or OpenTofu. Neither leaves a marker, so this rests on defaults and habits.
    Terraform,
}

/// What can give a resource's manager away.
#[derive(Debug, Clone, Copy)]
pub struct Markings<'a> {
    /// Its tags.
    pub tags: &'a Tags,
    /// Its name, or Name tag.
    pub name: Option<&'a str>,
    /// Its description, if its kind has one.
    pub description: Option<&'a str>,
}

impl Manager {
    /// The first that has left its mark.
    pub fn of(markings: Markings<'_>) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|it| it.has_marked(markings))
    }

    /// Whether a resource has this tool's marks. It may have another's too.
    pub fn has_marked(self, Markings { tags, name, description }: Markings<'_>) -> bool {
        let has = |key: &str| tags.contains_key(key);
        let is_named = |prefix: &str| name.is_some_and(|name| name.starts_with(prefix));
        match self {
            Self::FirewallManager => {
                tags.get("FMManaged").is_some_and(|it| it.eq_ignore_ascii_case("true"))
                    || is_named("FMManagedSecurityGroup")
            }
            Self::LoadBalancerController => has("elbv2.k8s.aws/cluster"),
            Self::Eks => has("aws:eks:cluster-name") || is_named("eks-cluster-sg-"),
            Self::Cloudformation => has("aws:cloudformation:stack-name"),
            Self::Terraform => {
                is_named("terraform-")
                    || description == Some("Managed by Terraform")
                    || tags.iter().any(|(key, value)| says_terraform(key, value))
            }
        }
    }

    /// A warning for whoever writes to its resource.
    pub fn caution(self) -> &'static str {
        match self {
            Self::FirewallManager => "Firewall Manager, which may put the change back",
            Self::LoadBalancerController => {
                "the AWS Load Balancer Controller, which may put the change back at once"
            }
            Self::Eks => "EKS, which may put the change back when the cluster is updated",
            Self::Cloudformation => {
                "CloudFormation, which may put the change back when the stack is updated"
            }
            Self::Terraform => "Terraform, which may put the change back at its next apply",
        }
    }
}

/// `ManagedBy=Terraform` or `Terraform=true`, however it is spelled.
fn says_terraform(key: &str, value: &str) -> bool {
    let is_any = |text: &str, words: &[&str]| words.iter().any(|it| text.eq_ignore_ascii_case(it));
    let tools = ["terraform", "opentofu", "terragrunt"];
    (is_any(key, &tools) && is_any(value, &["true", "yes"]))
        || (is_any(value, &tools) && is_any(&key.replace(['-', '_', ' '], ""), &["managedby"]))
}

#[cfg(test)]
mod tests {
    use super::{Manager::*, *};

    fn manager(name: &str, tags: &[(&str, &str)]) -> Option<Manager> {
        let tags = &tags.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Manager::of(Markings { tags, name: Some(name), description: None })
    }

    #[test]
    fn each_tool_is_known_by_its_tags_or_its_names() {
        assert_eq!(manager("a", &[("FMManaged", "True")]), Some(FirewallManager));
        assert_eq!(manager("a", &[("elbv2.k8s.aws/cluster", "c")]), Some(LoadBalancerController));
        assert_eq!(manager("eks-cluster-sg-prod-123", &[]), Some(Eks));
        assert_eq!(manager("a", &[("aws:cloudformation:stack-name", "s")]), Some(Cloudformation));
        assert_eq!(manager("terraform-2026", &[]), Some(Terraform));
        assert_eq!(manager("a", &[("managed-by", "OpenTofu")]), Some(Terraform));
        assert_eq!(manager("a", &[("Terraform", "true")]), Some(Terraform));
    }

    #[test]
    fn a_mention_of_a_tool_is_no_mark() {
        let tags =
            [("Terraform", "false"), ("team", "terraform"), ("kubernetes.io/cluster/a", "owned")];
        assert_eq!(manager("my-terraform-runner", &tags), None);
    }
}
