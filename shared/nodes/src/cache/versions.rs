//! What a run sees of an entry, and what a write makes of one.
//!
//! Chunks reach the cache in any order. For that to change nothing, an entry keeps what earlier runs left beside what
//! each writing node of this run has stored, and the position of the row that it came from.

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_rows::cached::{Author, Cached, Value, Version};

use super::WritePolicy;

pub type Values = Vec<(String, Value)>;

/// The latest values of an earlier run's, or of a node of this one that the reader `sees`.
pub fn visible(entry: &[u8], run: u64, sees: impl Fn(&str) -> bool) -> Result<Option<Values>> {
    let is_seen = |Version(author, _): &Version| author.as_ref().is_none_or(|Author(node, _)| sees(node));
    Ok(versions(entry, run)?.into_iter().rfind(is_seen).map(|Version(_, values)| values))
}

/// The values for `wanted`: by name, or by place if all of them were renamed and that is allowed. None if one lacks.
pub fn pick<'a>(
    mut stored: Values,
    wanted: impl ExactSizeIterator<Item = &'a str> + Clone,
    may_rename: bool,
) -> Option<Vec<Value>> {
    let is_renamed = stored.iter().all(|(name, _)| wanted.clone().all(|other| other != name));
    if may_rename && is_renamed && stored.len() == wanted.len() {
        return Some(stored.into_iter().map(|(_, value)| value).collect());
    }
    wanted.map(|name| Some(stored.swap_remove(stored.iter().position(|(known, _)| known == name)?).1)).collect()
}

pub struct Write {
    pub run: u64,
    pub author: Author,
    pub values: Values,
    pub policy: WritePolicy,
    /// Its node's rows are one stream, in which their positions tell the first and the last.
    pub is_ranked: bool,
    pub may_rename: bool,
}

impl Write {
    /// The entry that is to take the place of `old`. None if that stays.
    pub fn over(&self, old: Option<&[u8]>) -> Result<Option<Bytes>> {
        let mut versions = old.map_or(Ok(Vec::new()), |old| versions(old, self.run))?;
        let Author(node, position) = &self.author;
        let own = versions.iter().enumerate().find_map(|(index, Version(author, _))| {
            author.as_ref().filter(|author| author.0 == *node).map(|Author(_, earlier)| (index, position.cmp(earlier)))
        });
        let new = Version(Some(self.author.clone()), self.values.clone());
        // One that lacks a column is a miss to its readers, and would stay one for ever.
        let is_whole = |Version(_, values): &Version| {
            pick(values.clone(), self.values.iter().map(|(name, _)| name.as_str()), self.may_rename).is_some()
        };
        match (self.policy, own.filter(|_| self.is_ranked)) {
            (WritePolicy::OnMiss, Some((index, order))) if order.is_le() => versions[index] = new,
            (WritePolicy::Always, Some((index, order))) if order.is_ge() => versions[index] = new,
            (_, Some(_)) => return Ok(None),
            (WritePolicy::OnMiss, None) if versions.last().is_some_and(is_whole) => return Ok(None),
            (_, None) => {
                if let Some((index, _)) = own {
                    versions.remove(index);
                }
                versions.push(new);
            }
        }
        Ok(Some(Cached::Values(self.run, versions).encode()))
    }
}

/// Of another run's versions only the latest counts.
fn versions(entry: &[u8], run: u64) -> Result<Vec<Version>> {
    Ok(match Cached::decode(entry)? {
        Cached::Values(writer, versions) if writer == run => versions,
        Cached::Values(_, mut versions) => {
            versions.drain(..versions.len().saturating_sub(1));
            versions.iter_mut().for_each(|Version(author, _)| *author = None);
            versions
        }
        Cached::Rows { .. } => Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(number: i64) -> Values {
        vec![("v".into(), Value::Integer(number))]
    }

    fn written(entry: Option<Bytes>, run: u64, node: &str, row: u8, policy: WritePolicy) -> Option<Bytes> {
        let author = Author(node.into(), vec![row].into());
        let write = Write { run, author, values: values(row.into()), policy, is_ranked: true, may_rename: true };
        write.over(entry.as_deref()).unwrap().or(entry)
    }

    #[test]
    fn the_order_in_which_rows_arrive_changes_nothing() {
        let mut random = fastrand::Rng::with_seed(5);
        for round in 0..200 {
            let (policy, has_old) = ([WritePolicy::OnMiss, WritePolicy::Always][round % 2], round % 4 < 2);
            let old = has_old.then(|| written(None, 1, "store", 99, policy)).flatten();
            let mut rows = [1, 2, 3, 3, 4, 5];
            random.shuffle(&mut rows);
            let entry = rows.into_iter().fold(old, |entry, row| written(entry, 2, "store", row, policy)).unwrap();
            let winner = match policy {
                WritePolicy::Always => 5,
                WritePolicy::OnMiss if has_old => 99,
                WritePolicy::OnMiss => 1,
            };
            assert_eq!(visible(&entry, 3, |_| false), Ok(Some(values(winner))), "a later run, after {rows:?}");
            assert_eq!(visible(&entry, 2, |_| true), Ok(Some(values(winner))), "a reader below, after {rows:?}");
            assert_eq!(visible(&entry, 2, |_| false), Ok(has_old.then(|| values(99))), "above, after {rows:?}");
        }
    }

    #[test]
    fn an_entry_does_not_grow_from_run_to_run() {
        let after = |runs| (1..=runs).fold(None, |entry, run| written(entry, run, "store", 1, WritePolicy::Always));
        assert_eq!(after(2).unwrap().len(), after(9).unwrap().len());
    }

    #[test]
    fn values_are_picked_by_name_and_never_guessed() {
        let stored = [("a", 1), ("b", 2)].map(|(name, number)| (name.to_owned(), Value::Integer(number)));
        for (wanted, expected) in [
            (&["b", "a"][..], Some(&[2, 1][..])),
            (&["b"], Some(&[2])),
            (&["x", "y"], Some(&[1, 2])),
            (&["b", "x"], None),
            (&["x"], None),
        ] {
            let expected = expected.map(|numbers| numbers.iter().copied().map(Value::Integer).collect());
            assert_eq!(pick(stored.to_vec(), wanted.iter().copied(), true), expected, "{wanted:?}");
        }
        assert_eq!(pick(stored.to_vec(), ["x", "y"].into_iter(), false), None);
    }
}
