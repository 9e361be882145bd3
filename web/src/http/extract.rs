//! axum's extractors, refusing in the API's own shape.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ContentType, read_body};
use crate::ApiError;

const JSON_BYTES_MAX: usize = 1 << 20;

pub struct Json<T>(pub T);

impl<T: DeserializeOwned> Json<T> {
    pub async fn read(request: Request, bytes_max: usize) -> Result<T, ApiError> {
        ContentType::of(request.headers()).require(&["application/json"])?;
        let body = read_body(request.into_body(), bytes_max).await?;
        serde_json::from_str(body.text()?.trim_start_matches('\u{feff}'))
            .map_err(|error| ApiError::bad_request(format_args!("The JSON is wrong: {error}")))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        Self::read(request, JSON_BYTES_MAX).await.map(Self)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(text) => {
                ([(header::CONTENT_TYPE, "application/json; charset=utf-8")], text).into_response()
            }
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

macro_rules! from_parts {
    ($($name:ident),*) => {$(
        pub struct $name<T>(pub T);

        impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for $name<T> {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
                match axum::extract::$name::from_request_parts(parts, state).await {
                    Ok(axum::extract::$name(value)) => Ok(Self(value)),
                    Err(rejection) => Err(ApiError::bad_request(rejection.body_text())),
                }
            }
        }
    )*};
}

from_parts!(Path, Query);
