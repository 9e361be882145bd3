//! One scrape, read back.

use std::collections::BTreeMap;
use std::fs;

use checker::wait_until;

use crate::fixture::{Request, Site};

/// Each series as it is written, less `pairmq_`.
pub struct Page(BTreeMap<String, f64>);

impl Page {
    /// None if nothing answers.
    pub fn scrape(port: u16) -> Option<Self> {
        let reply = Request::new(port, None, "GET", "/metrics").try_send().ok()?.expect(200);
        assert!(reply.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
        let mut all = BTreeMap::new();
        for line in reply.text().lines().filter(|line| !line.starts_with('#')) {
            let (series, value) = line.strip_prefix("pairmq_").unwrap().rsplit_once(' ').unwrap();
            assert!(all.insert(series.to_owned(), value.parse().unwrap()).is_none(), "{line}");
        }
        Some(Self(all))
    }

    /// The first that lacks nothing. On a busy machine an answer may come too late for one.
    pub fn whole(site: &Site) -> Self {
        Self::when(site, |_| true)
    }

    pub fn when(site: &Site, is_so: impl Fn(&Self) -> bool) -> Self {
        Self::when_at(site.metrics_port, is_so)
    }

    pub fn when_at(port: u16, is_so: impl Fn(&Self) -> bool) -> Self {
        let is_whole = |page: &Self| page.get("controller_up") + page.get("supervisor_up") == 2.0;
        wait_until("a scrape to show it", || Self::scrape(port).filter(is_whole).filter(&is_so))
            .unwrap()
    }

    pub fn find(&self, series: &str) -> Option<f64> {
        self.0.get(series).copied()
    }

    #[track_caller]
    pub fn get(&self, series: &str) -> f64 {
        self.find(series).unwrap_or_else(|| panic!("there is no series {series}"))
    }

    #[track_caller]
    pub fn queue(&self, name: &str, queue: &str) -> f64 {
        self.get(&format!(r#"queue_{name}{{queue="{queue}"}}"#))
    }

    /// How many series begin so.
    pub fn count(&self, start: &str) -> usize {
        self.0.keys().filter(|series| series.starts_with(start)).count()
    }
}

/// Runs a `runnscnf` script.
pub fn configure(site: &Site, script: &str) {
    let path = site.manager.home().join("script");
    fs::write(&path, script).unwrap();
    site.manager.run("runnscnf", &[site.manager.name(), path.to_str().unwrap()]).unwrap();
}
