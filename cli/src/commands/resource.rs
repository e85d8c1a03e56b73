//! A resource, as a person names it.

use std::str::FromStr;

use driftless_aws::Taggable;
use driftless_dns::model::{RecordType, SetKey};
use driftless_policy::is_ec2_id;
use driftless_rds::{Class, DatabaseId};
use driftless_reconcile::{Scope, printable};

const FORMS: &str = "write it as findings do (i-…, acl-…, sg-…, db:NAME, cluster:NAME, \
                     'NAME TYPE' or VPC/NAME), or give its ARN; outside AWS, add --scope, as in `--scope bigip/NAME`";

#[derive(Debug, Clone)]
pub struct Reference {
    pub name: Name,
    /// Only an ARN has one.
    pub scope: Option<Scope>,
}

#[derive(Debug, Clone)]
pub enum Name {
    Taggable(Taggable),
    /// An instance or a cluster.
    BareDatabase(String),
    Record(SetKey),
    /// An ACL or a group that the policy declares, while it has no id.
    Declared {
        vpc: String,
        name: String,
    },
    /// A resource outside AWS, which may be called anything.
    AtSite(String),
}

impl Reference {
    /// `scope` is where the resource is said to be.
    pub fn read(text: &str, scope: Option<&Scope>) -> Result<Self, String> {
        match scope.filter(|scope| scope.is_site()) {
            Some(site) => {
                Ok(Self { name: Name::AtSite(text.trim().into()), scope: Some(site.clone()) })
            }
            None => text.parse(),
        }
    }

    /// Whether it may mean what findings in `scope` call `resource`.
    pub fn covers(&self, scope: &Scope, resource: &str) -> bool {
        self.scope.as_ref().is_none_or(|own| own == scope)
            && self.name.meanings().iter().any(|name| name.spelling() == resource)
    }
}

impl Name {
    pub fn in_scope(text: &str, scope: &Scope) -> Result<Self, String> {
        Reference::read(text, Some(scope)).map(|reference| reference.name)
    }

    /// Itself, unless it is ambiguous.
    pub fn meanings(&self) -> Vec<Self> {
        let Self::BareDatabase(name) = self else { return vec![self.clone()] };
        let database = |class| Self::Taggable(Taggable::Database(DatabaseId::new(class, name)));
        [Class::Instance, Class::Cluster].map(database).into()
    }

    /// As in findings.
    pub fn spelling(&self) -> String {
        match self {
            Self::Taggable(
                Taggable::Instance(name) | Taggable::Acl(name) | Taggable::Group(name),
            )
            | Self::BareDatabase(name)
            | Self::AtSite(name) => name.clone(),
            Self::Taggable(Taggable::Database(id)) => id.to_string(),
            Self::Record(key) => key.to_string(),
            Self::Declared { vpc, name } => format!("{vpc}/{name}"),
        }
    }
}

impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let reference = match text.strip_prefix("arn:") {
            Some(rest) => arn(rest),
            None => name(text).map(|name| Self { name, scope: None }),
        };
        reference.map_err(|why| printable(&why))
    }
}

fn arn(text: &str) -> Result<Reference, String> {
    let parts: Vec<_> = text.splitn(5, ':').collect();
    let [_partition, service, region, account, resource] = parts[..] else {
        return Err(format!("this ARN is incomplete; {FORMS}"));
    };
    let taggable = match (service, resource.split_once('/')) {
        ("ec2", Some(("instance" | "network-acl" | "security-group", id))) => ec2(id),
        ("rds", None) => database(resource),
        _ => None,
    };
    let taggable = taggable.ok_or(
        "this is not the ARN of an instance, a network ACL, a security group, a database or a cluster",
    )?;
    let scope = Scope::Aws { account: account.parse()?, region: region.parse()? };
    Ok(Reference { name: Name::Taggable(taggable), scope: Some(scope) })
}

fn name(text: &str) -> Result<Name, String> {
    if let Some(taggable) = ec2(text).or_else(|| database(text)) {
        return Ok(Name::Taggable(taggable));
    }
    if let Some((vpc, name)) = text.split_once('/')
        && is_ec2_id(vpc, "vpc-")
        && !name.is_empty()
    {
        return Ok(Name::Declared { vpc: vpc.into(), name: name.into() });
    }
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [name, kind] => match RecordType::listed(kind) {
            RecordType::Other(_) => Err(format!("`{kind}` is not a record type such as A or MX")),
            kind => Ok(Name::Record(SetKey { name: name.parse()?, kind, set_id: None })),
        },
        _ if is_database_name(text) => Ok(Name::BareDatabase(text.into())),
        _ => Err(FORMS.into()),
    }
}

fn ec2(id: &str) -> Option<Taggable> {
    let (prefix, _) = id.split_once('-')?;
    let make = match prefix {
        "i" => Taggable::Instance,
        "acl" => Taggable::Acl,
        "sg" => Taggable::Group,
        _ => return None,
    };
    is_ec2_id(id, &format!("{prefix}-")).then(|| make(id.into()))
}

fn database(text: &str) -> Option<Taggable> {
    let (class, name) = match text.split_once(':')? {
        ("db", name) => (Class::Instance, name),
        ("cluster", name) => (Class::Cluster, name),
        _ => return None,
    };
    is_database_name(name).then(|| Taggable::Database(DatabaseId::new(class, name)))
}

fn is_database_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
