//! Who caused an event, and when.

use driftless_reconcile::{Cause, clipped};
use serde_json::Value;

use super::lenient::Lenient;

/// Room for the longest ARN of a role session, and the tool.
const LONGEST_ACTOR: usize = 220;
/// By a part of the user agent. Tools that wrap or imitate another come before it.
const TOOLS: [(&str, &str); 11] = [
    ("crossplane", "Crossplane"),
    ("elbv2.k8s.aws", "the AWS Load Balancer Controller"),
    ("eks.amazonaws.com", "EKS"),
    ("pulumi", "Pulumi"),
    ("opentofu", "OpenTofu"),
    ("terraform", "Terraform"),
    ("cloudformation.amazonaws.com", "CloudFormation"),
    ("ansible", "Ansible"),
    ("aws-cli", "the AWS CLI"),
    ("console.", "the console"),
    ("mozilla/", "the console"),
];

pub(super) fn read(event: &Value) -> Cause {
    let detail = event.member("detail");
    let mut times = detail.text("eventTime").into_iter().chain(event.text("time"));
    Cause { actor: actor(detail), at: times.find_map(|time| time.parse().ok()) }
}

fn actor(detail: &Value) -> Option<String> {
    let identity = detail.member("userIdentity");
    let who = ["arn", "invokedBy", "principalId"].into_iter().find_map(|key| identity.text(key))?;
    let agents = [identity.text("invokedBy"), detail.text("userAgent")];
    let agents = agents.map(Option::unwrap_or_default).join(" ").to_ascii_lowercase();
    let from_console = detail.text("sessionCredentialFromConsole") == Some("true");
    let tool = TOOLS.iter().find(|(part, _)| agents.contains(part)).map(|(_, tool)| *tool);
    let tool = tool.or(from_console.then_some("the console"));
    Some(bounded(&tool.map_or_else(|| who.to_owned(), |tool| format!("{who} (via {tool})"))))
}

/// Short, and only of the characters that IAM allows in names.
pub(crate) fn bounded(actor: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " +=,.@_-:/()".contains(c);
    clipped(actor, LONGEST_ACTOR).replace(|c| !is_plain(c), "?")
}
