//! Every metric. People's dashboards and alerts use these names, so none may ever change.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::statvfs::statvfs;
use process::journal_figures::{Reading, SYNC_BOUNDS_US};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text};
use prometheus_client::registry::Registry;
use protocol::figures::{Cache, Channel, ChannelStatus, Totals};
use protocol::home::Folder;
use protocol::operator::{Phase, ServiceHistory};

use super::exposition::{Counter, Exposition, Family, Gauge};
use super::{Figures, Picture, Queue, replication};

const CACHE_MANAGER: &str = "amqcache";

/// A family, and how to read its value from one thing that it describes.
type Row<T> = (Family, fn(&T) -> u64);

#[rustfmt::skip]
const QUEUES: [Row<Queue>; 9] = [
    ((Gauge, "queue_depth", "Messages on the queue, as CURDEPTH."), |it| it.depth),
    ((Gauge, "queue_max_depth", "The queue's MAXDEPTH."), |it| it.max_depth),
    ((Gauge, "queue_uncommitted_messages", "Messages whose put or get is not committed."), |it| it.uncommitted),
    ((Gauge, "queue_input_handles", "Handles that are open for input."), |it| it.inputs),
    ((Gauge, "queue_output_handles", "Handles that are open for output."), |it| it.outputs),
    ((Counter, "queue_puts", "Messages put, committed or not."), |it| it.counts.puts),
    ((Counter, "queue_gets", "Messages got destructively, committed or not."), |it| it.counts.gets),
    ((Counter, "queue_expired_messages", "Messages that expired."), |it| it.counts.expired),
    ((Counter, "queue_lost_messages", "Messages found lost with their cache manager (2208)."), |it| it.counts.lost),
];

#[rustfmt::skip]
const TOTALS: [Row<Totals>; 6] = [
    ((Counter, "puts", "Messages put, on all queues."), |it| it.counts.puts),
    ((Counter, "gets", "Messages got destructively, from all queues."), |it| it.counts.gets),
    ((Counter, "expired_messages", "Messages that expired, on all queues."), |it| it.counts.expired),
    ((Counter, "lost_messages", "Messages found lost (2208), on all queues."), |it| it.counts.lost),
    ((Gauge, "connections", "Applications' connections."), |it| it.application_connections),
    ((Gauge, "internal_connections", "The queue manager's own connections."), |it| it.connections - it.application_connections),
];

#[rustfmt::skip]
const CHANNELS: [Row<Channel>; 2] = [
    ((Gauge, "channel_instances", "The channel's running instances."), |it| it.instances),
    ((Gauge, "channel_in_doubt", "1 while a batch awaits its partner's word."), |it| it.is_in_doubt.into()),
];

#[rustfmt::skip]
const CACHES: [Row<Cache>; 2] = [
    ((Gauge, "cache_used_bytes", "Memory that holds non-persistent messages, or is lent for them."), |it| it.used_bytes),
    ((Gauge, "cache_limit_bytes", "The cache manager's MemoryLimit."), |it| it.limit_bytes),
];

/// What could be learnt for one scrape. What could not is left out, never given as 0.
#[derive(Debug)]
pub struct Scrape {
    pub folder: Folder,
    pub picture: Option<Arc<Picture>>,
    pub figures: Option<Arc<Figures>>,
    pub journal: Reading,
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let out = &mut Exposition(encoder);
        self.standing(out)?;
        self.journal(out)?;
        if let Some(picture) = &self.picture {
            processes(out, picture)?;
            takeovers(out, picture)?;
            replication::encode(out, picture.status.replication.as_ref())?;
        }
        let Some(figures) = &self.figures else { return Ok(()) };
        TOTALS.iter().try_for_each(|&(family, read)| out.one(family, read(&figures.totals)))?;
        if let Some(picture) = &self.picture {
            caches(out, &figures.totals.caches, picture)?;
        }
        channels(out, &figures.channels)?;
        queues(out, &figures.queues)
    }
}

impl Scrape {
    pub fn text(self) -> Result<String, fmt::Error> {
        let (mut registry, mut text) = (Registry::with_prefix("pairmq"), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).map(|()| text)
    }

    fn standing(&self, out: &mut Exposition) -> fmt::Result {
        let name = self.folder.name();
        let labels = [("queue_manager", name.as_str()), ("version", env!("CARGO_PKG_VERSION"))];
        out.each((Gauge, "queue_manager_info", "Always 1."), [(labels, 1_u64)])?;
        let (has_picture, has_figures) = (self.picture.is_some(), self.figures.is_some());
        let is_protected = self.picture.as_ref().is_some_and(|it| it.status.protected);
        let flags = [
            ("supervisor_up", "1 if the supervisor answered this scrape.", has_picture),
            ("controller_up", "1 if the controller answered this scrape.", has_figures),
            // The supervisor takes seconds to notice a hang.
            ("protected", "1 if any one process may die unnoticed.", is_protected && has_figures),
        ];
        flags
            .into_iter()
            .try_for_each(|(name, help, flag)| out.one((Gauge, name, help), u64::from(flag)))
    }

