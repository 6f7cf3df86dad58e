//! Shows and clears a project's cache, for the commands and the HTTP API alike.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use rowcrew_api::cache::{CacheCleared, CacheEntry, CacheNamespace, CachePage};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Project;
use rowcrew_contract::ports::{Listing, Shelf, Shelved, Shelves};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::cached::Cached;
use serde_json::value::RawValue;

const LARGEST_PAGE: usize = 1000;

pub struct ProjectCache {
    pub shelves: Arc<dyn Shelves>,
    pub project: Project,
}

impl ProjectCache {
    pub async fn namespaces(&self) -> Result<Vec<CacheNamespace>> {
        let namespaces = self.shelves.namespaces(&self.project).await?.into_iter();
        Ok(namespaces.map(|(namespace, entries)| CacheNamespace { namespace, entries }).collect())
    }

    pub async fn page(&self, namespace: &str, from: Option<String>, most: usize) -> Result<CachePage> {
        let Listing { entries, next } = self.shelves.list(&self.shelf(namespace), from, most.min(LARGEST_PAGE)).await?;
        Ok(CachePage { entries: entries.into_iter().map(view).collect(), next })
    }

    pub async fn entry(&self, namespace: &str, key: &str) -> Result<CacheEntry> {
        let found = self.meant_by(&self.shelf(namespace), key).await?;
        found.into_iter().max_by_key(|entry| entry.expires_in).map(view).ok_or_else(|| {
            let cause = format!("the namespace {} has no key {}", excerpt(namespace), excerpt(key));
            Error::new(Code::KeyNotFound, cause).mend("`rowcrew cache list NAMESPACE` lists its keys")
        })
    }

    pub async fn clear(&self, namespace: &str, key: Option<&str>) -> Result<CacheCleared> {
        let (shelf, mut cleared) = (self.shelf(namespace), 0);
        let Some(key) = key else { return Ok(CacheCleared { cleared: self.shelves.clear(&shelf, None).await? }) };
        for entry in self.meant_by(&shelf, key).await? {
            cleared += self.shelves.clear(&shelf, Some(&entry.key)).await?;
        }
        Ok(CacheCleared { cleared })
    }

    /// A Node Call stores a key as `<key>@<digest of its settings>`, so the key alone means all of those.
    async fn meant_by(&self, shelf: &Shelf, key: &str) -> Result<Vec<Shelved>> {
        let mut found = Vec::from_iter(self.shelves.find(shelf, key).await?);
        if !found.is_empty() || !shelf.namespace.starts_with("call:") {
            return Ok(found);
        }
        let mut from = None;
        loop {
            let Listing { entries, next } = self.shelves.list(shelf, from, LARGEST_PAGE).await?;
            found.extend(entries.into_iter().filter(|it| it.key.rsplit_once('@').is_some_and(|(own, _)| own == key)));
            if next.is_none() {
                return Ok(found);
            }
            from = next;
        }
    }

    fn shelf(&self, namespace: &str) -> Shelf {
        Shelf { project: self.project.clone(), namespace: namespace.into() }
    }
}

/// One entry that cannot be read does not hide the others.
fn view(Shelved { key, value, expires_in }: Shelved) -> CacheEntry {
    let expires_at = expires_in.and_then(|left| Utc::now().checked_add_signed(TimeDelta::from_std(left).ok()?));
    let read = Cached::decode(&value).and_then(Cached::into_json).and_then(|(schema, json)| {
        let types = schema.columns.iter().map(|column| (column.name.clone(), column.ty.to_string())).collect();
        Ok((RawValue::from_string(json).map_err(Error::internal)?, types))
    });
    let unreadable = read.as_ref().err().map(Error::explanation);
    let (value, types) = read.unwrap_or_default();
    CacheEntry { key, value, types, expires_at, unreadable }
}
