//! All that the commands need of a project's cache.

use async_trait::async_trait;
use rowcrew_api::cache::{CacheCleared, CacheEntry, CacheNamespace, CachePage};
use rowcrew_contract::Result;
use rowcrew_coordinator::ProjectCache;

use super::remote::Remote;
use crate::settings::Settings;

#[async_trait]
pub trait CacheService: Send + Sync {
    async fn namespaces(&self) -> Result<Vec<CacheNamespace>>;

    async fn page(&self, namespace: &str, from: Option<String>, most: usize) -> Result<CachePage>;

    async fn entry(&self, namespace: &str, key: &str) -> Result<CacheEntry>;

    async fn clear(&self, namespace: &str, key: Option<&str>) -> Result<CacheCleared>;
}

/// It makes no state folder.
pub async fn open(settings: &Settings) -> Result<Box<dyn CacheService>> {
    if let Some(server) = &settings.server {
        return Ok(Box::new(Remote::new(server, settings)?));
    }
    let shelves = match settings.roles.cache.apart()? {
        Some(apart) => apart,
        None if settings.state_dir.exists() => {
            rowcrew_backend::embedded_with(&settings.state_dir, &settings.roles.cache).await?.shelves
        }
        None => rowcrew_backend::in_memory().await?.shelves,
    };
    Ok(Box::new(ProjectCache { shelves, project: settings.project.clone() }))
}

#[async_trait]
impl CacheService for ProjectCache {
    async fn namespaces(&self) -> Result<Vec<CacheNamespace>> {
        self.namespaces().await
    }

    async fn page(&self, namespace: &str, from: Option<String>, most: usize) -> Result<CachePage> {
        self.page(namespace, from, most).await
    }

    async fn entry(&self, namespace: &str, key: &str) -> Result<CacheEntry> {
        self.entry(namespace, key).await
    }

    async fn clear(&self, namespace: &str, key: Option<&str>) -> Result<CacheCleared> {
        self.clear(namespace, key).await
    }
}
