//! A URL that credentials may be sent to.

use std::{fmt, str::FromStr};

use driftless_policy::parsed_from_text;
use url::{Host, Url};

/// HTTPS, or plain HTTP on loopback. It has no user, query or fragment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint(Url);

impl Endpoint {
    /// `path` is appended as it is, so it must be encoded already. `query` is encoded here.
    pub fn url(&self, path: &str, query: &[(&str, &str)]) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.path()));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// Without a trailing slash.
    pub fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    pub fn is_loopback(url: &Url) -> bool {
        match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }
}

/// No error repeats the text, which may hold a password.
impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let help = "write it like `https://host.example`";
        let url =
            Url::parse(text).map_err(|error| format!("this is not a URL ({error}): {help}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a URL cannot hold a user or a password: give `credentials`".into());
        }
        match url.scheme() {
            _ if url.query().is_some() || url.fragment().is_some() => {
                Err(format!("this URL cannot have a `?` or a `#`: {help}"))
            }
            "https" => Ok(Self(url)),
            "http" if Self::is_loopback(&url) => Ok(Self(url)),
            "http" => Err("plain HTTP is allowed on loopback only: use `https://`".into()),
            _ => Err(format!("this is not an HTTPS URL: {help}")),
        }
    }
}
parsed_from_text!(Endpoint, "a URL");

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        let is_accepted = |text: &str| text.parse::<Endpoint>().is_ok();
        for good in
            ["https://lb.example", "http://127.0.0.1:80", "http://[::1]", "HTTP://LocalHost"]
        {
            assert!(is_accepted(good), "{good}");
        }
        for bad in
            ["http://10.0.0.1", "http://127.0.0.1.example", "lb.example:443", "lb", "ftp://a"]
        {
            assert!(!is_accepted(bad), "{bad}");
        }
    }

    #[test]
    fn a_password_in_a_url_is_refused_and_not_repeated() {
        let error = "https://admin:hunter2@lb.example".parse::<Endpoint>().unwrap_err();
        assert!(error.contains("credentials") && !error.contains("hunter2"));
    }

    #[test]
    fn a_path_keeps_its_escapes_and_a_query_gets_them() {
        let endpoint: Endpoint = "https://a.example/base/".parse().unwrap();
        let url = endpoint.url("/~p~1%2550", &[("name", "a&b=c")]);
        assert_eq!(url.as_str(), "https://a.example/base/~p~1%2550?name=a%26b%3Dc");
    }
}
