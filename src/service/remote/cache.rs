//! A project's cache on a server.

use async_trait::async_trait;
use reqwest::Method;
use rowcrew_api::cache::{CacheCleared, CacheEntry, CacheNamespace, CachePage};
use rowcrew_contract::Result;

use super::Remote;
use super::link::{SILENCE, first, json};
use crate::service::cache::CacheService;

#[async_trait]
impl CacheService for Remote {
    async fn namespaces(&self) -> Result<Vec<CacheNamespace>> {
        self.link.get(&["cache"], &[]).await
    }

    async fn page(&self, namespace: &str, from: Option<String>, most: usize) -> Result<CachePage> {
        let most = most.to_string();
        let mut query = vec![("namespace", namespace), ("limit", &most)];
        query.extend(from.as_deref().map(|from| ("from", from)));
        self.link.get(&["cache", "entries"], &query).await
    }

    async fn entry(&self, namespace: &str, key: &str) -> Result<CacheEntry> {
        self.link.get(&["cache", "entry"], &[("namespace", namespace), ("key", key)]).await
    }

    async fn clear(&self, namespace: &str, key: Option<&str>) -> Result<CacheCleared> {
        let mut query = vec![("namespace", namespace)];
        query.extend(key.map(|key| ("key", key)));
        let request = || self.link.request(Method::DELETE, &["cache", "entries"], &query).timeout(10 * SILENCE);
        self.link.persist(|| async { json(self.link.send(request()).await?).await }).await.map_err(first)
    }
}
