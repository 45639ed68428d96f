//! JSON that comes as many small messages, as from a topic.

use groundtrack_model::Decoded;
use groundtrack_model::limits::{BODY_BYTES_MAX, BODY_SIGNALS_MAX};

use super::Defaults;
use super::json::{Parser, read_document};

/// Reads messages into one batch. Each is read as [`json`](super::json()) would, and cannot spoil another.
pub struct Messages<'a>(Parser<'a>);

impl<'a> Messages<'a> {
    /// With none read yet.
    pub fn new(defaults: &'a Defaults) -> Self {
        Self(Parser::new(0, defaults))
    }

    /// Adds a message's good readings. If it has a bad one, gives the reason for the first.
    pub fn read(&mut self, message: &[u8]) -> Result<(), String> {
        let reason = match message.trim_ascii().len() {
            0 => "the message is empty".to_owned(),
            1..=BODY_BYTES_MAX => {
                return read_document(message, &mut self.0).map_or(Ok(()), |fault| Err(fault.to_string()));
            }
            _ => format!("the message is longer than {BODY_BYTES_MAX} bytes"),
        };
        self.0.builder.refuse(1, message, &reason);
        Err(reason)
    }

    /// Whether the next message might be refused for the names that the others have used up.
    pub fn is_full(&self) -> bool {
        self.0.builder.signal_count() > BODY_SIGNALS_MAX / 2
    }

    /// Everything that was read.
    pub fn finish(self) -> Decoded {
        self.0.builder.finish()
    }
}
