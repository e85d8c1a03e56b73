//! Gets a token from Keystone, and Neutron's address from its catalogue.

use driftless_reconcile::{CloudError, CloudResult, Fault, Retry, printable};
use driftless_site::{Endpoint, Method, Request, Secret, SitePort, Trust};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{OVERRIDE, Session, Token, settings::Settings, unusable};

const OPERATION: &str = "signing in to Keystone";

#[derive(Deserialize)]
struct Answer {
    token: Grant,
}

#[derive(Deserialize)]
struct Grant {
    expires_at: Timestamp,
    project: Option<Project>,
    #[serde(default)]
    catalog: Vec<Service>,
}

#[derive(Deserialize)]
struct Project {
    id: String,
    name: Option<String>,
}

impl Project {
    /// An application credential has its own project, whichever the settings name.
    fn contradicts(&self, settings: &Settings<'_>) -> bool {
        match (settings.project_id(), settings.project_name(), &self.name) {
            (Some(id), ..) => !id.eq_ignore_ascii_case(&self.id),
            (None, Some(wanted), Some(name)) => wanted.to_lowercase() != name.to_lowercase(),
            _ => false,
        }
    }
}

#[derive(Deserialize)]
struct Service {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    endpoints: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    interface: String,
    region_id: Option<String>,
    region: Option<String>,
    url: String,
}

impl Address {
    fn region(&self) -> &str {
        self.region_id.as_deref().or(self.region.as_deref()).unwrap_or_default()
    }
}

pub async fn sign_in(
    settings: &Settings<'_>,
    trust: Trust,
    port: &dyn SitePort,
    retry: &Retry,
) -> CloudResult<Session> {
    let keystone = settings.endpoint("auth_url")?;
    let path = if keystone.path().ends_with("/v3") { "/auth/tokens" } else { "/v3/auth/tokens" };
    let request = Request {
        operation: OPERATION.into(),
        method: Method::Post,
        url: keystone.url(path, &[]),
        headers: Vec::new(),
        body: Some(json!({"auth": auth(settings)?})),
    };
    let send = || async {
        let response = port.send(&request, &trust).await?;
        if response.is_success() { Ok(response) } else { Err(refusal(response.status)) }
    };
    let response = retry.call(send).await?;
    let Answer { token: grant } = response.json(OPERATION)?;
    let secret = response.headers.get("x-subject-token").map(Secret::new);
    let secret = secret.ok_or_else(|| rejected("its answer has no token; check `auth_url`"))?;
    let project = grant.project.ok_or_else(|| {
        rejected("the token is for no project; give `project_name` or `project_id`")
    })?;
    if project.contradicts(settings) {
        return Err(rejected(
            "the credentials are for another project than `project_id` or `project_name` gives; \
             correct one of them",
        ));
    }
    let neutron = match settings.optional(OVERRIDE) {
        Some(_) => settings.endpoint(OVERRIDE)?,
        None => neutron(&grant.catalog, settings)?,
    };
    let token = Some(Token { secret, expires_at: grant.expires_at });
    Ok(Session { neutron, trust, project: Some(project.id), token })
}

fn auth(settings: &Settings<'_>) -> CloudResult<Value> {
    const SECRET: &str = "application_credential_secret";
    match settings.word("auth_type").as_deref() {
        None if settings.optional(SECRET).is_none() => by_password(settings),
        Some("password" | "v3password") => by_password(settings),
        None | Some("v3applicationcredential" | "applicationcredential") => {
            let mut credential = match settings.text("application_credential_name") {
                Some(name) if settings.optional("application_credential_id").is_none() => {
                    json!({"name": name, "user": user(settings)?})
                }
                _ => json!({"id": settings.require("application_credential_id")?.expose()}),
            };
            credential["secret"] = settings.require(SECRET)?.expose().into();
            // It has its project already, and Keystone refuses a scope.
            let methods = ["application_credential"];
            Ok(json!({"identity": {"methods": methods, "application_credential": credential}}))
        }
        Some(_) => Err(unusable(
            "this `auth_type` is not supported; use `v3applicationcredential`, `password` or `none`",
        )),
    }
}

fn by_password(settings: &Settings<'_>) -> CloudResult<Value> {
    let mut user = user(settings)?;
    user["password"] = settings.require("password")?.expose().into();
    let mut auth = json!({"identity": {"methods": ["password"], "password": {"user": user}}});
    if let Some(id) = settings.project_id() {
        auth["scope"] = json!({"project": {"id": id}});
    } else if let Some(name) = settings.project_name() {
        auth["scope"] = json!({"project": {"name": name, "domain": domain(settings, "project_")}});
    }
    Ok(auth)
}

fn user(settings: &Settings<'_>) -> CloudResult<Value> {
    if let Some(id) = settings.text("user_id") {
        return Ok(json!({"id": id}));
    }
    Ok(json!({"name": settings.require("username")?.expose(), "domain": domain(settings, "user_")}))
}

fn domain(settings: &Settings<'_>, whose: &str) -> Value {
    let mut keys = [whose, "", "default_"].into_iter().cartesian_product(["id", "name"]);
    let given = keys.find_map(|(prefix, by)| {
        Some(json!({by: settings.text(&format!("{prefix}domain_{by}"))?}))
    });
    let fallback = || settings.text("default_domain").unwrap_or_else(|| "default".into());
    given.unwrap_or_else(|| json!({"id": fallback()}))
}

fn neutron(catalog: &[Service], settings: &Settings<'_>) -> CloudResult<Endpoint> {
    let keys = ["network_interface", "interface", "endpoint_type"];
    let interface = keys.into_iter().find_map(|key| settings.word(key));
    let interface = interface.as_deref().map_or("public", |word| word.trim_end_matches("url"));
    let region = settings.text("region_name");
    let network = catalog.iter().filter(|service| service.kind.as_deref() == Some("network"));
    let all = network.flat_map(|service| &service.endpoints).collect_vec();
    let fitting = all.iter().filter(|address| {
        address.interface == interface && region.as_ref().is_none_or(|it| it == address.region())
    });
    let how_many = match fitting.unique_by(|address| address.region()).collect_vec()[..] {
        [only] => {
            let refused = |why| rejected(format!("the catalogue's network endpoint: {why}"));
            return only.url.parse().map_err(refused);
        }
        [] => "no",
        _ => "more than one",
    };
    let known = all.iter().map(|it| printable(&format!("{} in {}", it.interface, it.region())));
    Err(rejected(format!(
        "{how_many} network endpoint fits, of the catalogue's [{}]; set `interface` and \
         `region_name`, or `{OVERRIDE}`",
        known.format(", ")
    )))
}

/// Keystone's own message is left out: it can repeat what was sent.
fn refusal(status: u16) -> CloudError {
    let (fault, advice) = match status {
        401 | 403 => (Fault::Denied, "the credentials were refused; check them and their project"),
        429 => (Fault::Throttled, "too many requests"),
        500.. => (Fault::Unreachable, "it is not available"),
        _ => (Fault::Rejected, "check the credentials, and that `auth_url` serves Identity v3"),
    };
    CloudError::new(fault, OPERATION, format!("HTTP {status}: {advice}"))
}

fn rejected(why: impl std::fmt::Display) -> CloudError {
    CloudError::new(Fault::Rejected, OPERATION, why)
}