    fn journal(&self, out: &mut Exposition) -> fmt::Result {
        let Reading { syncs, sync_sum, live_bytes, file_bytes, refusals } = self.journal;
        let bounds = SYNC_BOUNDS_US.map(seconds).into_iter().chain([f64::INFINITY]);
        out.histogram(
            ("journal_sync_duration_seconds", "The time to write and sync one batch."),
            sync_sum.as_secs_f64(),
            &Vec::from_iter(bounds.zip(syncs)),
        )?;
        out.one((Gauge, "journal_live_bytes", "What the journal has to keep."), live_bytes)?;
        out.one((Gauge, "journal_file_bytes", "The size of the journal's files."), file_bytes)?;
        out.one((Counter, "journal_refusals", "Times that the disk was found full."), refusals)?;
        let Ok(disk) = statvfs(&self.folder.journal()) else { return Ok(()) };
        let size = (Gauge, "journal_disk_size_bytes", "The size of the journal's file system.");
        out.one(size, disk.blocks() * disk.fragment_size())?;
        let available =
            (Gauge, "journal_disk_available_bytes", "What is left of it for this user.");
        out.one(available, disk.blocks_available() * disk.fragment_size())
    }
}

fn seconds(microseconds: u64) -> f64 {
    Duration::from_micros(microseconds).as_secs_f64()
}

/// Prometheus keeps the label `instance` for itself.
fn service_labels(service: &ServiceHistory) -> [(&'static str, &str); 2] {
    [("process", &service.executable), ("name", &service.instance)]
}

fn processes(out: &mut Exposition, picture: &Picture) -> fmt::Result {
    let incarnations =
        (Counter, "incarnations", "Recoveries from the journal, the start included.");
    out.one(incarnations, picture.status.incarnations)?;
    let standby =
        (Gauge, "standby", "1 on a replica that does not lead, and so has no controller.");
    out.one(standby, u64::from(picture.status.phase == Phase::Standby))?;
    let services = || picture.history.services.iter().map(|it| (service_labels(it), it));
    out.each(
        (Counter, "process_restarts", "Deaths that nobody asked for."),
        services().map(|(labels, service)| (labels, service.restarts)),
    )?;
    let running = |service: &ServiceHistory| {
        let all = picture.status.processes.iter();
        let own =
            all.filter(|it| it.executable == service.executable && it.instance == service.instance);
        Vec::from_iter(own.map(|it| it.pid))
    };
    out.each(
        (Gauge, "processes", "Processes that are running."),
        services().map(|(labels, service)| (labels, running(service).len())),
    )?;
    let resident = |pid: &u32| picture.usage.get(pid).map_or(0, |usage| usage.resident_bytes);
    out.each(
        (Gauge, "process_resident_memory_bytes", "The sum of their resident memory."),
        services().map(|(labels, it)| (labels, running(it).iter().map(resident).sum::<u64>())),
    )
}

fn takeovers(out: &mut Exposition, picture: &Picture) -> fmt::Result {
    let pairs = || picture.history.services.iter().filter(|service| service.is_pair);
    out.each(
        (Counter, "takeovers", "Times that a backup became the primary, switchovers included."),
        pairs().map(|pair| (service_labels(pair), pair.takeovers)),
    )?;
    out.each(
        (Counter, "takeover_duration_seconds", "Their time from getting the lock to serving."),
        pairs().map(|pair| (service_labels(pair), seconds(pair.pause_us))),
    )?;
    let last = pairs().filter_map(|pair| {
        let mut all = picture.history.takeovers.iter();
        let last =
            all.rfind(|it| it.executable == pair.executable && it.instance == pair.instance)?;
        Some((service_labels(pair), seconds(last.pause_us)))
    });
    out.each((Gauge, "last_takeover_duration_seconds", "The same for the latest takeover."), last)
}

/// The controller knows a cache only by its number, which is its place in the supervisor's list.
fn caches(out: &mut Exposition, caches: &[Cache], picture: &Picture) -> fmt::Result {
    let name = |cache: &Cache| {
        let managers = picture.history.services.iter().filter(|it| it.executable == CACHE_MANAGER);
        managers.zip(1..).find(|&(_, number)| number == cache.instance).map(|it| &*it.0.instance)
    };
    CACHES.iter().try_for_each(|&(family, read)| {
        out.each(family, caches.iter().filter_map(|it| Some(([("cache", name(it)?)], read(it)))))
    })
}

fn channels(out: &mut Exposition, channels: &[Channel]) -> fmt::Result {
    let statuses = channels.iter().flat_map(|channel| {
        ChannelStatus::ALL.map(|status| {
            let labels =
                [("channel", &*channel.name), ("type", &*channel.kind), ("status", status.word())];
            (labels, u64::from(status == channel.status))
        })
    });
    out.each((Gauge, "channel_status", "1 for the status that the channel has."), statuses)?;
    CHANNELS.iter().try_for_each(|&(family, read)| {
        let series =
            channels.iter().map(|it| ([("channel", &*it.name), ("type", &*it.kind)], read(it)));
        out.each(family, series)
    })
}

/// Each temporary queue has a new name, so their series would pile up in Prometheus.
fn queues(out: &mut Exposition, queues: &[Queue]) -> fmt::Result {
    let lasting =
        || queues.iter().filter(|it| !it.is_temporary).map(|it| ([("queue", &*it.name)], it));
    for (family, read) in QUEUES {
        out.each(family, lasting().map(|(labels, queue)| (labels, read(queue))))?;
    }
    out.each(
        (Gauge, "queue_oldest_message_age_seconds", "The longest that a message has waited."),
        lasting().map(|(labels, queue)| (labels, queue.oldest_age_seconds)),
    )
}
