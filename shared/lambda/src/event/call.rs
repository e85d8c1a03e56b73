//! Reads the API calls that CloudTrail records.

use driftless_catalogue::{About, Calls, News, ResourceType, kinds, resource_types};
use driftless_reconcile::{Clue, Hint, Kind};
use serde_json::Value;

use super::lenient::Lenient;
use crate::{
    message::{Ignored, TargetsByKind},
    resource::{targets, whole_scope},
};

/// What `shared/aws` adds to the user agent of every request.
const OWN_AGENT: &str = "app/driftless";

const ZONE_PATHS: &[&str] = &["hostedZoneId", "hostedZone.id"];
const INTERFACE_PATHS: &[&str] = &["networkInterfaceId"];

pub(super) struct Call<'a> {
    service: String,
    /// In lower case, and empty if the event has none.
    action: String,
    request: &'a Value,
    response: &'a Value,
}

impl<'a> Call<'a> {
    /// Refuses a call that cannot have caused drift.
    pub fn read(event: &'a Value) -> Result<Self, Ignored> {
        let detail = event.member("detail");
        let service = event.text("source").and_then(|source| source.strip_prefix("aws."));
        let service = service.or_else(|| detail.text("eventSource")?.split('.').next());
        let call = Self {
            service: service.unwrap_or_default().to_ascii_lowercase(),
            action: detail.text("eventName").unwrap_or_default().to_ascii_lowercase(),
            request: unwrapped(detail.member("requestParameters"), "request"),
            response: unwrapped(detail.member("responseElements"), "response"),
        };
        if detail.text("errorCode").is_some() {
            Err(Ignored::Skipped("the call failed"))
        } else if detail.text("userAgent").is_some_and(|agent| agent.contains(OWN_AGENT)) {
            Err(Ignored::Skipped("the call was our own"))
        } else if detail.member("readOnly") == true || call.starts(&["describe", "get", "list"]) {
            Err(Ignored::Skipped("the call only read"))
        } else {
            Ok(call)
        }
    }

    /// Whether its service has no regions, so that it may concern any of them.
    pub fn is_global(&self) -> bool {
        self.listing().is_some_and(|(_, calls)| matches!(calls.about, About::Account))
    }

    pub fn news(&self) -> News {
        match self.listing() {
            Some((_, Calls { about: About::Service { .. }, .. })) => News::Service,
            _ => News::Change,
        }
    }

    pub fn targets(&self) -> TargetsByKind {
        let tagged: Vec<_> = resource_types().filter(|it| self.may_tag(it)).collect();
        if let Some(first) = tagged.first() {
            let ids = self.texts(first.tagging.id_paths()).map(str::parse);
            return targets(ids, &Hint::changed(), tagged.iter().map(|it| it.kind));
        }
        let Some((kind, calls)) = self.listing() else { return TargetsByKind::new() };
        match calls.about {
            About::Resources { resource_type, id_paths, .. }
            | About::Service { resource_type, id_paths } => {
                let hint =
                    if calls.creates(&self.action) { Hint::created() } else { Hint::changed() };
                targets(self.texts(id_paths).map(|id| resource_type.read(id)), &hint, [kind])
            }
            // A new VPC comes with resources of several kinds.
            About::Region | About::Account => {
                whole_scope(self.listings().map(|(kind, _)| kind).chain([kind]))
            }
        }
    }

    /// What a call about DNS names in place of an instance.
    pub fn clue(&self) -> Option<Clue> {
        let id = |paths: &[&str], prefix: &str| {
            let id = self.texts(paths).next()?.rsplit('/').next()?;
            let serial = id.strip_prefix(prefix)?;
            let is_plain = serial.bytes().all(|byte| byte.is_ascii_alphanumeric());
            (is_plain && (1..=32).contains(&serial.len())).then(|| id.to_owned())
        };
        self.listing().filter(|(kind, _)| *kind == Kind::Dns)?;
        match self.action.as_str() {
            _ if self.is_global() => id(ZONE_PATHS, "").map(Clue::Zone),
            "associateaddress" | "disassociateaddress" => Some(Clue::PublicAddress),
            _ => id(INTERFACE_PATHS, "eni-").map(Clue::Interface),
        }
    }

    /// A call that has lost its name is read as one that tags, since those name any resource.
    fn may_tag(&self, resource_type: &ResourceType) -> bool {
        let mut calls = resource_type.tagging.calls().iter();
        resource_type.service == self.service
            && (self.action.is_empty() || calls.any(|it| it.eq_ignore_ascii_case(&self.action)))
    }

    /// Where the catalogue lists the call, or else has others like it.
    fn listing(&self) -> Option<(Kind, &'static Calls)> {
        let mut all = self.calls_of_service();
        self.listings().next().or_else(|| all.find(|(_, calls)| calls.resembles(&self.action)))
    }

    fn listings(&self) -> impl Iterator<Item = (Kind, &'static Calls)> {
        self.calls_of_service().filter(|(_, calls)| calls.lists(&self.action))
    }

    fn calls_of_service(&self) -> impl Iterator<Item = (Kind, &'static Calls)> {
        let all = kinds().flat_map(|(kind, it)| it.calls.iter().map(move |calls| (kind, calls)));
        all.filter(|(_, calls)| calls.service == self.service)
    }

    /// The strings at any of `paths`, in the request or the response.
    fn texts(&self, paths: &[&str]) -> impl Iterator<Item = &'a str> {
        paths.iter().flat_map(|path| [self.request.texts(path), self.response.texts(path)].concat())
    }

    fn starts(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.action.starts_with(word))
    }
}

/// Newer EC2 calls put everything inside one member, such as `ModifySecurityGroupRulesRequest`.
fn unwrapped<'a>(part: &'a Value, suffix: &str) -> &'a Value {
    let mut members = part.as_object().into_iter().flatten();
    let wrapper =
        members.find(|(key, inner)| inner.is_object() && key.to_lowercase().ends_with(suffix));
    wrapper.map_or(part, |(_, inner)| inner)
}
