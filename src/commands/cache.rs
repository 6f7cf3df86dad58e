//! `rowcrew cache`.

use rowcrew_api::cache::{CacheEntry, CacheNamespace};
use rowcrew_contract::Result;

use super::order::at_least_one;
use crate::exit::{Exit, Outcome};
use crate::service::cache::{self, CacheService};
use crate::settings::Settings;
use crate::terminal::{self, text};

/// What `CACHE_KEY` puts between its parts.
const BETWEEN_PARTS: &str = "\u{1}";

#[derive(clap::Args)]
pub struct Cache {
    #[command(subcommand)]
    action: Action,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the project's namespaces, or one namespace's entries
    List {
        namespace: Option<String>,
        /// The most entries to list
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT, value_parser = at_least_one)]
        limit: u64,
    },
    /// Show one key's value, or else list the namespace's entries
    Get(Target),
    /// Remove one key, or else all of a namespace's
    Clear(Target),
}

const USUAL_LIMIT: u64 = 100;

#[derive(clap::Args)]
struct Target {
    namespace: String,
    /// The key; for a CACHE_KEY, each of its parts
    #[arg(allow_negative_numbers = true)]
    key: Vec<String>,
}

impl Target {
    fn key(&self) -> Option<String> {
        (!self.key.is_empty()).then(|| self.key.join(BETWEEN_PARTS))
    }
}

impl Cache {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let cache = &*cache::open(settings).await?;
        match &self.action {
            Action::List { namespace: None, .. } => self.show_namespaces(&cache.namespaces().await?, settings),
            Action::List { namespace: Some(namespace), limit } => self.list(cache, namespace, *limit).await?,
            Action::Get(target) => match target.key() {
                Some(key) => self.show(&cache.entry(&target.namespace, &key).await?),
                None => self.list(cache, &target.namespace, USUAL_LIMIT).await?,
            },
            Action::Clear(target) => {
                let cleared = cache.clear(&target.namespace, target.key().as_deref()).await?;
                if self.json {
                    terminal::print_json(&cleared);
                } else {
                    let keys = text::counted(usize::try_from(cleared.cleared).unwrap_or(usize::MAX), "key");
                    terminal::print(text::visible(&format!("Cleared {keys} from `{}`.", target.namespace)));
                }
            }
        }
        Ok(Exit::Success)
    }

    fn show_namespaces(&self, namespaces: &[CacheNamespace], settings: &Settings) {
        if self.json {
            terminal::print_json(&namespaces);
        } else if namespaces.is_empty() {
            terminal::note(format_args!("The project `{}` has nothing in its cache.", settings.project.name));
        } else {
            let rows = namespaces.iter().map(|it| vec![text::shell_word(&it.namespace), it.entries.to_string()]);
            terminal::print(text::table(&["NAMESPACE", "KEYS"], rows, |column| column == 1));
        }
    }

    async fn list(&self, cache: &dyn CacheService, namespace: &str, limit: u64) -> Result<()> {
        let most = usize::try_from(limit).unwrap_or(usize::MAX);
        let (mut entries, mut from) = (Vec::new(), None);
        loop {
            let page = cache.page(namespace, from, most).await?;
            entries.extend(page.entries);
            from = page.next;
            if from.is_none() || entries.len() > most {
                break;
            }
        }
        entries.sort_by(|one, other| one.key.cmp(&other.key));
        entries.dedup_by(|one, other| one.key == other.key);
        let has_more = entries.len() > most || from.is_some();
        entries.truncate(most);
        if self.json {
            terminal::print_json(&entries);
        } else if entries.is_empty() {
            terminal::note(text::visible(&format!("The namespace `{namespace}` is empty.")));
        } else {
            terminal::print(text::table(&["KEY", "EXPIRES", "VALUE"], entries.iter().map(row), |_| false));
        }
        if has_more {
            terminal::note("There are more: `rowcrew cache list NAMESPACE --limit N` shows them.");
        }
        Ok(())
    }

    fn show(&self, entry: &CacheEntry) {
        if self.json {
            return terminal::print_json(entry);
        }
        terminal::print(text::visible(value(entry)));
        let types: Vec<String> = entry.types.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        terminal::note(text::visible(&format!("Types: {}. Expires: {}.", types.join(", "), expiry(entry))));
    }
}

/// The key is written as `get` and `clear` take it.
fn row(entry: &CacheEntry) -> Vec<String> {
    const LONGEST_VALUE: usize = 80;
    let parts: Vec<String> = entry.key.split(BETWEEN_PARTS).map(text::shell_word).collect();
    let mut shown: String = value(entry).chars().take(LONGEST_VALUE).collect();
    shown.extend((shown.len() < value(entry).len()).then_some('…'));
    vec![parts.join(" "), expiry(entry), shown]
}

fn value(entry: &CacheEntry) -> &str {
    entry.unreadable.as_deref().unwrap_or(entry.value.get())
}

fn expiry(entry: &CacheEntry) -> String {
    entry.expires_at.map_or_else(|| "never".into(), text::local_time)
}
