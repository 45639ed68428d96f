//! The admin token: 256 random bits, stored as a hash, and compared in constant time.

use std::sync::Arc;

use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use groundtrack_model::Scope;
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, ControlStore, Storage};
use parking_lot::{RwLock, RwLockUpgradableReadGuard};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::problem::Problem;

const KEY: &str = "token/admin";
const FORMAT: Format = Format(1);

type Hash = [u8; 32];

pub(crate) struct Tokens {
    control: Arc<dyn ControlStore>,
    admin: RwLock<Option<Hash>>,
    owner: (String, Hash),
    is_public: bool,
    /// Whether other nodes can change the token.
    pub(crate) is_shared: bool,
}

fn generate() -> (String, Hash) {
    let token = format!("gt_{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
    let hash = Sha256::digest(&token).into();
    (token, hash)
}

/// Gives a store another's token, unless it has one. Readings that needed a token then still do.
pub fn copy_token(from: &dyn ControlStore, to: &dyn ControlStore) -> storage::Result<()> {
    from.get(KEY)?.map_or(Ok(()), |record| to.compare_and_set(KEY, None, Some(&record)).map(drop))
}

impl Tokens {
    pub(crate) fn load(storage: &Storage, is_public: bool) -> storage::Result<Self> {
        let (control, is_shared) = (Arc::clone(&storage.control), storage.group.is_some());
        let tokens = Self { control, admin: RwLock::default(), owner: generate(), is_public, is_shared };
        tokens.reload().map(|()| tokens)
    }

    pub(crate) fn reload(&self) -> storage::Result<()> {
        let admin = self.admin.upgradable_read();
        let stored = self.control.get(KEY)?.map(|record| FORMAT.open_record(&record, KEY)).transpose()?;
        *RwLockUpgradableReadGuard::upgrade(admin) = stored;
        Ok(())
    }

    pub(crate) fn exists(&self) -> bool {
        self.admin.read().is_some()
    }

    /// A node that other machines can reach stays closed, even if the token is revoked through another.
    pub(crate) fn is_required(&self) -> bool {
        self.is_public || self.exists()
    }

    pub(crate) fn owner(&self) -> &str {
        &self.owner.0
    }

    pub(crate) fn scope_of(&self, token: &str) -> Option<Scope> {
        let presented: Hash = Sha256::digest(token).into();
        let matches = |known: &Hash| bool::from(known.ct_eq(&presented));
        self.admin.read().iter().chain([&self.owner.1]).any(matches).then_some(Scope::Everything)
    }

    /// Makes a new admin token. It is shown once, here.
    pub(crate) fn create(&self, replace: bool) -> Result<String, Problem> {
        let (token, hash) = generate();
        self.change(Some(hash), replace).map(|()| token)
    }

    pub(crate) fn revoke(&self) -> Result<(), Problem> {
        if self.is_public {
            let detail = "other machines can reach this server, so it must keep a token; replace it instead";
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
        self.change(None, true)
    }

    fn change(&self, new: Option<Hash>, replace: bool) -> Result<(), Problem> {
        self.reload()?;
        let admin = self.admin.upgradable_read();
        let record = |hash: Option<Hash>| hash.map(|hash| FORMAT.wrap_record(&hash));
        let expected = record(admin.filter(|_| replace));
        if !self.control.compare_and_set(KEY, expected.as_deref(), record(new).as_deref())? {
            let detail = "there is a token already; `replace` (--replace) makes a new one, and ends the old";
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
        *RwLockUpgradableReadGuard::upgrade(admin) = new;
        Ok(())
    }
}
