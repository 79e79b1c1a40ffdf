use std::{fmt, io};

use super::Backend;

/// What went wrong, and with which store. It never holds the store's URL.
#[derive(Debug, thiserror::Error)]
#[error("{store}: {fault}")]
pub struct StoreError {
    store: String,
    fault: Fault,
}

impl StoreError {
    pub(super) fn new(backend: &Backend, fault: Fault) -> Self {
        Self { store: backend.to_string(), fault }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(
        "it was written by a newer Dunnage (format {found}; this one reads up to {known}) \
         and was left as it is. Upgrade Dunnage"
    )]
    Newer { found: i64, known: i64 },
    #[error("the disk is full. Nothing was changed; free some space and try again")]
    Full,
    #[error("another process has it locked. Nothing was changed; try again")]
    Locked,
    #[error("no connection could be made in time")]
    Unreachable,
    #[error("this conversation has been deleted")]
    Deleted,
    #[error(
        "the rows are deleted, but another process is reading the store, so its log still \
         holds their text. Delete again when that process has finished"
    )]
    NotErased,
    #[error(
        "expected postgres://USER:PASSWORD@HOST/DATABASE, with any '/', '?', '#' or '@' in \
         the user or password percent-encoded"
    )]
    BadUrl,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("nothing was imported: line {line}: {problem}")]
    Import { line: usize, problem: String },
    #[error("{0}")]
    Io(io::Error),
    #[error("{0}")]
    Database(String),
}

impl Fault {
    pub(super) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io(error),
        }
    }
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        let refusal = match &error {
            sqlx::Error::PoolTimedOut => return Self::Unreachable,
            sqlx::Error::Database(refusal) => refusal,
            _ => return Self::Database(error.to_string()),
        };
        // SQLite's extended result codes come first, then PostgreSQL's SQLSTATE.
        match refusal.code().as_deref() {
            Some("13" | "4874" | "53100") => Self::Full,
            Some("5" | "261" | "517" | "55P03") => Self::Locked,
            Some("787" | "23503") => Self::Deleted,
            Some("11" | "26" | "XX001") => Self::damaged(refusal.message()),
            _ => Self::Database(refusal.message().to_owned()),
        }
    }
}
