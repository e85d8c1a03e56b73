//! The resources that one control is about, among those that its entry selects.

use super::Seen;

/// What a control can tell resources apart by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Sort {
    #[strum(to_string = "a VPC's default group")]
    DefaultGroup,
    #[strum(to_string = "a group other than a VPC's default")]
    Group,
    #[strum(to_string = "a VPC's default ACL")]
    DefaultAcl,
    #[strum(to_string = "an ACL other than a VPC's default")]
    Acl,
    #[strum(to_string = "an instance outside any cluster")]
    Instance,
    #[strum(to_string = "a member of a cluster")]
    Member,
    #[strum(to_string = "an Aurora cluster")]
    AuroraCluster,
    #[strum(to_string = "a cluster other than Aurora")]
    Cluster,
    #[strum(to_string = "an instance's snapshot")]
    Snapshot,
    #[strum(to_string = "a cluster's snapshot")]
    ClusterSnapshot,
}

impl Sort {
    /// The other sort of the same type of resource.
    fn sibling(self) -> Self {
        match self {
            Self::DefaultGroup => Self::Group,
            Self::Group => Self::DefaultGroup,
            Self::DefaultAcl => Self::Acl,
            Self::Acl => Self::DefaultAcl,
            Self::Instance => Self::Member,
            Self::Member => Self::Instance,
            Self::AuroraCluster => Self::Cluster,
            Self::Cluster => Self::AuroraCluster,
            Self::Snapshot | Self::ClusterSnapshot => self,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Only {
    pub sorts: &'static [Sort],
    /// The starts of engines' names. With none, any engine will do.
    pub engines: &'static [&'static str],
    pub skips_replicas: bool,
    /// The first version of the engine, as its major and minor number.
    pub since: Option<[u32; 2]>,
}

impl Only {
    pub const fn sorts(sorts: &'static [Sort]) -> Self {
        Self { sorts, engines: &[], skips_replicas: false, since: None }
    }

    #[must_use]
    pub const fn engines(self, engines: &'static [&'static str]) -> Self {
        Self { engines, ..self }
    }

    #[must_use]
    pub const fn without_replicas(self) -> Self {
        Self { skips_replicas: true, ..self }
    }

    #[must_use]
    pub const fn since(self, version: [u32; 2]) -> Self {
        Self { since: Some(version), ..self }
    }

    /// Whether it is about this type of resource at all.
    pub(super) fn concerns(&self, seen: &Seen<'_>) -> bool {
        seen.sort.is_none_or(|it| self.sorts.contains(&it) || self.sorts.contains(&it.sibling()))
    }

    /// Why it is not about this resource.
    pub(super) fn objection(&self, seen: &Seen<'_>) -> Option<String> {
        let engine = seen.candidate.engine.unwrap_or_default();
        let numbers = seen.version.split(['.', '-']).map_while(|it| it.parse::<u32>().ok());
        let what = match seen.sort.filter(|it| !self.sorts.contains(it)) {
            Some(sort) => sort.to_string(),
            None if !self.engines.is_empty()
                && !self.engines.iter().any(|it| engine.starts_with(it)) =>
            {
                format!("the engine `{engine}`")
            }
            None if self.skips_replicas && seen.is_replica => "a read replica".into(),
            None if !seen.version.is_empty() && numbers.lt(self.since?) => {
                format!("{engine} {}", seen.version)
            }
            None => return None,
        };
        Some(format!("the control is not about {what}"))
    }
}
