//! A typed record of the control store that several writers may change.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::frame::Format;
use crate::{ControlStore, Result};

/// One record. Until it is first written, it holds its type's default.
pub struct Register<T> {
    control: Arc<dyn ControlStore>,
    key: String,
    format: Format,
    value: PhantomData<fn() -> T>,
}

impl<T: Default + Serialize + DeserializeOwned> Register<T> {
    /// The record under a key.
    pub fn new(control: &Arc<dyn ControlStore>, key: impl Into<String>, format: Format) -> Self {
        Self { control: Arc::clone(control), key: key.into(), format, value: PhantomData }
    }

    /// Its value now.
    pub fn get(&self) -> Result<T> {
        self.decode(self.control.get(&self.key)?.as_deref())
    }

    /// Changes it as one step, and returns what `change` did. That runs again whenever another writer came
    /// first. After an error, the change may still happen, but only before any other.
    pub fn update<R>(&self, mut change: impl FnMut(&mut T) -> R) -> Result<R> {
        loop {
            let old = self.control.get(&self.key)?;
            let mut value = self.decode(old.as_deref())?;
            let before = self.format.wrap_record(&value);
            let (outcome, new) = (change(&mut value), self.format.wrap_record(&value));
            if new == before || self.control.compare_and_set(&self.key, old.as_deref(), Some(&new))? {
                return Ok(outcome);
            }
        }
    }

    fn decode(&self, record: Option<&[u8]>) -> Result<T> {
        record.map_or_else(|| Ok(T::default()), |record| self.format.open_record(record, &self.key))
    }
}
