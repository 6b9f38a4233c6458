//! Watches that pass objects on unparsed, so that a page of them costs no more than its text.

use std::borrow::Cow;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{ApiError, Call, Client, Kind, Result};
use crate::manifest::Object;
use crate::manifest::json::{self, map_at};

const PAGE_SIZE: u32 = 100;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// An object as the server sent it, and the few fields that identify it.
#[derive(Clone)]
pub struct Raw {
    meta: Box<ObjectMeta>,
    json: Box<RawValue>,
}

/// What a watch reports.
pub enum Change {
    /// A list begins. What it does not name by [`Change::Ready`] is gone.
    Relisting,
    Listed(Raw),
    Ready,
    Put(Raw),
    Removed(Raw),
    /// The watch goes on by itself.
    Failed(ApiError),
}

/// Which objects to watch. The default is all of them, whole.
#[derive(Clone, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub metadata_only: bool,
}

impl Raw {
    pub fn name(&self) -> &str {
        self.meta.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.meta.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.meta.uid.as_deref().unwrap_or_default()
    }

    pub fn resource_version(&self) -> &str {
        self.meta.resource_version.as_deref().unwrap_or_default()
    }

    pub fn generation(&self) -> Option<i64> {
        self.meta.generation
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        // As bytes, like every other answer, so that each type's parser is compiled once.
        serde_json::from_slice(self.json.get().as_bytes())
    }

    /// Items of a list do not say their kind, so it is given.
    pub fn object(&self, kind: &Kind) -> Result<Object> {
        let mut value: Value = self.parse()?;
        let names = [("apiVersion", kind.gvk.api_version()), ("kind", kind.gvk.kind.clone())];
        map_at(&mut value, &[]).extend(names.map(|(name, text)| (name.to_owned(), text.into())));
        Object::new(&value).map_err(|error| ApiError::Unreadable(error.to_string()))
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            name: Option<String>,
            namespace: Option<String>,
            uid: Option<String>,
            resource_version: Option<String>,
            generation: Option<i64>,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let head: Head = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        let Identity { name, namespace, uid, resource_version, generation } = head.metadata;
        let meta = ObjectMeta { name, namespace, uid, resource_version, generation, ..ObjectMeta::default() };
        Ok(Self { meta: Box::new(meta), json })
    }
}

/// Never ends. After a failure it pauses, for longer each time.
pub fn watch(client: &Client, kind: &Kind, selection: Selection) -> BoxStream<'static, Change> {
    let events = open(client, kind, &selection);
    let (client, kind, pause) = (client.clone(), kind.clone(), Duration::ZERO);
    let watch = Watch { client, kind, selection, events, pause, health: Health::Running };
    stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch))).boxed()
}

type Events = BoxStream<'static, Result<Change>>;

struct Watch {
    client: Client,
    kind: Kind,
    selection: Selection,
    events: Events,
    pause: Duration,
    health: Health,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Running,
    /// The server said no, and a new list is next.
    Refused,
    /// The connection broke.
    Cut,
    /// The server did not answer after that. It may come back with storage that was restored from a backup.
    Down,
}

impl Watch {
    async fn next(&mut self) -> Option<Change> {
        if self.health != Health::Running {
            tokio::time::sleep(self.pause).await;
            self.pause = (self.pause * 2).clamp(Duration::from_millis(100), LONGEST_PAUSE);
            if let Err(error) = Box::pin(self.recover()).await {
                self.health = Health::Down;
                return Some(Change::Failed(error));
            }
        }
        let change = self.events.next().await?.unwrap_or_else(Change::Failed);
        self.health = match &change {
            Change::Failed(error) if error.is_interruption() => Health::Cut,
            Change::Failed(_) => Health::Refused,
            _ => Health::Running,
        };
        if let Change::Put(raw) | Change::Removed(raw) = &change {
            self.client.note_version(raw.resource_version());
            self.pause = Duration::ZERO;
        }
        Some(change)
    }

    /// A watch that is resumed at a version from before a restore stays silent for ever, so it lists again if in doubt.
    async fn recover(&mut self) -> Result<()> {
        if self.health != Health::Refused {
            let path = self.kind.collection(self.selection.namespace.as_deref().unwrap_or_default());
            let call = Call::get(path).param("limit", "1").param("fieldSelector", "metadata.name=-").once();
            let has_gone_back = |list: &Value| self.client.note_version(json::text(list, "/metadata/resourceVersion"));
            match self.client.send::<Value>(call).await {
                Err(error) if error.is_interruption() => return Err(error),
                Ok(list) if self.health == Health::Cut && !has_gone_back(&list) => return Ok(()),
                _ => {}
            }
        }
        self.events = open(&self.client, &self.kind, &self.selection);
        Ok(())
    }
}

fn open(client: &Client, kind: &Kind, selection: &Selection) -> Events {
    match selection.metadata_only {
        true => events::<true>(client, kind, selection),
        false => events::<false>(client, kind, selection),
    }
}

fn events<const METADATA_ONLY: bool>(client: &Client, kind: &Kind, selection: &Selection) -> Events {
    let resource = kind.resource();
    let api: Api<Watched<METADATA_ONLY>> = match &selection.namespace {
        Some(namespace) => Api::namespaced_with(client.kube(), namespace, &resource),
        None => Api::all_with(client.kube(), &resource),
    };
    let config = watcher::Config {
        label_selector: selection.labels.clone(),
        field_selector: selection.fields.clone(),
        page_size: Some(PAGE_SIZE),
        ..watcher::Config::default()
    };
    let client = client.clone();
    let changes = watcher::watcher(api, config).map_ok(|event| match event {
        Event::Init => Change::Relisting,
        Event::InitApply(it) => Change::Listed(it.0),
        Event::InitDone => Change::Ready,
        Event::Apply(it) => Change::Put(it.0),
        Event::Delete(it) => Change::Removed(it.0),
    });
    let explain = move |error| match error {
        watcher::Error::InitialListFailed(cause)
        | watcher::Error::WatchStartFailed(cause)
        | watcher::Error::WatchFailed(cause) => client.explain(cause),
        watcher::Error::WatchError(status) => client.explain(kube::Error::Api(status)),
        watcher::Error::NoResourceVersion => ApiError::Unreadable("it has no resourceVersion".into()),
    };
    changes.map_err(explain).boxed()
}

/// kube chooses between whole objects and metadata by type.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
struct Watched<const METADATA_ONLY: bool>(Raw);

impl<const METADATA_ONLY: bool> std::fmt::Debug for Watched<METADATA_ONLY> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.name())
    }
}

impl<const METADATA_ONLY: bool> Resource for Watched<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.meta
    }
}
