//! Keystone and Neutron in memory, behind the port.
//!
//! Unlike the real ones, it validates no rule, and its pages hold two items whatever the limit.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    io,
    path::Path,
    rc::Rc,
    time::Duration,
};

use async_trait::async_trait;
use driftless_reconcile::{Clock, CloudError, CloudResult, Fault};
use driftless_site::{Method, Request, Response, Secret, SecretArn, SitePort, Trust, Vault};
use serde_json::{Value, json};

pub const PROJECT: &str = "ours";
pub const SECRET: &str = "hunter2";
pub const SIGN_IN: &str = "POST tokens";
pub const LIST: &str = "GET security-groups";
pub const CREATE_GROUP: &str = "POST security-groups";
pub const DELETE_GROUP: &str = "DELETE security-groups";
pub const CREATE_RULES: &str = "POST security-group-rules";
pub const DELETE_RULE: &str = "DELETE security-group-rules";
const PAGE: usize = 2;

pub enum Mishap {
    Nothing,
    Status(u16),
    LoseReply,
    Before(Box<dyn FnOnce(&Fake)>),
}

pub struct Fake {
    clock: Clock,
    pub groups: RefCell<Vec<Value>>,
    pub rules: RefCell<Vec<Value>>,
    pub ports: RefCell<Vec<Value>>,
    pub rule_quota: Cell<usize>,
    pub catalog: RefCell<Value>,
    pub files: RefCell<BTreeMap<String, String>>,
    pub variables: RefCell<BTreeMap<String, String>>,
    /// The one valid token, and its end.
    pub token: RefCell<Option<(String, jiff::Timestamp)>>,
    pub requests: RefCell<Vec<(Request, Trust)>>,
    /// All rules, after each write.
    pub states: RefCell<Vec<Vec<Value>>>,
    mishaps: RefCell<Vec<(&'static str, Mishap)>>,
    serial: Cell<u32>,
}

pub fn action(request: &Request) -> String {
    let collection = request.url.path_segments().unwrap().rfind(|it| !it.starts_with('0'));
    format!("{} {}", request.method, collection.unwrap())
}

impl Fake {
    pub fn new(clock: Clock) -> Rc<Self> {
        let clouds = format!(
            "clouds: {{lab: {{auth: {{auth_url: 'https://keystone.test', \
             application_credential_id: app, application_credential_secret: {SECRET}}}}}}}"
        );
        let endpoint =
            json!({"interface": "public", "region_id": "a", "url": "https://neutron.test"});
        Rc::new(Self {
            clock,
            groups: RefCell::default(),
            rules: RefCell::default(),
            ports: RefCell::default(),
            rule_quota: Cell::new(100),
            catalog: json!([{"type": "network", "endpoints": [endpoint]}]).into(),
            files: BTreeMap::from([("clouds.yaml".into(), clouds)]).into(),
            variables: RefCell::default(),
            token: RefCell::default(),
            requests: RefCell::default(),
            states: RefCell::default(),
            mishaps: RefCell::default(),
            serial: Cell::new(0),
        })
    }

    /// Mishaps for one action are used up in the order that they were arranged.
    pub fn arrange(&self, action: &'static str, mishap: Mishap) {
        self.mishaps.borrow_mut().push((action, mishap));
    }

    pub fn before(&self, action: &'static str, interfere: impl FnOnce(&Self) + 'static) {
        self.arrange(action, Mishap::Before(Box::new(interfere)));
    }

    /// With no rules. Gives the id.
    pub fn add_group(&self, name: &str, project: &str) -> String {
        let id = self.next_id();
        let group = json!({"id": id, "name": name, "project_id": project, "revision_number": 1});
        self.groups.borrow_mut().push(group);
        id
    }

    pub fn add_rule(&self, group: &str, mut rule: Value) -> Value {
        let keys = rule.as_object_mut().unwrap();
        keys.entry("direction").or_insert(json!("ingress"));
        keys.entry("ethertype").or_insert(json!("IPv4"));
        rule["id"] = json!(self.next_id());
        rule["security_group_id"] = json!(group);
        self.rules.borrow_mut().push(rule.clone());
        self.revise(group, |_| {});
        rule
    }

