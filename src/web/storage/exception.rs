//! The errors of IndexedDB, and what each means to the core.

use crate::store::StoreError;
use crate::web::js::{object, property};
use indexed_db_futures::error::{Error, OpenDbError};
use wasm_bindgen::JsValue;

pub type IdbResult<T> = Result<T, Exception>;

/// A failure of IndexedDB. It goes by its name, since the crate has no variant for some that matter here.
pub struct Exception(JsValue);

impl Exception {
    pub const QUOTA_EXCEEDED: &str = "QuotaExceededError";
    /// An `add` met a record under its key. Only the fence uses `add`, so another writer has taken over.
    pub const FENCED: &str = "ConstraintError";
    /// A stored value is lost, and no new connection will bring it back.
    pub const UNREADABLE: &str = "NotReadableError";
    pub const ABORTED: &str = "AbortError";
    /// The browser does not let this origin use IndexedDB.
    pub const DENIED: &str = "SecurityError";
    /// A database that should exist does not. This name is not one of the browser's.
    pub const MISSING: &str = "Missing";

    pub fn named(name: &str) -> Self {
        Self(object("name", name.into()))
    }

    pub fn is(&self, name: &str) -> bool {
        self.text("name") == name
    }

    fn text(&self, member: &str) -> String {
        property(&self.0, member).as_string().unwrap_or_default()
    }
}

impl From<JsValue> for Exception {
    fn from(thrown: JsValue) -> Self {
        Self(thrown)
    }
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        match error {
            Error::DomException(thrown) => Self(thrown.into()),
            Error::Unknown(thrown) => Self(thrown.into()),
            // A request succeeded with no result of its type, as `getAll` may when the file of a value is gone.
            Error::Serialisation(_) => Self::named(Self::UNREADABLE),
            Error::MissingData(_) => Self::named("UnknownError"),
        }
    }
}

impl From<OpenDbError> for Exception {
    fn from(error: OpenDbError) -> Self {
        match error {
            OpenDbError::Base(error) => error.into(),
            // The crate reports whatever `open` throws as `VersionZero`. With no version passed, it can only be this.
            OpenDbError::VersionZero | OpenDbError::UnsupportedEnvironment | OpenDbError::NullFactory => {
                Self::named(Self::DENIED)
            }
        }
    }
}

impl From<Exception> for StoreError {
    fn from(exception: Exception) -> Self {
        match exception.text("name").as_str() {
            Exception::QUOTA_EXCEEDED => Self::Full,
            Exception::FENCED => Self::Replaced,
            Exception::MISSING => Self::Cleared,
            name => Self::Failed(format!("{name}: {}", exception.text("message"))),
        }
    }
}

/// Whether the browser forbids IndexedDB altogether. Firefox says so with an `InvalidStateError`.
pub fn is_denied(error: &StoreError) -> bool {
    let StoreError::Failed(cause) = error else { return false };
    cause.starts_with(Exception::DENIED) || cause.starts_with("InvalidStateError")
}
