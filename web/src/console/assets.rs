//! The files of `web/assets`, which are part of the executable.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::Web;

/// Only these files can run or be fetched, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($media:literal: $($path:literal)*;)*) => {
        /// Each file's path, media type and text.
        const FILES: &[(&str, &str, &str)] = &[$($(
            ($path, concat!($media, "; charset=utf-8"), include_str!(concat!("../../assets/", $path))),
        )*)*];
    };
}

files! {
    "text/html": "index.html";
    "image/svg+xml": "icon.svg";
    "text/css": "styles/charts.css" "styles/controls.css" "styles/data.css" "styles/diagram.css"
        "styles/overview.css" "styles/page.css";
    "text/javascript": "main.js"
        "parts/api.js" "parts/chart.js" "parts/dialog.js" "parts/dom.js" "parts/format.js"
        "parts/listing.js" "parts/names.js" "parts/poll.js" "parts/pulse.js" "parts/table.js"
        "parts/widgets.js"
        "views/channels.js" "views/cluster.js" "views/connections.js" "views/diagram.js"
        "views/log.js" "views/login.js" "views/message.js" "views/messages.js" "views/mqsc.js"
        "views/overview.js" "views/queue.js" "views/queues.js" "views/replication.js"
        "views/takeovers.js";
}

pub fn router() -> Router<Web> {
    FILES.iter().fold(Router::new(), |router, &(path, media, text)| {
        let headers = [(header::CONTENT_TYPE, media), (header::CONTENT_SECURITY_POLICY, POLICY)];
        let path = format!("/console/{}", path.trim_end_matches("index.html"));
        router.route(&path, get(async move || (headers, text)))
    })
}
