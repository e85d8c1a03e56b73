//! The HTTP client that every SDK client shares.
//!
//! The SDK's own has no stable way to choose a key exchange, and its choice would be a fifth of a
//! cold start.

use std::{env, time::Duration};

use aws_smithy_runtime_api::client::{
    http::{
        HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
    },
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
use driftless_reconcile::{CloudError, CloudResult, Fault};
use driftless_site::Trust;
use reqwest::{Body, Client, redirect, retry};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

/// One connector for every service, so that root certificates are loaded once.
pub(crate) fn http_client() -> CloudResult<SharedHttpClient> {
    let wrong = |detail: String| CloudError::new(Fault::Rejected, "setting up TLS", detail);
    let bundle = env::var_os("AWS_CA_BUNDLE").filter(|path| !path.is_empty());
    let trust = bundle.map_or(Trust::System, |path| Trust::CaFile(path.into()));
    let tls = driftless_https::tls_config(&trust);
    let client = Client::builder()
        .tls_backend_preconfigured(tls.map_err(|why| wrong(format!("AWS_CA_BUNDLE {why}")))?)
        .connect_timeout(CONNECT_TIMEOUT)
        // Either would send a signed write again without the caller's knowledge.
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .build()
        .map_err(|error| wrong(error.to_string()))?;
    let connector = SharedHttpConnector::new(Connector(client));
    Ok(http_client_fn(move |_, _| connector.clone()))
}

#[derive(Debug)]
struct Connector(Client);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(send(self.0.clone(), request))
    }
}

async fn send(client: Client, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
    let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
    let request = request.map(Body::wrap).try_into().map_err(failure)?;
    let response = http::Response::from(client.execute(request).await.map_err(failure)?);
    HttpResponse::try_from(response.map(SdkBody::from_body_1_x))
        .map_err(|error| ConnectorError::other(error.into(), None))
}

/// The SDK retries a timeout or an I/O error. The URL is left out, as one for credentials can hold
/// a token.
fn failure(error: reqwest::Error) -> ConnectorError {
    match error.without_url() {
        error if error.is_builder() => ConnectorError::user(error.into()),
        error if error.is_timeout() => ConnectorError::timeout(error.into()),
        error => ConnectorError::io(error.into()),
    }
}
