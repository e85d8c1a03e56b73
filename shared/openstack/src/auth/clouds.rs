//! Finds a cloud in `clouds.yaml`, as the OpenStack client does. No error quotes a file.

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use driftless_policy::{FromYaml, Node, Problems, Shape};
use driftless_reconcile::{CloudResult, printable};
use driftless_site::{Secret, SitePort};
use itertools::Itertools;
use serde_json::Value;

use super::unusable;

pub struct Cloud {
    /// Which cloud of which file it is, for errors.
    place: String,
    /// From `secure.yaml`, `clouds.yaml` and `clouds-public.yaml`. The first with a key decides.
    layers: Vec<Tree>,
}

impl Cloud {
    pub fn find(port: &dyn SitePort, name: &str) -> CloudResult<Self> {
        let Some((path, clouds)) = first_file(port, "clouds", Some("OS_CLIENT_CONFIG_FILE"))?
        else {
            return Err(unusable(
                "there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; set \
                 OS_CLIENT_CONFIG_FILE, or give `credentials` in place of `cloud`",
            ));
        };
        let secure = first_file(port, "secure", Some("OS_CLIENT_SECURE_FILE"))?;
        let files = secure.iter().map(|(_, tree)| tree).chain([&clouds]);
        let layers = files.filter_map(|file| file.at(&["clouds", name])).cloned().collect_vec();
        let place = printable(&format!("cloud `{name}` in {}", path.display()));
        if layers.is_empty() {
            return Err(unusable(format!("there is no {place}; check the names under `clouds`")));
        }
        let mut cloud = Self { place, layers };
        if let Some(profile) = cloud.get("profile") {
            let public = first_file(port, "clouds-public", None)?;
            let at = ["public-clouds", profile.expose()];
            cloud.layers.extend(public.and_then(|(_, file)| file.at(&at).cloned()));
        }
        Ok(cloud)
    }

    /// A key may be inside `auth` or beside it.
    pub fn get(&self, key: &str) -> Option<Secret> {
        let found = self.layers.iter().flat_map(|it| [it.at(&["auth", key]), it.at(&[key])]);
        found.flatten().find_map(|value| match value {
            Tree::Text(text) if !text.expose().is_empty() => Some(text.clone()),
            _ => None,
        })
    }

    pub fn require(&self, key: &str) -> CloudResult<Secret> {
        self.get(key).ok_or_else(|| unusable(format!("{} has no `{key}`", self.place)))
    }
}

/// A file that `variable` names must exist: falling back could reach another cloud.
fn first_file(
    port: &dyn SitePort,
    stem: &str,
    variable: Option<&str>,
) -> CloudResult<Option<(PathBuf, Tree)>> {
    let named = variable.and_then(|name| port.variable(name)).map(PathBuf::from);
    for path in named.clone().map_or_else(|| usual_places(port, stem), |path| vec![path]) {
        match port.read_file(&path) {
            Ok(bytes) => return Ok(Some((path.clone(), parse(&path, &bytes)?))),
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => {}
            Err(error) => return Err(unusable(format!("cannot read {}: {error}", path.display()))),
        }
    }
    Ok(None)
}

fn usual_places(port: &dyn SitePort, stem: &str) -> Vec<PathBuf> {
    let under = |variable, rest| port.variable(variable).map(|base| Path::new(&base).join(rest));
    let folders = [
        Some(PathBuf::new()),
        under("XDG_CONFIG_HOME", "openstack"),
        under("HOME", ".config/openstack"),
        Some("/etc/openstack".into()),
    ];
    let places = folders.into_iter().flatten().cartesian_product(["yaml", "yml", "json"]);
    places.map(|(folder, suffix)| folder.join(format!("{stem}.{suffix}"))).collect()
}

fn parse(path: &Path, bytes: &[u8]) -> CloudResult<Tree> {
    let is_blank = |line: &str| matches!(line, "" | "---") || line.starts_with('#');
    if String::from_utf8_lossy(bytes).lines().map(str::trim).all(is_blank) {
        return Ok(Tree::Other);
    }
    driftless_policy::parse("", bytes).map_err(|error| {
        let line = error.problems().first().map(|it| format!(" at line {}", it.span.line));
        unusable(format!(
            "{} cannot be read as YAML{}; check the indentation, quotes and repeated keys",
            path.display(),
            line.unwrap_or_default()
        ))
    })
}

/// Any YAML, with `<<` merged in.
#[derive(Clone)]
enum Tree {
    Text(Secret),
    Map(BTreeMap<String, Tree>),
    Other,
}

impl Tree {
    fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, key| match tree {
            Self::Map(keys) => keys.get(*key),
            _ => None,
        })
    }
}

impl FromYaml for Tree {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match &node.shape {
            Shape::Text(text) => Some(Self::Text(Secret::new(&**text))),
            Shape::Map(_) => BTreeMap::read(node, problems).map(Self::Map),
            Shape::Null | Shape::List(_) => Some(Self::Other),
        }
    }

    fn schema() -> Value {
        Value::Bool(true)
    }
}
