//! Who may ask, and whose request it is.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use dunnage_core::harness;
use dunnage_core::request::Request;
use dunnage_engine::Engine;
use dunnage_engine::config::{Config, Template};
use dunnage_engine::context::{Caller, Door};
use dunnage_engine::session::{Privacy, SessionKey};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Gateway;
use super::rejection::{Rejection, dialect_of};

const SESSION: &str = "x-dunnage-session";
const AGENT: &str = "x-dunnage-agent";
const WORKSPACE: &str = "x-dunnage-workspace";

/// Stands for a key. Digests are all of one length, so comparing them reveals no key's length.
type KeyDigest = [u8; 32];

pub(super) struct Keys {
    clients: Vec<KeyDigest>,
    owner: Option<KeyDigest>,
}

/// Whose a request is, as far as its headers prove.
#[derive(Clone, Debug)]
pub(super) struct Identity {
    /// `None` for anyone at a gateway that asks for no key.
    key: Option<KeyDigest>,
    pub(super) is_owner: bool,
    pub(super) session: SessionKey,
    is_session_named: bool,
    pub(super) privacy: Privacy,
}

/// A client that has been let in. As an extractor, it guards a route.
pub(super) struct Client {
    pub(super) engine: Engine,
    pub(super) identity: Identity,
}

impl Keys {
    pub(super) fn of(config: &Config) -> anyhow::Result<Self> {
        let read = |template: &Template| {
            let key = config.secret(template)?;
            anyhow::ensure!(!key.expose().is_empty(), "a key under `gateway` is empty");
            Ok(digest(key.expose().as_bytes()))
        };
        let settings = &config.settings.gateway;
        Ok(Self {
            clients: settings.keys.iter().map(read).collect::<anyhow::Result<_>>()?,
            owner: settings.owner_key.as_ref().map(read).transpose()?,
        })
    }

    pub(super) fn are_required(&self) -> bool {
        !self.clients.is_empty()
    }

    fn find(&self, headers: &HeaderMap) -> Option<KeyDigest> {
        let given = [headers.get(AUTHORIZATION).and_then(credential), api_key(headers)];
        let known = || self.owner.iter().chain(&self.clients);
        given.into_iter().flatten().find(|given| {
            known().fold(false, |found, key| found | bool::from(key[..].ct_eq(&given[..])))
        })
    }
}

fn digest(key: &[u8]) -> KeyDigest {
    Sha256::digest(key.trim_ascii()).into()
}

fn api_key(headers: &HeaderMap) -> Option<KeyDigest> {
    headers.get("x-api-key").map(|key| digest(key.as_bytes()))
}

/// A bearer token or, from a browser, the password of Basic authentication.
fn credential(authorization: &HeaderValue) -> Option<KeyDigest> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return scheme.eq_ignore_ascii_case("bearer").then(|| digest(token.as_bytes()));
    }
    let pair = BASE64_STANDARD.decode(token.trim()).ok()?;
    pair.splitn(2, |byte| *byte == b':').filter(|part| !part.is_empty()).last().map(digest)
}

impl Client {
    pub(super) fn admit(gateway: &Gateway, headers: &HeaderMap) -> Result<Self, Rejection> {
        let loaded = gateway.config.current();
        check_site(headers, &loaded.keys)?;
        let key = loaded.keys.find(headers);
        if key.is_none() && loaded.keys.are_required() {
            let message = "give one of gateway.keys, as a bearer token or in x-api-key";
            return Err(Rejection::new(401, "UNAUTHORIZED", message));
        }
        let is_owner = key.is_some() && key == loaded.keys.owner;

        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let (named, agent) = (text(SESSION), text(AGENT));
        let session = SessionKey::parse(named.as_deref(), agent.as_deref())
            .map_err(|error| Rejection::new(400, "INVALID_SESSION", error.to_string()))?;
        let privacy = match is_owner && named.is_some() {
            true => loaded.engine.config().privacy(&session),
            false => Privacy::Shared,
        };
        let identity =
            Identity { key, is_owner, session, is_session_named: named.is_some(), privacy };
        let engine = match text(WORKSPACE).filter(|_| is_owner) {
            Some(root) => loaded.engine.in_workspace(root.into_owned().into()),
            None => loaded.engine.clone(),
        };
        Ok(Self { engine, identity })
    }
}

impl FromRequestParts<Arc<Gateway>> for Client {
    type Rejection = Response;

    async fn from_request_parts(
        head: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, Response> {
        Self::admit(gateway, &head.headers)
            .map_err(|rejection| rejection.response(dialect_of(&head.headers)))
    }
}

/// Keeps web pages out. Any page may post to loopback, and one whose own name has been pointed at
/// loopback could read the answer too.
fn check_site(headers: &HeaderMap, keys: &Keys) -> Result<(), Rejection> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_ours = |origin: &HeaderValue| {
        let site = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        site.is_some_and(|(_, site)| site.eq_ignore_ascii_case(host))
    };
    if !headers.get(ORIGIN).is_none_or(is_ours) {
        return Err(Rejection::new(403, "FOREIGN_ORIGIN", "pages of other sites are not served"));
    }
    if !keys.are_required() && !is_loopback(host) {
        let message = "without gateway.keys, only requests to localhost or 127.0.0.1 are served";
        return Err(Rejection::new(403, "FOREIGN_HOST", message));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

impl Identity {
    /// A session id in the body only divides what the headers have granted, so it may be anything.
    pub(super) fn caller(&self, request: &Request) -> Caller {
        let own_id = if self.is_session_named { None } else { harness::session_id(request) };
        let scope = Sha256::new()
            .chain_update(self.key.unwrap_or_default())
            .chain_update([u8::from(self.privacy == Privacy::Private)])
            .chain_update(format!("{}\n{}", self.session, own_id.unwrap_or_default()));
        Caller {
            door: Door::Gateway,
            session: self.session.clone(),
            privacy: self.privacy,
            scope: Some(BASE64_URL_SAFE_NO_PAD.encode(scope.finalize())),
        }
    }

    pub(super) fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Whether both speak for one session. `None` if they would, but neither has named it.
    pub(super) fn shares_session(&self, other: &Self) -> Option<bool> {
        let is_alike = (self.key, &self.session, self.is_session_named)
            == (other.key, &other.session, other.is_session_named);
        (self.is_session_named || !is_alike).then_some(is_alike)
    }

    /// The owner sees everything, unless speaking for a session that is not private. Others see what
    /// was sent with their own key and, if they name a session, in that one.
    pub(super) fn may_see(&self, author: &Self) -> bool {
        match self.is_session_named {
            _ if self.privacy == Privacy::Private => true,
            false => self.is_owner || self.key == author.key,
            true => self.key == author.key && self.session == author.session,
        }
    }
}
