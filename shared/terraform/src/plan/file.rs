//! From bytes to a plan, or to the reason that they are not one. No error repeats the input.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

use driftless_reconcile::Region;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value as Json, error::Category};

use super::{Plan, code::Code, resource::Parsed};

const MAX_BYTES: u64 = 512 << 20;
const HOW: &str =
    "run `terraform plan -out=plan.bin`, then `terraform show -json plan.bin > plan.json`";

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of 512 MiB; plan a part of it with `-target`")]
    TooLarge,
    #[error("it is a binary plan; convert it with `terraform show -json FILE > plan.json`")]
    Binary,
    #[error("it is a state, which does not say what the code declares; {HOW}")]
    State,
    #[error("it is the log that `terraform plan -json` prints; {HOW}")]
    Log,
    #[error("it is encrypted; convert it with `tofu show -json FILE > plan.json`")]
    Encrypted,
    #[error("it is empty or cut short; {HOW}")]
    Truncated,
    #[error(
        "it is not plain JSON at line {0}, column {1}; {HOW}, with no wrapper that adds output"
    )]
    Syntax(usize, usize),
    #[error("it is not shaped like a plan at line {0}, column {1}; {HOW}")]
    Shape(usize, usize),
    #[error("it is JSON, but not a plan; {HOW}")]
    Other,
    #[error("its `format_version` is not 0 or 1, which this release reads; upgrade Driftless")]
    Version,
    #[error("planning failed, so it lacks some changes; mend the error, and plan again")]
    Errored,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Document {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    errored: bool,
    pub complete: Option<bool>,
    pub variables: HashMap<String, Variable>,
    pub prior_state: State,
    pub resource_changes: Option<Vec<Parsed>>,
    pub resource_drift: Vec<Parsed>,
    pub configuration: Code,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub values: Values,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Values {
    pub root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    pub resources: Vec<Parsed>,
    pub child_modules: Vec<Module>,
}

/// A variable of the root module. It may be a password, so its value is kept only if it is a region.
#[derive(Debug, Deserialize)]
#[serde(from = "Json")]
pub enum Variable {
    Null,
    Region(Region),
    Other,
}

impl From<Json> for Variable {
    fn from(variable: Json) -> Self {
        let region = variable["value"].as_str().and_then(|text| text.parse().ok());
        if variable["value"].is_null() {
            Self::Null
        } else {
            region.map_or(Self::Other, Self::Region)
        }
    }
}

impl Variable {
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Null)
    }
}

impl Plan {
    pub fn load(path: &Path) -> Result<Self, PlanError> {
        let file = File::open(path)?;
        match file.metadata()?.len() {
            size if size > MAX_BYTES => Err(PlanError::TooLarge),
            size => Self::read_into(Vec::with_capacity(size as usize + 1), file),
        }
    }

    pub fn read(source: impl Read) -> Result<Self, PlanError> {
        Self::read_into(Vec::new(), source)
    }

    fn read_into(mut bytes: Vec<u8>, source: impl Read) -> Result<Self, PlanError> {
        if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(PlanError::TooLarge);
        }
        // PowerShell's `>` writes UTF-16, with a byte order mark.
        let document = parse(&encoding_rs::UTF_8.decode(&bytes).0)?;
        drop(bytes);
        Ok(Self::of(document))
    }
}

fn parse(text: &str) -> Result<Document, PlanError> {
    let document: Document = serde_json::from_str(text).map_err(|it| diagnose(text, Some(&it)))?;
    let is_plan = document.planned_values.is_some() || document.resource_changes.is_some();
    match document.format_version.as_deref().and_then(|it| it.split('.').next()) {
        Some("0" | "1") if document.errored => Err(PlanError::Errored),
        Some("0" | "1") if is_plan => Ok(document),
        Some("0" | "1") | None => Err(diagnose(text, None)),
        Some(_) => Err(PlanError::Version),
    }
}

/// Serde's own message would quote the input.
fn diagnose(text: &str, error: Option<&serde_json::Error>) -> PlanError {
    let first = serde_json::Deserializer::from_str(text).into_iter().next().and_then(Result::ok);
    let keys: HashMap<String, IgnoredAny> = first.unwrap_or_default();
    let has = |key| keys.contains_key(key);
    let is_state = has("format_version") && (has("values") || keys.len() == 1);
    match error.map(|it| (it.classify(), it.line(), it.column())) {
        _ if text.starts_with("PK\x03\x04") => PlanError::Binary,
        _ if has("encrypted_data") => PlanError::Encrypted,
        _ if has("lineage") || has("serial") || is_state => PlanError::State,
        _ if has("@level") => PlanError::Log,
        Some((Category::Eof, ..)) => PlanError::Truncated,
        Some((Category::Syntax, line, column)) => PlanError::Syntax(line, column),
        Some((_, line, column)) if has("format_version") => PlanError::Shape(line, column),
        _ => PlanError::Other,
    }
}
