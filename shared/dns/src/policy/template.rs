//! The `record` of an entry: a name with placeholders.
//!
//! Whoever can tag an instance writes part of its name, so a tag can only ever add ordinary host
//! labels beneath the zone. The apex, wildcards and underscores come from the policy alone.

use std::{net::IpAddr, str::FromStr};

use driftless_policy::parsed_from_text;
use driftless_reconcile::Scope;
use itertools::Itertools;

use crate::model::{DnsName, Instance, Registry, Series, Zone};

/// From one entry, for one instance. It keeps a record and its claim within one batch.
const MAX_NAMES: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Tag(String),
    /// A tag in the form `web-#instanceid.corp.example@ZONEID`.
    Pattern(String),
    InstanceId,
    Ip,
    Az,
    Region,
    Account,
    Slot,
}

impl FromStr for Part {
    type Err = String;

    fn from_str(placeholder: &str) -> Result<Self, String> {
        let (word, key) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        Ok(match (word.trim().to_ascii_lowercase().as_str(), key.trim()) {
            ("instance_id", "") => Self::InstanceId,
            ("ip", "") => Self::Ip,
            ("az", "") => Self::Az,
            ("region", "") => Self::Region,
            ("account", "") => Self::Account,
            ("slot", "") => Self::Slot,
            ("tag", key) if !key.is_empty() => Self::Tag(key.into()),
            ("pattern", key) if !key.is_empty() => Self::Pattern(key.into()),
            _ => {
                let known = "{tag:KEY}, {instance_id}, {ip}, {az}, {region}, {account}, {slot} \
                    or {pattern:KEY}";
                return Err(format!("`{{{placeholder}}}` is not a placeholder: use {known}"));
            }
        })
    }
}

/// No parts at all is the apex.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template(Vec<Part>);

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = if text == "@" { "" } else { text };
        while let Some((before, after)) = rest.split_once('{') {
            let unclosed = || format!("`{text}` has an unclosed placeholder: add the `}}`");
            let (placeholder, after) = after.split_once('}').ok_or_else(unclosed)?;
            parts.extend([Part::Text(before.to_ascii_lowercase()), placeholder.parse()?]);
            rest = after;
        }
        parts.push(Part::Text(rest.to_ascii_lowercase()));
        parts.retain(|part| *part != Part::Text(String::new()));

        if text.is_empty() {
            return Err("the name is empty: write `\"@\"` for the zone's apex".into());
        }
        if parts.iter().filter(|part| **part == Part::Slot).count() > 1 {
            return Err(format!("`{text}` has `{{slot}}` more than once: keep one"));
        }
        let template = Self(parts);
        let sample = template.sample();
        if !template.is_apex() && sample != "*" {
            sample.parse::<DnsName>().map_err(|why| why.replacen(&sample, text, 1))?;
        }
        if sample.split('.').contains(&Registry::LABEL) {
            return Err(format!("`{text}` is where claims are kept: choose another name"));
        }
        Ok(template)
    }
}
parsed_from_text!(Template, "a record name", ["string", "number"]);

/// What placeholders are filled from.
pub struct Context<'a> {
    pub instance: &'a Instance,
    pub scope: &'a Scope,
    pub zone: &'a Zone,
    pub ip: Option<IpAddr>,
}