    pub fn revise(&self, id: &str, change: impl FnOnce(&mut Value)) {
        let mut groups = self.groups.borrow_mut();
        let group = groups.iter_mut().find(|group| group["id"] == id).unwrap();
        group["revision_number"] = json!(group["revision_number"].as_u64().unwrap() + 1);
        change(group);
    }

    fn next_id(&self) -> String {
        self.serial.set(self.serial.get() + 1);
        format!("00000000-0000-4000-8000-{:012}", self.serial.get())
    }

    fn answer(&self, request: &Request) -> Response {
        let header = |name| request.headers.iter().find(|it| it.0 == name).map(|it| it.1.expose());
        let (action, body) = (action(request), request.body.clone().unwrap_or_default());
        if action == SIGN_IN {
            return self.sign_in(&body);
        }
        let token = self.token.borrow().clone().filter(|(_, end)| self.clock.now() < *end);
        let is_open = request.url.host_str() == Some("noauth.test");
        if !is_open && token.is_none_or(|(token, _)| header("X-Auth-Token") != Some(&token)) {
            return reply(401, &json!({"error": {}}));
        }
        let id = request.url.path_segments().unwrap().next_back().unwrap();
        if let Some(revision) = header("If-Match") {
            let group = self.groups.borrow().iter().find(|group| group["id"] == id).cloned();
            let Some(group) = group else { return refusal(404, "SecurityGroupNotFound") };
            if revision != format!("revision_number={}", group["revision_number"]) {
                return refusal(412, "RevisionNumberConstraintFailed");
            }
        }
        match action.as_str() {
            LIST => page(request, "security_groups", &self.groups_with_rules()),
            "GET security-group-rules" => {
                page(request, "security_group_rules", &self.rules.borrow())
            }
            "GET ports" => page(request, "ports", &self.ports.borrow()),
            CREATE_GROUP => self.create_group(&body["security_group"]),
            CREATE_RULES => self.create_rules(body["security_group_rules"].as_array().unwrap()),
            "PUT security-groups" => {
                self.revise(id, |it| {
                    it["description"] = body["security_group"]["description"].clone()
                });
                reply(200, &json!({}))
            }
            DELETE_GROUP => self.delete_group(id),
            DELETE_RULE => match self.rules.borrow_mut().extract_if(.., |it| it["id"] == id).next()
            {
                Some(_) => reply(204, &Value::Null),
                None => refusal(404, "SecurityGroupRuleNotFound"),
            },
            other => panic!("{other}"),
        }
    }

    fn sign_in(&self, body: &Value) -> Response {
        if !body.to_string().contains(&format!("\"{SECRET}\"")) {
            return reply(401, &json!({"error": {"message": body.to_string()}}));
        }
        let (token, end) = (self.next_id(), self.clock.now() + Duration::from_hours(1));
        self.token.replace(Some((token.clone(), end)));
        let grant = json!({"expires_at": end, "project": {"id": PROJECT, "name": "P"}, "catalog": *self.catalog.borrow()});
        let headers = [("x-subject-token".into(), token)].into();
        Response { headers, ..reply(201, &json!({"token": grant})) }
    }

    fn groups_with_rules(&self) -> Vec<Value> {
        let mut groups = self.groups.borrow().clone();
        for group in &mut groups {
            let mut rules = self.rules.borrow().clone();
            rules.retain(|rule| rule["security_group_id"] == group["id"]);
            group["security_group_rules"] = rules.into();
        }
        groups
    }

    fn create_group(&self, group: &Value) -> Response {
        let id = self.add_group(group["name"].as_str().unwrap(), PROJECT);
        self.revise(&id, |it| it["description"] = group["description"].clone());
        for ethertype in ["IPv4", "IPv6"] {
            self.add_rule(&id, json!({"direction": "egress", "ethertype": ethertype}));
        }
        reply(201, &json!({"security_group": {"id": id}}))
    }

