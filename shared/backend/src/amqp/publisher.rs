//! Publishes on one channel, until the broker confirms.

use std::io;
use std::sync::Arc;

use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Channel, Confirmation};
use rowcrew_contract::Result;
use tokio::sync::Mutex;

use super::link::Link;
use super::topology::{Route, Topology};

pub struct Publisher {
    link: Arc<Link>,
    topology: Topology,
    /// The lock is fair, so messages leave in the order of their calls. Nobody holds it while awaiting a confirm.
    channel: Mutex<Option<Channel>>,
}

impl Publisher {
    pub fn new(link: Arc<Link>, topology: Topology) -> Self {
        Self { link, topology, channel: Mutex::default() }
    }

    pub async fn prepare(&self) -> Result<()> {
        *self.channel.lock().await = Some(self.link.once(self.open()).await?);
        Ok(())
    }

    pub async fn publish(&self, route: Route, body: &[u8], properties: BasicProperties) -> Result<()> {
        self.link.persist(|| self.try_publish(&route, body, properties.clone())).await
    }

    async fn try_publish(&self, route: &Route, body: &[u8], properties: BasicProperties) -> lapin::Result<()> {
        let mut kept = self.channel.lock().await;
        let channel = match kept.take().filter(|channel| channel.status().connected()) {
            Some(channel) => channel,
            None => self.open().await?,
        };
        let channel = kept.insert(channel).clone();
        let options = BasicPublishOptions { mandatory: route.mandatory, immediate: false };
        let confirm =
            channel.basic_publish(route.exchange.clone(), route.key.clone(), options, body, properties).await?;
        drop(kept);
        match confirm.await? {
            Confirmation::Ack(None) => Ok(()),
            // It was refused, or returned because its queue has been deleted.
            _ => {
                self.topology.declare(&channel).await?;
                Err(io::Error::other(format!("it did not take a message for `{}`", route.key)).into())
            }
        }
    }

    async fn open(&self) -> lapin::Result<Channel> {
        let channel = self.link.channel().await?;
        self.topology.declare(&channel).await?;
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok(channel)
    }
}