impl Template {
    pub fn is_apex(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_placeholders(&self) -> bool {
        self.0.iter().any(|part| !matches!(part, Part::Text(_)))
    }

    pub fn has_slot(&self) -> bool {
        self.0.contains(&Part::Slot)
    }

    pub fn tag_keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Tag(key) | Part::Pattern(key) => Some(key.as_str()),
            _ => None,
        })
    }

    /// The name that it gives in `zone`, with a stand-in for each placeholder.
    pub fn check(&self, zone: &DnsName) -> Result<DnsName, String> {
        place(&self.sample(), zone)
    }

    /// Each name for an instance, or why it is refused. Empty if a placeholder has no value.
    pub fn names(&self, context: &Context<'_>) -> Vec<Result<DnsName, String>> {
        self.names_at(1, context)
    }

    /// Like [`Self::names`], for a template that [has a slot](Self::has_slot).
    pub fn series(&self, context: &Context<'_>) -> Vec<Result<Series, String>> {
        let [ones, others] = Series::SAMPLES.map(|slot| self.names_at(slot, context));
        let through = |(one, other): (Result<DnsName, String>, Result<DnsName, String>)| {
            let one = one?;
            Series::through(&one, &other?).ok_or_else(|| format!("`{one}` cannot be numbered"))
        };
        ones.into_iter().zip(others).map(through).collect()
    }

    fn names_at(&self, slot: u32, context: &Context<'_>) -> Vec<Result<DnsName, String>> {
        let mut refusals = Vec::new();
        let mut names = vec![String::new()];
        for part in &self.0 {
            let (values, refused): (Vec<_>, Vec<_>) =
                part.values(slot, context).into_iter().partition_result();
            refusals.extend(refused);
            if names.len() * values.len() > MAX_NAMES {
                return vec![Err(format!("its tags ask for more than {MAX_NAMES} names"))];
            }
            names =
                names.iter().cartesian_product(&values).map(|(a, b)| format!("{a}{b}")).collect();
        }
        let placed = names.iter().unique().map(|name| {
            let placed = place(name, &context.zone.name)?;
            self.refuse_grab(&placed, &context.zone.name).map(|()| placed)
        });
        placed.chain(refusals.into_iter().map(Err)).collect()
    }

    /// Values are harmless alone, but may join the text around them into something that is not.
    fn refuse_grab(&self, name: &DnsName, zone: &DnsName) -> Result<(), String> {
        let labels = name.beneath(zone).unwrap_or_default();
        if self.has_placeholders() && matches!(labels, "" | "*") {
            Err(format!("`{name}` covers the zone itself, which no placeholder may name"))
        } else if labels.split('.').contains(&Registry::LABEL) {
            Err(format!("`{name}` is where claims are kept"))
        } else {
            Ok(())
        }
    }

    fn sample(&self) -> String {
        self.0.iter().map(|part| if let Part::Text(text) = part { text } else { "x" }).collect()
    }
}

/// A name relative to `zone`, or one that already ends in it.
fn place(text: &str, zone: &DnsName) -> Result<DnsName, String> {
    if text.is_empty() {
        Ok(zone.clone())
    } else if DnsName::listed(text).is_within(zone) {
        text.parse()
    } else if text.ends_with('.') {
        Err(format!("`{text}` is outside the zone {zone}"))
    } else {
        zone.child(text)
    }
}

impl Part {
    fn values(
        &self,
        slot: u32,
        Context { instance, scope, zone, ip }: &Context<'_>,
    ) -> Vec<Result<String, String>> {
        let listed_in = |key: &String| {
            let names = instance.tags.get(key).into_iter().flat_map(|value| value.split(','));
            names.map(str::trim).filter(|name| !name.is_empty())
        };
        let fold = |key: &str, name: &str| {
            host_labels(name, &zone.name)
                .map_err(|why| format!("`{name}` in the tag `{key}` {why}"))
        };
        let value = match self {
            Self::Tag(key) => return listed_in(key).map(|name| fold(key, name)).collect(),
            Self::Pattern(key) => {
                let in_zone = listed_in(key).filter_map(|pattern| pattern.rsplit_once('@'));
                return in_zone
                    .filter(|(_, id)| id.trim().eq_ignore_ascii_case(zone.id.as_str()))
                    .map(|(name, _)| fold(key, &name.replace("#instanceid", instance.id.as_str())))
                    .collect();
            }
            Self::Text(text) => Some(text.clone()),
            Self::InstanceId => Some(instance.id.to_string()),
            Self::Ip => ip.map(dashed),
            Self::Az => instance.availability_zone.clone(),
            Self::Region => Some(scope.region().to_string()),
            Self::Account => Some(scope.account().to_string()),
            Self::Slot => Some(slot.to_string()),
        };
        value.into_iter().map(Ok).collect()
    }
}

/// `10-0-1-5`. IPv6 is written in full, as `::` could leave a label ending in `-`.
fn dashed(address: IpAddr) -> String {
    match address {
        IpAddr::V4(v4) => v4.octets().iter().join("-"),
        IpAddr::V6(v6) => v6.segments().iter().map(|segment| format!("{segment:x}")).join("-"),
    }
}

/// Folds one name from a tag to host labels, relative to `zone`.
fn host_labels(value: &str, zone: &DnsName) -> Result<String, &'static str> {
    let name = DnsName::listed(value);
    let relative = match name.beneath(zone) {
        Some(relative) => relative,
        None if name == *zone => return Err("is the zone's apex, which a tag may not name"),
        None if value.ends_with('.') => return Err("ends in a dot but is outside the zone"),
        None => name.as_str(),
    };
    let folded = relative.split_whitespace().join("-").replace(['_', '/'], "-");
    let is_host_label = |label: &str| {
        label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !(label.is_empty() || label.starts_with('-') || label.ends_with('-'))
    };
    if folded.contains('*') {
        Err("is a wildcard, which only the policy may spell out")
    } else if folded.split('.').all(is_host_label) {
        Ok(folded)
    } else {
        Err("is not a host name: use letters, digits and inner hyphens")
    }
}

#[cfg(test)]
mod tests;