    fn delete_group(&self, id: &str) -> Response {
        if self.ports.borrow().iter().any(|port| port["security_groups"][0] == id) {
            return refusal(409, "SecurityGroupInUse");
        }
        self.groups.borrow_mut().retain(|group| group["id"] != id);
        let stays = |rule: &Value| rule["security_group_id"] != id && rule["remote_group_id"] != id;
        self.rules.borrow_mut().retain(stays);
        reply(204, &Value::Null)
    }

    fn create_rules(&self, new: &[Value]) -> Response {
        if self.rules.borrow().len() + new.len() > self.rule_quota.get() {
            return refusal(409, "OverQuota");
        }
        if self.rules.borrow().iter().any(|old| new.iter().any(|it| identity(it) == identity(old)))
        {
            return refusal(409, "SecurityGroupRuleExists");
        }
        let add = |it: &Value| self.add_rule(it["security_group_id"].as_str().unwrap(), it.clone());
        reply(201, &json!({"security_group_rules": new.iter().map(add).collect::<Value>()}))
    }
}

fn identity(rule: &Value) -> Vec<&Value> {
    let keys = "security_group_id direction ethertype protocol port_range_min port_range_max \
                remote_ip_prefix remote_group_id";
    let is_everywhere = |value: &Value| value == "0.0.0.0/0" || value == "::/0";
    keys.split(' ')
        .map(|key| &rule[key])
        .map(|it| if is_everywhere(it) { &Value::Null } else { it })
        .collect()
}

/// Its links lead to another host, as they do behind a proxy.
fn page(request: &Request, key: &str, all: &[Value]) -> Response {
    let query: BTreeMap<_, _> = request.url.query_pairs().into_owned().collect();
    let fits = |item: &&Value| {
        let has = |key: &str| query.get(key).is_none_or(|value| item[key] == **value);
        let is_after = query.get("marker").is_none_or(|it| item["id"].as_str() > Some(it));
        has("project_id") && has("remote_group_id") && is_after
    };
    let items: Vec<_> = all.iter().filter(fits).take(PAGE).collect();
    let next = (items.len() == PAGE).then(|| json!({"rel": "next", "href": "https://other.test"}));
    reply(200, &json!({key: items, format!("{key}_links"): Vec::from_iter(next)}))
}

fn reply(status: u16, body: &Value) -> Response {
    Response { status, body: body.to_string().into(), ..Response::default() }
}

fn refusal(status: u16, kind: &str) -> Response {
    reply(status, &json!({"NeutronError": {"type": kind, "message": "No."}}))
}

#[async_trait(?Send)]
impl Vault for Fake {
    async fn secret(&self, arn: &SecretArn) -> CloudResult<Secret> {
        Ok(Secret::new(&self.files.borrow()[arn.as_str()]))
    }
}

#[async_trait(?Send)]
impl SitePort for Fake {
    async fn send(&self, request: &Request, trust: &Trust) -> CloudResult<Response> {
        self.requests.borrow_mut().push((request.clone(), trust.clone()));
        let action = action(request);
        let mishap = self.mishaps.borrow_mut().extract_if(.., |it| it.0 == action).next();
        let answer = match mishap.map_or(Mishap::Nothing, |it| it.1) {
            Mishap::Nothing => Ok(self.answer(request)),
            Mishap::Status(status) => Ok(reply(status, &Value::Null)),
            Mishap::LoseReply => {
                self.answer(request);
                Err(CloudError::new(Fault::Unreachable, &request.operation, "timed out"))
            }
            Mishap::Before(interfere) => {
                interfere(self);
                Ok(self.answer(request))
            }
        };
        if request.method != Method::Get {
            self.states.borrow_mut().push(self.rules.borrow().clone());
        }
        answer
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.variables.borrow().get(name).cloned()
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let text = self.files.borrow().get(path.to_str().unwrap()).cloned();
        text.map(String::into_bytes).ok_or(io::ErrorKind::NotFound.into())
    }
}
