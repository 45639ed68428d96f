//! What an operator says about a vehicle, as opposed to what the vehicle reports.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::limits::PROFILE_BYTES_MAX;

/// A vehicle's `name`, `groups` and any other attributes, such as its plate and model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    json: Box<str>,
    groups: Vec<String>,
}

/// Why attributes are not a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ProfileError {
    #[error("name must be text")]
    Name,
    #[error(r#"groups must be a list of names without commas, such as ["north", "vans"]"#)]
    Groups,
    #[error("the profile is longer than {PROFILE_BYTES_MAX} bytes")]
    TooLong,
}

impl Profile {
    /// Checks the attributes.
    pub fn new(attributes: Map<String, Value>) -> Result<Self, ProfileError> {
        if attributes.keys().any(|key| key != "groups" && key.eq_ignore_ascii_case("groups")) {
            return Err(ProfileError::Groups);
        }
        if attributes.get("name").is_some_and(|name| !name.is_string() && !name.is_null()) {
            return Err(ProfileError::Name);
        }
        let groups = attributes.get("groups").map_or(Ok(None), Option::<Vec<String>>::deserialize);
        let groups = groups.map_err(|_| ProfileError::Groups)?.unwrap_or_default();
        if groups.iter().any(|group| group.is_empty() || group.contains(',')) {
            return Err(ProfileError::Groups);
        }
        let json = Value::Object(attributes).to_string().into_boxed_str();
        if json.len() > PROFILE_BYTES_MAX { Err(ProfileError::TooLong) } else { Ok(Self { json, groups }) }
    }

    /// The attributes as a JSON object. Text takes a fraction of the memory of a tree.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The groups that the vehicle belongs to.
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// One attribute.
    pub fn attribute(&self, name: &str) -> Option<Value> {
        serde_json::from_str::<Map<_, _>>(&self.json).ok()?.remove(name)
    }
}
