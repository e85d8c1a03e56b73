//! The plan's `configuration`: what the code sets, and what each expression refers to.

use std::{collections::HashMap, rc::Rc};

use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::Value as Json;

use super::{Value, address::Step, attributes::Attributes};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Code {
    pub provider_config: HashMap<String, Block>,
    root_module: Module,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Module {
    /// By address within the module.
    #[serde(deserialize_with = "by_address")]
    pub resources: HashMap<String, Rc<Block>>,
    pub module_calls: HashMap<String, Call>,
    pub outputs: HashMap<String, Output>,
    pub variables: HashMap<String, Variable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub expressions: HashMap<String, Expression>,
    pub for_each_expression: Expression,
    pub module: Module,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Output {
    pub expression: Expression,
}

/// Any variable may be a password, so only whether it is null is read.
#[derive(Debug, Default, Deserialize)]
pub struct Variable {
    pub default: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Expression {
    pub references: Vec<String>,
    pub constant_value: Option<IgnoredAny>,
}

/// A `resource`, `data` or `provider` block.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Block {
    address: String,
    pub provider_config_key: String,
    #[serde(deserialize_with = "compact")]
    expressions: Value,
    pub for_each_expression: Expression,
}

impl Block {
    pub fn constant(&self, attribute: &str) -> Option<&Value> {
        Some(self.expressions.get(attribute).get("constant_value")).filter(|it| **it != Value::Null)
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.expressions.get(attribute).is_set()
    }

    pub fn references(&self, attribute: &str) -> Vec<&str> {
        let references = self.expressions.get(attribute).get("references").items();
        references.iter().filter_map(Value::text).collect()
    }
}

impl Code {
    /// The module that `calls` lead to.
    pub fn module(&self, calls: &[Step<'_>]) -> Option<&Module> {
        calls.iter().try_fold(&self.root_module, |module, call| {
            Some(&module.module_calls.get(call.name)?.module)
        })
    }
}

fn by_address<'de, D: Deserializer<'de>>(from: D) -> Result<HashMap<String, Rc<Block>>, D::Error> {
    let blocks = Vec::<Block>::deserialize(from)?.into_iter();
    Ok(blocks.map(|mut block| (std::mem::take(&mut block.address), block.into())).collect())
}

fn compact<'de, D: Deserializer<'de>>(from: D) -> Result<Value, D::Error> {
    Attributes::deserialize(from).map(|Attributes(kept)| Value::merged(kept, &Json::Null))
}
