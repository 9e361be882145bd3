//! The console.

pub fn router() -> axum::Router<crate::Web> {
    axum::Router::new()
}
