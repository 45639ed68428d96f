//! The one check that every request passes: its `Host`, its `Origin` and its token.

use std::borrow::Cow;
use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderName, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use groundtrack_model::Scope;

use crate::Exposure;
use crate::problem::Problem;
use crate::tokens::Tokens;

/// Probes, and the client handshakes that are sent with no token. None of them reveals any data.
const OPEN_PATHS: [&str; 3] = ["/health", "/ping", "/settings"];

pub(crate) struct Guard {
    allowed_hosts: Vec<String>,
    has_public_address: bool,
}

impl Guard {
    pub(crate) fn new(exposure: &Exposure) -> Self {
        let allowed_hosts = exposure.allowed_hosts.iter().map(|host| without_port(host).into()).collect();
        Self { allowed_hosts, has_public_address: exposure.has_public_address() }
    }

    /// What the request may see.
    pub(crate) fn admit(&self, request: &Request, tokens: &Tokens) -> Result<Scope, Problem> {
        let header =
            |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        // A web page can point a name of its own at a loopback server. Its requests then carry that name.
        let host = header(HOST);
        if let Some(name) = host.map(without_port).filter(|name| !self.is_ours(name)) {
            let detail =
                format!("this server does not answer to the name {name:?}; add it with --allow-host");
            return Err(Problem::new(StatusCode::FORBIDDEN, detail));
        }
        if let Some(origin) = header(ORIGIN) {
            let site = origin.split_once("://").map(|(_, site)| site);
            if !site.is_some_and(|site| Some(site) == host || self.is_listed(site)) {
                return Err(Problem::new(
                    StatusCode::FORBIDDEN,
                    format!("pages from {origin:?} may not call this server"),
                ));
            }
        }
        if !tokens.is_required() {
            return Ok(Scope::Everything);
        }
        let token = header(AUTHORIZATION).and_then(token_in_header).or_else(|| token_in_query(request));
        let detail = match token.map(|token| tokens.scope_of(&token)) {
            Some(Some(scope)) => return Ok(scope),
            _ if OPEN_PATHS.contains(&request.uri().path()) => return Ok(Scope::Groups(Vec::new())),
            Some(None) => "the token is not valid",
            None => "this server needs a token; send it as Authorization: Bearer TOKEN",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, detail))
    }

    fn is_listed(&self, name: &str) -> bool {
        self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }

    fn is_ours(&self, name: &str) -> bool {
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if self.has_public_address || address.to_canonical().is_loopback() => true,
            _ => name.eq_ignore_ascii_case("localhost") || self.is_listed(name),
        }
    }
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name)
}

/// `Bearer T`, or InfluxDB's `Token T`, `Token user:T` and Basic with the token as the password.
fn token_in_header(value: &str) -> Option<Cow<'_, str>> {
    let (scheme, credentials) = value.split_once(' ')?;
    let password = |pair: &str| pair.rsplit(':').next().map(str::to_owned);
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(credentials.trim().into()),
        "token" => password(credentials.trim()).map(Cow::Owned),
        "basic" => password(str::from_utf8(&STANDARD.decode(credentials.trim()).ok()?).ok()?).map(Cow::Owned),
        _ => None,
    }
}

/// InfluxDB 1 also takes a password in the URL, and some devices can send nothing else.
fn token_in_query(request: &Request) -> Option<Cow<'_, str>> {
    let query = request.uri().query().filter(|_| matches!(request.uri().path(), "/write" | "/query"))?;
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "p").map(|(_, token)| token)
}
