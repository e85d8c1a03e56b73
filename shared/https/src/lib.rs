//! [`SitePort`] on the real network, environment and file system. It decides nothing.

mod tls;

use std::{
    cell::RefCell, collections::BTreeMap, env, error::Error, fs, io, iter, path::Path, rc::Rc,
    time::Duration,
};

use async_trait::async_trait;
use driftless_reconcile::{CloudError, CloudResult, Fault};
use driftless_site::{
    Endpoint, Method, Request, Response, Secret, SecretArn, SitePort, Trust, Vault,
};
use itertools::Itertools;
use reqwest::{
    Client, RequestBuilder,
    header::{ACCEPT, CONTENT_TYPE},
    redirect,
};
pub use tls::config as tls_config;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Saving a large BIG-IP configuration is the slowest call.
const TIMEOUT: Duration = Duration::from_secs(90);
const LONGEST_ANSWER_MIB: usize = 32;
const JSON: &str = "application/json";

pub struct Https {
    vault: Rc<dyn Vault>,
    /// By trust, and by whether they are for loopback.
    clients: RefCell<BTreeMap<(Trust, bool), Client>>,
}

impl Https {
    pub fn new(vault: Rc<dyn Vault>) -> Self {
        Self { vault, clients: RefCell::default() }
    }

    fn client(&self, trust: &Trust, is_loopback: bool) -> Result<Client, String> {
        let key = (trust.clone(), is_loopback);
        if let Some(client) = self.clients.borrow().get(&key) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .tls_backend_preconfigured(tls::config(trust)?)
            .user_agent(concat!("driftless/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the token to wherever it points.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        // Through a proxy, plain HTTP would no longer be on loopback.
        let builder = if is_loopback { builder.no_proxy() } else { builder.https_only(true) };
        let client = builder.build().map_err(|error| error.to_string())?;
        self.clients.borrow_mut().insert(key, client.clone());
        Ok(client)
    }
}

#[async_trait(?Send)]
impl Vault for Https {
    async fn secret(&self, arn: &SecretArn) -> CloudResult<Secret> {
        self.vault.secret(arn).await
    }
}

#[async_trait(?Send)]
impl SitePort for Https {
    async fn send(&self, request: &Request, trust: &Trust) -> CloudResult<Response> {
        let client = self.client(trust, Endpoint::is_loopback(&request.url));
        let client =
            client.map_err(|why| CloudError::new(Fault::Rejected, "setting up TLS", why))?;
        let failed = |error| failure(request, error);
        let mut answer = build(&client, request).send().await.map_err(failed)?;
        let headers = answer.headers().iter();
        let headers =
            headers.filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
        let mut response = Response {
            status: answer.status().as_u16(),
            headers: headers.collect(),
            body: Vec::new(),
        };
        while let Some(chunk) = answer.chunk().await.map_err(failed)? {
            response.body.extend(chunk);
            if response.body.len() > LONGEST_ANSWER_MIB << 20 {
                let detail = format!("the answer is longer than {LONGEST_ANSWER_MIB} MiB");
                return Err(CloudError::new(Fault::Rejected, &request.operation, detail));
            }
        }
        Ok(response)
    }

    fn variable(&self, name: &str) -> Option<String> {
        env::var(name).ok().filter(|value| !value.is_empty())
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }
}

fn build(client: &Client, Request { method, url, headers, body, .. }: &Request) -> RequestBuilder {
    let method = match method {
        Method::Get => reqwest::Method::GET,
        Method::Post => reqwest::Method::POST,
        Method::Put => reqwest::Method::PUT,
        Method::Patch => reqwest::Method::PATCH,
        Method::Delete => reqwest::Method::DELETE,
    };
    let builder = client.request(method, url.clone()).header(ACCEPT, JSON);
    let builder =
        headers.iter().fold(builder, |it, (name, value)| it.header(*name, value.expose()));
    match body {
        Some(body) => builder.header(CONTENT_TYPE, JSON).body(body.to_string()),
        None => builder,
    }
}

/// Names the host, but not the URL, which can hold a token.
fn failure(request: &Request, error: reqwest::Error) -> CloudError {
    let (error, host) = (error.without_url(), request.url.origin().ascii_serialization());
    let causes = || iter::successors(Some(&error as &(dyn Error + 'static)), |&it| inner(it));
    let (fault, detail) = match causes().find_map(|it| it.downcast_ref::<rustls::Error>()) {
        Some(refusal) => (Fault::Rejected, tls::explain(refusal)),
        None if error.is_builder() => (Fault::Rejected, causes().join(": ")),
        None => (Fault::Unreachable, causes().last().map(ToString::to_string).unwrap_or_default()),
    };
    CloudError::new(fault, &request.operation, format!("{host}: {detail}"))
}

/// `io::Error::source` skips the error that it wraps.
fn inner<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
