//! Reads YAML as people save it, within limits, and says where it is wrong.

use std::{fmt, str::FromStr};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned, SeqAccess, Visitor},
};
use serde_json::Value;

use crate::Fault;

/// Real files are a few hundred bytes.
const MAX_BYTES: usize = 256 << 10;
/// Real files are four levels deep.
const MAX_DEPTH: usize = 16;
/// Bounds what aliases can expand to.
const MAX_NODES: usize = 20_000;
/// A file that is about something else gets a few warnings, not one for each key.
const MAX_WARNINGS: usize = 10;

/// The value, and a warning for each unknown key. `T::default()` must serialise with every key that `T` knows.
pub fn read<T: DeserializeOwned + Serialize + Default>(file: &str, text: &str) -> Result<(T, Vec<String>), Fault> {
    if text.len() > MAX_BYTES {
        return Err(Fault(format!("{file} has {} bytes, over the limit of {MAX_BYTES}", text.len())));
    }
    let budget = serde_saphyr::budget! { max_depth: MAX_DEPTH, max_nodes: MAX_NODES };
    let aliases = serde_saphyr::alias_limits! { max_total_replayed_events: MAX_NODES };
    // `null_as_string` lets a section with nothing under it count as empty.
    let options =
        serde_saphyr::options! { with_snippet: false, null_as_string: true, budget: budget, alias_limits: aliases };
    let mut unknown = Vec::new();
    let value: Option<T> = serde_saphyr::with_deserializer_from_str_with_options(text, options, |yaml| {
        serde_ignored::deserialize(yaml, |key| unknown.push(key.to_string().replace("?.", "")))
    })
    .map_err(|error| Fault(format!("{file}: {}{}", describe(&error, text), odd_space(text))))?;
    let warnings = unknown.iter().take(MAX_WARNINGS).map(|key| format!("{file}: {}", unknown_key::<T>(key)));
    Ok((value.unwrap_or_default(), warnings.collect()))
}

/// Names a dotted key that `T` does not have, and the nearest one that it does.
pub fn unknown_key<T: Serialize + Default>(key: &str) -> String {
    let mut known = Vec::new();
    collect_keys(&serde_json::to_value(T::default()).unwrap_or_default(), "", &mut known);
    let key: String = key.chars().take(100).collect();
    let nearest = known.iter().min_by_key(|candidate| strsim::damerau_levenshtein(candidate, &key));
    format!("`{key}` is not a known key, and is ignored; the nearest is `{}`.", nearest.map_or("", |key| key))
}

fn collect_keys(value: &Value, prefix: &str, keys: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        keys.push(format!("{prefix}{key}"));
        collect_keys(inner, &format!("{prefix}{key}."), keys);
    }
}

fn describe(error: &serde_saphyr::Error, text: &str) -> String {
    let serde_saphyr::Error::DuplicateMappingKey { key: Some(key), location } = error.original_error() else {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter).replace('\n', " ");
        let message = message.replace("invalid u16", "expected a whole number up to 65535, without quotes,");
        return message.replace("invalid u32", "expected a whole number, without quotes,");
    };
    // The parser reports only the repeat. The first is the nearest line above with that key in that column.
    let (repeat, column) = (location.line() as usize, location.column() as usize);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().take(repeat.saturating_sub(1)).collect();
    let has_key = |line: &&str| {
        let rest = line.get(column.saturating_sub(1)..).unwrap_or_default();
        rest.split(':').next().is_some_and(|name| name.trim_end().trim_matches(['"', '\'']) == key)
    };
    let first = lines.iter().rposition(has_key).map_or(repeat, |index| index + 1);
    format!("`{key}` is given twice, at line {first} and at line {repeat}; join the two")
}

/// Text from a web page has spaces that YAML does not take for spaces, and that nobody can see.
fn odd_space(text: &str) -> String {
    let found = text.lines().position(|line| line.contains('\u{a0}'));
    found.map(|index| format!("; line {} has a no-break space (U+00A0)", index + 1)).unwrap_or_default()
}

/// One of an enum's words, in any case.
pub(crate) fn word<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(yaml: D) -> Result<Option<T>, D::Error> {
    checked(yaml, |text| text.to_lowercase().parse().map_err(|error: T::Err| error.to_string()))
}

/// Text that `check` accepts. Blank text counts as unset.
pub(crate) fn checked<'de, D: Deserializer<'de>, T>(
    yaml: D,
    check: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, D::Error> {
    let text = Option::<String>::deserialize(yaml)?;
    text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(check).transpose().map_err(de::Error::custom)
}

/// A YAML list of names, or names with commas between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(yaml: D) -> Result<Self, D::Error> {
        yaml.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Names {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a name, or a list of names")
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<Self, E> {
        self.0.extend(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned));
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<String>()? {
            self = self.visit_str(&item)?;
        }
        Ok(self)
    }
}
